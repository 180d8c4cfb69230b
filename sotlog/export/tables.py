"""Rows as Parquet or as an Arrow IPC file, a batch at a time."""

import collections
from collections.abc import Iterator
from typing import BinaryIO

import duckdb
import pyarrow
import pyarrow.ipc
import pyarrow.parquet

from sotlog.core.errors import SotlogError

# A row may hold a whole IR print, so a batch is smaller than Parquet's usual row group.
_BATCH_ROWS = 32_768


def write_table(relation: duckdb.DuckDBPyRelation, file: BinaryIO, *, as_parquet: bool) -> int:
    """Returns the number of rows."""
    for name, count in collections.Counter(relation.columns).items():
        if count > 1:  # pandas and Polars refuse such a file.
            raise SotlogError(f"the query has {count} columns named {name!r}. Rename them with AS.")
    reader, rows = relation.to_arrow_reader(_BATCH_ROWS), 0
    try:
        with (
            pyarrow.parquet.ParquetWriter(file, reader.schema, compression="zstd")
            if as_parquet
            else pyarrow.ipc.new_file(file, reader.schema)
        ) as writer:
            for batch in _batches(reader):
                writer.write_batch(batch)
                rows += batch.num_rows
    except pyarrow.ArrowException as error:
        raise SotlogError(f"the format cannot hold a column, so cast it. {error}") from None
    return rows


def _batches(reader: pyarrow.RecordBatchReader) -> Iterator[pyarrow.RecordBatch]:
    try:
        yield from reader
    except (OSError, pyarrow.ArrowException) as error:  # How Arrow passes on DuckDB's errors.
        raise SotlogError(str(error).strip()) from None
