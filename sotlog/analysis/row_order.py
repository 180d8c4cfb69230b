"""Tells whether a query can see the order of its table. DuckDB would sort a view either way."""

import json
from collections.abc import Iterator
from typing import Any

from sotlog.storage.engine import Connection, literal

_BLIND_AGGREGATES = frozenset(("count_star", "count", "count_if", "min", "max", "sum", "avg"))


def _nodes(tree: object) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _nodes(branch)


def ignores_order(connection: Connection, sql: str, table: str) -> bool:
    """True only where each use of the table is a SELECT that counts its rows or sorts them."""
    ((text,),) = connection.sql(f"SELECT json_serialize_sql({literal(sql)})").fetchall()
    nodes = list(_nodes(json.loads(text)))

    def is_use(node: dict[str, Any]) -> bool:
        return node.get("type") == "BASE_TABLE" and node["table_name"].lower() == table

    selects = [node for node in nodes if is_use(node.get("from_table", {}))]
    return (
        0 < len(selects) == sum(map(is_use, nodes))
        and not any(node.get("type") == "TABLE_FUNCTION" for node in nodes)
        and all(_is_blind(connection, select) for select in selects)
    )


def _is_blind(connection: Connection, select: dict[str, Any]) -> bool:
    nodes = list(_nodes(select))
    if sum(str(node.get("type")).endswith("_NODE") for node in nodes) > 1:
        return False
    if any(node.get("class") == "WINDOW" or node.get("distinct_on_targets") for node in nodes):
        return False
    functions = {node["function_name"] for node in nodes if node.get("class") == "FUNCTION"}
    is_sorted = any(modifier["type"] == "ORDER_MODIFIER" for modifier in select["modifiers"])
    if not is_sorted and not functions & _BLIND_AGGREGATES:
        return False
    others = sorted(functions - _BLIND_AGGREGATES)
    not_scalar = f"function_name IN {literal(others)} AND function_type <> 'scalar'"
    return not (others and connection.sql(f"FROM duckdb_functions() WHERE {not_scalar}").fetchall())
