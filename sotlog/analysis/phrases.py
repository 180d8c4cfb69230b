"""Turns a phrase into a query. The same words always give the same query, or an error."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sotlog.analysis.catalog import NamedQuery, load_catalog
from sotlog.core import schema
from sotlog.core.errors import SotlogError
from sotlog.core.schema import Column, Table
from sotlog.storage.engine import identifier

TOP_LIMIT = 20

_SELECT = re.compile(r"\s*(?:--|/\*|\(|(?:select|with|from)\b)", re.IGNORECASE)
_OTHER_SQL = re.compile(
    r"""\s*(?: show\s+(?:all\s+)?tables\b
    | (?:values|describe|summarize|pivot|unpivot|explain|insert|update|delete|drop|create|alter
        |copy|attach|detach|install|load|pragma|set|reset|call|export|import|truncate|checkpoint
        |vacuum|use|begin|merge|force)\s )""",
    re.IGNORECASE | re.VERBOSE,
)
_WORD = re.compile(r"(?<![^\W_])-[^\W_]+|[^\W_]+|[^\w\s,.?!'\"/-]")
# Only then are the first rows the top ones.
_LARGEST_FIRST = re.compile(r"ORDER BY [^\n]*\bDESC\b[^\n]*\s*\Z", re.IGNORECASE)
# Words that never change what is asked.
_FILLERS = frozenset({"a", "all", "give", "list", "me", "please", "show", "the"})
# Applied in order, to singular words.
_SYNONYMS = (
    (r"op ?num|op ?count|num op|number of op|operator|operation", "op"),
    (r"sub graph", "subgraph"),
    (r"graph ?break", "break"),
    (r"fall back", "fallback"),
    (r"recompilation", "recompile"),
    (r"compilation", "compile"),
    (r"sorted by|ordered by|grouped by", "by"),
    (r"^how many (.*?)(?: are there)?$", r"count \1"),
)
_VERB_AND_NUMBER = re.compile(r"((?:top|first|last) )\d+ (?!\d+ )")
_UNIT = re.compile(r" (?:ms|s)$")

Key = tuple[str, ...]


class Question(NamedTuple):
    sql: str
    limit: int | None
    # The limit is a default, so the user should hear if it cuts rows off.
    limit_is_default: bool

    @property
    def is_about_runs(self) -> bool:
        """Such a phrase reads all runs, where any other reads the latest."""
        # A table is named after FROM or JOIN, or after a comma that follows another table.
        read = re.findall(r"(?:\bfrom|\bjoin)\s+(\w+)(?:[\w ]*,\s*(\w+))?", self.sql.lower())
        return {name for pair in read for name in pair} & set(schema.table_names()) == {"runs"}


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith("sses"):
        return word[:-2]
    return word[:-1] if len(word) > 2 and re.search(r"[^s]s$", word) else word


def _key(text: str) -> Key:
    words = [_singular(word) for word in _WORD.findall(text.lower()) if word not in _FILLERS]
    joined = " ".join(words)
    for pattern, replacement in _SYNONYMS:
        joined = re.sub(rf"\b(?:{pattern})\b", replacement, joined)
    return tuple(joined.split())


def _without_number(key: Key) -> tuple[Key, int | None]:
    """Takes the number out of `top 5 ...`, `first 5 ...`, `last 5 ...` and `5 slowest ...`."""
    index = int(key[:1] in (("top",), ("first",), ("last",)))
    if key[index:] and key[index].isdecimal():
        return key[:index] + key[index + 1 :], min(int(key[index][:30]), 2**62)
    return key, None


def _named_query(key: Key, named: dict[Key, NamedQuery]) -> NamedQuery | None:
    by_key = tuple("by" if word == "per" else word for word in key)
    for spelling in (key, by_key):
        if spelling in named:
            return named[spelling]
        if query := named.get(spelling[1:]):
            is_ranked = spelling[0] == "top" and _LARGEST_FIRST.search(query.sql)
            if is_ranked or spelling[0] == "first":
                return query
    return named.get(("top", *by_key))


def resolve(text: str, folders: Iterable[str | os.PathLike[str]] = ()) -> Question | None:
    """None if the text is SQL. `folders` hold the user's own queries."""
    if _SELECT.match(text):
        return None
    catalog = load_catalog(folders)
    named: dict[Key, NamedQuery] = {}
    for query in catalog:
        for phrase in (*query.phrases, query.name):
            named.setdefault(_key(phrase), query)
    whole = _key(text)
    key, number = (whole, None) if whole in named else _without_number(whole)
    top_limit = TOP_LIMIT if key[:1] == ("top",) else None
    if match := _named_query(key, named):
        sql, default = match.sql, match.limit or top_limit
    elif found := _table_phrase(key, text):
        sql, default = found, top_limit
    elif _OTHER_SQL.match(text):
        return None
    else:
        raise SotlogError(_not_understood(text, catalog))
    return Question(sql, default if number is None else number, limit_is_default=number is None)


