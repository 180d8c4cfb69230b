"""Masks columns. Arrow picks out the few values that may hold a secret."""

import functools
import json
import sys
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sotlog.core import schema
from sotlog.core.schema import Column
from sotlog.importing.writer.columns import Arrays, json_text
from sotlog.recording.limits import Limit
from sotlog.recording.masking import masker
from sotlog.recording.values import CODE_COLUMNS, plain

_TEXTS = ("text", "json", "text[]")
# The user typed it, and the rows must lead back to it.
_NEVER_MASKED = ("log_file", "hash")
# An import has limits of its own, which these values have passed.
_WHOLE = Limit(sys.maxsize // 2, sys.maxsize // 2)


def _masked_value(column: Column, value: Any) -> Any:
    if column.type == "json":
        return json_text(plain(json.loads(value), limit=_WHOLE))
    return plain(value, is_code=column.name in CODE_COLUMNS, limit=_WHOLE)


def _masked(column: Column, values: pa.Array, is_suspect: pa.Array) -> pa.Array:
    clean = functools.cache(functools.partial(_masked_value, column))
    if column.type == "text[]":
        rows = zip(values.to_pylist(), is_suspect.to_pylist(), strict=True)
        return pa.array([list(map(clean, v)) if is_so else v for v, is_so in rows], values.type)
    cleaned = pa.array(map(clean, values.filter(is_suspect).to_pylist()), values.type)
    return pc.replace_with_mask(values, is_suspect, cleaned)


def mask(tables: Sequence[tuple[str, Arrays]]) -> None:
    """In place, and all in one search, because Arrow compiles the pattern for each."""
    found = [
        (column, arrays, values)
        for table, arrays in tables
        for column in schema.table(table).stored_columns
        if column.type in _TEXTS and column.name not in _NEVER_MASKED
        if (values := arrays.get(column.name)) is not None and values.null_count < len(values)
    ]
    if not found:
        return
    texts = [pc.binary_join(v, "\n") if c.type == "text[]" else v for c, _, v in found]
    everything = pa.concat_arrays(texts).view(pa.binary())
    is_suspect, start = (
        pc.match_substring_regex(everything, masker.suspicious()).fill_null(False),
        0,
    )
    for column, arrays, values in found:
        if (own := is_suspect.slice(start, len(values))).true_count:
            arrays[column.name] = _masked(column, values, own)
        start += len(values)
