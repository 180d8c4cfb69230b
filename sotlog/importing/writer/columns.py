"""From rows to typed and masked Arrow columns."""

import functools
import json
from collections.abc import Sequence
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from sotlog.core.schema import Column
from sotlog.importing.scanning.rows import LogColumns, LogSite
from sotlog.recording.masking import masker
from sotlog.recording.values import CODE_COLUMNS, plain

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
    return orjson.dumps(plain(value)).decode()


def _masked_value(column: Column, value: Any) -> Any:
    if column.type == "json":
        return json_text(json.loads(value))
    return plain(value, is_code=column.name in CODE_COLUMNS)


def masked(column: Column, values: pa.Array) -> pa.Array:
    """Arrow picks out the few values that may hold a secret, and only those are looked at."""
    if column.type not in ("text", "json", "text[]") or values.null_count == len(values):
        return values
    texts = pc.binary_join(values, "\n") if column.type == "text[]" else values
    is_suspect = pc.match_substring_regex(texts, masker.suspicious()).fill_null(False)
    if not is_suspect.true_count:
        return values
    clean = functools.cache(functools.partial(_masked_value, column))
    if column.type == "text[]":
        rows = zip(values.to_pylist(), is_suspect.to_pylist(), strict=True)
        return pa.array([list(map(clean, v)) if is_so else v for v, is_so in rows], values.type)
    cleaned = pa.array(map(clean, values.filter(is_suspect).to_pylist()), values.type)
    return pc.replace_with_mask(values, is_suspect, cleaned)


def _set_misfits_apart(row: dict[str, Any], columns: Sequence[Column]) -> None:
    """A damaged log can put anything anywhere."""
    for column in columns:
        try:
            pa.array([row.get(column.name)], TYPES[column.type])
        except _MISFIT:
            earlier = json.loads(row.get("extra") or "{}")
            row["extra"] = json_text(earlier | {column.name: row.pop(column.name)})


def typed_rows(rows: list[dict[str, Any]], columns: Sequence[Column]) -> dict[str, pa.Array]:
    for column in columns:
        for row in rows if column.type == "json" else ():
            if (value := row.get(column.name)) is not None:
                row[column.name] = json_text(value)
    names = set().union(*rows)
    given = [column for column in columns if column.name in names]
    try:
        array = pa.array(rows, pa.struct({column.name: TYPES[column.type] for column in given}))
    except _MISFIT:
        for row in rows:
            _set_misfits_apart(row, given)
        given = [column for column in columns if column.name in {*names, "extra"}]
        array = pa.array(rows, pa.struct({column.name: TYPES[column.type] for column in given}))
    return {column.name: array.field(column.name) for column in given}


def masked_rows(rows: list[dict[str, Any]], columns: Sequence[Column]) -> dict[str, pa.Array]:
    arrays = typed_rows(rows, columns)
    return {c.name: masked(c, arrays[c.name]) for c in columns if c.name in arrays}


def masked_logs(logs: LogColumns, columns: Sequence[Column]) -> dict[str, pa.Array]:
    by_name = {column.name: column for column in columns}
    arrays = {
        name: pa.array(values, TYPES[by_name[name].type])
        for name, values in logs._asdict().items()
        if name != "site"
    }
    for name in ("message", "fields"):
        arrays[name] = masked(by_name[name], arrays[name])
    addresses = list(map(id, logs.site))
    sites = dict(zip(addresses, logs.site, strict=True))
    positions = pa.array(addresses, pa.uint64()).dictionary_encode().indices
    rows = [dict(zip(LogSite._fields, site, strict=True)) for site in sites.values()]
    shared = masked_rows(rows, columns)
    return arrays | {name: values.take(positions) for name, values in shared.items()}