def _table_phrase(key: Key, text: str) -> str | None:
    """`[top|count] <table> [by <column>]`, for any table."""
    verb = key[0] if key[:1] in (("top",), ("count",)) else None
    # "per" asks for groups, which `top` does not give.
    per = " per " if verb == "top" else " by "
    table_key, by, column_key = " ".join(key[bool(verb) :]).replace(" per ", per).partition(" by ")
    names = [name for name in schema.table_names() if _key(name) == tuple(table_key.split())]
    if not names or (table := schema.table(names[0])).internal:
        return None
    scope = "run" if table.per_run else "run, rank"
    if not by:
        if verb == "count":
            return _count_sql(table, scope, None)
        return None if verb else f"SELECT {_shown(table, scope)}\nFROM {table.name}"
    column = _column(table, column_key, text, by_size=verb != "count")
    if column is None:
        return None
    if verb == "count" or column.type not in ("int", "float", "time") or not verb:
        return _count_sql(table, scope, column)
    order = f"{table.name}.{identifier(column.name)} DESC" + (
        "" if table.per_run else ", run_id, seq"
    )
    return f"SELECT {_shown(table, scope, column)}\nFROM {table.name}\nORDER BY {order}"


def _column(table: Table, wanted: str, text: str, by_size: bool) -> Column | None:
    timed = [column for column in table.own_columns if column.name.endswith(("_ms", "_s"))]
    if by_size and timed and wanted in ("time", "duration"):
        return timed[0]
    # `call` and `calls` may both exist, so the one that was typed comes first.
    typed = _WORD.findall(text.lower())[-1]
    for column in sorted(table.columns, key=lambda column: column.name != typed):
        spelled = " ".join(_key(column.name))
        if wanted in (spelled, _UNIT.sub("", spelled)):
            return column
    return None


def _shown(table: Table, scope: str, ordered_by: Column | None = None) -> str:
    columns = [column for column in table.own_columns if not column.bulky]
    if ordered_by and ordered_by not in columns and ordered_by.name not in scope.split(", "):
        columns.append(ordered_by)
    names = [(identifier(column.name), column.name.endswith("_ms")) for column in columns]
    shown = [f"round({name}, 3) AS {name}" if is_time else name for name, is_time in names]
    return ", ".join([scope, *shown])


def _count_sql(table: Table, scope: str, column: Column | None) -> str:
    if column is None and table.name != "runs":
        # From `runs`, so that a run without such rows says 0.
        rows = f"(SELECT {scope.replace('run', 'run_id', 1)}, 1 AS one FROM {table.name})"
        return (
            f"SELECT {scope}, count(one) AS count\nFROM runs LEFT JOIN {rows} USING (run_id)\n"
            f"GROUP BY run_id, {scope}\nORDER BY min(started)"
        )
    shown = [] if table.name == "runs" else scope.split(", ")
    grouped = ["run_id", *shown] if shown else []
    if column and column.name == "rank":
        # Under another name, or the ranks would be folded together again.
        shown = ["run", "rank AS of_rank"]
    elif column and column.name not in shown:
        shown.append(identifier(column.name))
        grouped.append(identifier(column.name))
    sql = f"SELECT {', '.join([*shown, 'count(*) AS count'])}\nFROM {table.name}"
    keys = ", ".join(grouped)
    return f"{sql}\nGROUP BY {keys}\nORDER BY count(*) DESC, {keys}" if grouped else sql


def _table_phrases() -> Iterator[str]:
    for table in schema.public_tables():
        yield f"count {table.name}"
        for column in table.own_columns:
            verb = "top" if column.type in ("int", "float") else "count"
            yield f"{verb} {table.name} by {column.name}"


def beginning_with(typed: str, folders: Iterable[str | os.PathLike[str]] = ()) -> dict[str, str]:
    """The phrases that begin so, in any case, each with its summary."""
    typed = typed.lower()
    if numbered := _VERB_AND_NUMBER.match(typed):
        found = beginning_with(numbered[1] + typed[numbered.end() :], folders)
        return {numbered[0] + phrase[len(numbered[1]) :]: found[phrase] for phrase in found}
    known = [(phrase, query.summary) for query in load_catalog(folders) for phrase in query.phrases]
    known += [(table.name, table.about) for table in schema.public_tables()]
    # There are hundreds for the columns, so each waits until its table has been typed.
    known += [
        (phrase, "") if phrase.partition(" by ")[0] + " " in typed else (_stem(phrase), "")
        for phrase in _table_phrases()
    ]
    found = {}
    for phrase, summary in known:
        if phrase.lower().startswith(typed):
            found.setdefault(phrase, summary)
    return found


def _stem(phrase: str) -> str:
    """`count logs` or `top logs by`, for any column of the table."""
    stem = phrase.partition(" by ")[0]
    return f"{stem} by" if stem.startswith("top ") else stem


def _not_understood(text: str, catalog: list[NamedQuery]) -> str:
    named = [phrase for query in catalog for phrase in query.phrases]
    by_key: dict[str, str] = {}
    for phrase in (*named, *_table_phrases()):
        by_key.setdefault(" ".join(_key(phrase)), phrase)
    common = [column.name for column in schema.table("events").columns]
    vocabulary = {*" ".join(by_key).split(), *_key(" ".join(common)), "num", "graph", "per"}
    vocabulary |= {"how", "many"}
    unknown = [
        word
        for word in _WORD.findall(text)
        if not word.isdecimal() and not vocabulary.issuperset(_key(word))
    ]
    problem = f"no query matches {text[:200]!r}."
    if unknown:
        problem = f"did not understand {', '.join(map(repr, unknown[:10]))} in {text[:200]!r}."
    nearest = difflib.get_close_matches(" ".join(_key(text))[:200], by_key, n=3, cutoff=0)
    listed = "".join(f"\n  {by_key[key]}" for key in nearest)
    return f"{problem} The nearest phrases are:{listed}\n`sotlog queries` lists them all."
