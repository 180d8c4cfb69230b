"""The words that can come next in SQL. An unfinished statement has no parse, so this guesses."""

import re

from sotlog.cli.completion import Choices, table_choices
from sotlog.core import schema

FIRST_KEYWORDS = ("SELECT", "FROM", "WITH", "DESCRIBE", "SUMMARIZE")
_KEYWORDS = (
    *FIRST_KEYWORDS,
    *("DISTINCT", "EXCLUDE", "REPLACE", "AS", "JOIN", "LEFT JOIN", "FULL JOIN", "CROSS JOIN"),
    *("ASOF JOIN", "ON", "USING", "WHERE", "GROUP BY", "HAVING", "QUALIFY", "ORDER BY", "BY"),
    *("ALL", "ASC", "DESC", "NULLS FIRST", "NULLS LAST", "LIMIT", "OFFSET", "UNION", "EXCEPT"),
    *("INTERSECT", "AND", "OR", "NOT", "IN", "IS", "NULL", "TRUE", "FALSE", "LIKE", "ILIKE"),
    *("BETWEEN", "EXISTS", "CASE", "WHEN", "THEN", "ELSE", "END", "CAST", "FILTER", "OVER"),
    *("PARTITION BY", "INTERVAL", "BIGINT", "DOUBLE", "VARCHAR", "COUNT", "SUM", "AVG", "MIN"),
    *("MAX", "MEDIAN", "ROUND", "COALESCE", "UNNEST", "STRING_AGG", "REGEXP_MATCHES"),
)
_STRING_OR_COMMENT = re.compile(r"'[^']*(?:'|\Z)|--[^\n]*\n?|/\*.*?(?:\*/|\Z)", re.DOTALL)
_BEFORE_A_TABLE = r"\b(?:from|join|describe|summarize)\s+"
_WITH_ALIAS = r"(\w+)(?:\s+(?:as\s+)?(?!join\b)(\w+))?"
_TABLE_LIST = re.compile(rf"{_BEFORE_A_TABLE}(?!from\b)((?:{_WITH_ALIAS}\s*,\s*)*{_WITH_ALIAS})")
_WANTS_A_TABLE = re.compile(rf"(?:{_BEFORE_A_TABLE}|\bfrom\s+(?:{_WITH_ALIAS}\s*,\s*)+)\Z")
_QUALIFIER = re.compile(r"(\w+)\.\Z")
_COMMON_TABLE = re.compile(r"(\w+)\s+as\s*\(")


def in_case_of(typed: str, keywords: tuple[str, ...]) -> Choices:
    return {keyword.lower() if typed.islower() else keyword: "" for keyword in keywords}


def _tables_by_name(sql: str) -> dict[str, str]:
    """The tables that the statement reads, under their own names and their aliases."""
    known = table_choices()
    found: dict[str, str] = {}
    for tables in _TABLE_LIST.finditer(sql):
        for table, alias in re.findall(_WITH_ALIAS, tables[1]):
            if table in known:
                found |= {table: table, alias or table: table}
    return found


def _columns(tables: list[str]) -> Choices:
    columns = (column for name in tables for column in schema.table(name).columns)
    return {column.name: column.about for column in columns}


def next_words(before: str, typed: str, after: str) -> Choices:
    """`typed` is the start of a word, and the others are the statement on either side of it."""
    # The word's place is marked, and the mark goes if it is in a string or a comment.
    code = _STRING_OR_COMMENT.sub(" ", f"{before}\0{after}".lower())
    before, is_in_code, _ = code.partition("\0")
    if not is_in_code:
        return {}
    tables = _tables_by_name(code)
    if qualifier := _QUALIFIER.search(before):
        table = tables.get(qualifier[1], qualifier[1])
        return _columns([table]) if table in table_choices() else {}
    if _WANTS_A_TABLE.search(before):
        return dict.fromkeys(_COMMON_TABLE.findall(code), "") | table_choices()
    # Before the FROM is written, any table may be meant.
    columns = _columns(list(tables.values())) or dict.fromkeys(_columns(list(table_choices())), "")
    return columns | (in_case_of(typed, _KEYWORDS) if typed else {})
