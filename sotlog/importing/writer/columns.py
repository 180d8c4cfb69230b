"""From rows to typed Arrow columns."""

import json
from collections.abc import Sequence
from typing import Any

import orjson
import pyarrow as pa

from sotlog.core import schema
from sotlog.core.schema import Column
from sotlog.importing.scanning.rows import LogColumns, LogSite
from sotlog.recording.values import plain

Arrays = dict[str, pa.Array]

TYPES = {
    "text": pa.string(),
    "int": pa.int64(),
    "float": pa.float64(),
    "bool": pa.bool_(),
    "json": pa.string(),
    "text[]": pa.list_(pa.string()),
    "int[]": pa.list_(pa.int64()),
    # Nanoseconds, until it is written.
    "time": pa.int64(),
}
_MISFIT = (pa.ArrowException, TypeError, ValueError, OverflowError)


def json_text(value: object) -> str:
    try:
        return orjson.dumps(value).decode()
    except TypeError:
        return orjson.dumps(plain(value)).decode()


def _set_misfits_apart(row: dict[str, Any], columns: Sequence[Column]) -> None:
    """A damaged log can put anything anywhere."""
    for column in columns:
        try:
            pa.array([row.get(column.name)], TYPES[column.type])
        except _MISFIT:
            earlier = json.loads(row.get("extra") or "{}")
            row["extra"] = json_text(earlier | {column.name: row.pop(column.name)})


def _of_rows(rows: list[dict[str, Any]], columns: Sequence[Column]) -> Arrays:
    array = pa.array(rows, pa.struct({column.name: TYPES[column.type] for column in columns}))
    return dict(zip((column.name for column in columns), array.flatten(), strict=True))


def of_rows(table: str, rows: list[dict[str, Any]]) -> Arrays:
    """Only the columns that some row has."""
    names, columns = set().union(*rows), schema.table(table).stored_columns
    given = [column for column in columns if column.name in names]
    for column in given:
        for row in rows if column.type == "json" else ():
            if (value := row.get(column.name)) is not None:
                row[column.name] = json_text(value)
    try:
        return _of_rows(rows, given)
    except _MISFIT:
        for row in rows:
            _set_misfits_apart(row, given)
        return _of_rows(rows, [column for column in columns if column.name in {*names, "extra"}])


def of_lists(table: str, lists: dict[str, Sequence[Any]]) -> Arrays:
    types = {column.name: TYPES[column.type] for column in schema.table(table).stored_columns}
    return {name: pa.array(values, types[name]) for name, values in lists.items()}


def of_logs(logs: LogColumns) -> tuple[Arrays, Arrays, pa.Array]:
    """The rows' own columns, those of their sites, and the position of each row's site."""
    own = {name: values for name, values in logs._asdict().items() if name != "site"}
    addresses = list(map(id, logs.site))
    sites = dict(zip(addresses, logs.site, strict=True)).values()
    positions = pa.array(addresses, pa.uint64()).dictionary_encode().indices
    shared = [dict(zip(LogSite._fields, site, strict=True)) for site in sites]
    return of_lists("logs", own), of_rows("logs", shared), positions
