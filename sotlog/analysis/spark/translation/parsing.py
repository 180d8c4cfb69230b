"""Parses SQL as DuckDB restates it: fully bracketed, and with most syntax turned into calls."""

import json
from typing import Any, ClassVar

import sqlglot
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.parsers.duckdb import DuckDBParser

from sotlog.core.errors import SotlogError
from sotlog.storage.engine import Connection, literal

Node = Any  # sqlglot keeps a node's parts in an untyped dict.


class Untranslatable(SotlogError):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} has no exact translation for Spark. Use --engine duckdb.")


class _Restated(DuckDB):
    """Leaves each call and JSON path as it is written, so that one rule decides its meaning."""

    class Parser(DuckDBParser):
        FUNCTIONS: ClassVar[Any] = {}
        FUNCTION_PARSERS: ClassVar[Any] = {
            name: DuckDBParser.FUNCTION_PARSERS[name] for name in ("CAST", "TRY_CAST")
        }

        def _parse_lambda(self, *args: Any, **kwargs: Any) -> Node:
            if not self._match_text_seq("(", "LAMBDA", advance=False):
                return super()._parse_lambda(*args, **kwargs)
            self._advance()
            inner = super()._parse_lambda(*args, **kwargs)
            self._match_r_paren()
            return inner

    def to_json_path(self, path: Node) -> Node:
        return path


def parse(connection: Connection, sql: str) -> Node:
    ((tree,),) = connection.sql(f"SELECT json_serialize_sql({literal(sql)})").fetchall()
    if not json.loads(tree)["error"]:
        ((sql,),) = connection.sql(f"SELECT json_deserialize_sql({literal(tree)})").fetchall()
        try:
            return sqlglot.parse_one(sql, dialect=_Restated)
        except sqlglot.errors.SqlglotError:
            pass
    raise Untranslatable("the syntax of this query")


def written(node: Node) -> str:
    """As DuckDB's SQL."""
    return str(node.sql(_Restated, unsupported_level=sqlglot.ErrorLevel.IGNORE))


def refusal(node: Node) -> Untranslatable:
    text = written(node)
    return Untranslatable(f"`{text[:80]}{'...' * (len(text) > 80)}`")


def allow_only(node: Node, *parts: str) -> None:
    """A clause that nothing reads would be dropped silently."""
    for name, part in node.args.items():
        if part and name not in parts:
            first = part[0] if isinstance(part, list) else part
            raise refusal(first if isinstance(first, exp.Expr) else node)


def bare(node: Node) -> Node:
    while isinstance(node, exp.Paren):
        node = node.this
    return node
