"""The stored tables of some runs, as Spark's DataFrames."""

import os
import re
import urllib.parse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import duckdb
import pyarrow
import pyarrow.parquet

from sotlog.analysis.spark.session import Session, shipped
from sotlog.analysis.spark.translation.values import spark_type
from sotlog.core import schema
from sotlog.core.errors import SotlogError
from sotlog.storage.runs import OpenRun

Frame = Any

# Where a row is. Only that gives the order of a derived table.
_PLACE = {"_segment": "STRING", "_row": "BIGINT"}
_PLACE_SQL = ("split_part(_metadata.file_path, '/', -2) AS _segment", "_metadata.row_index AS _row")


def _url(location: str) -> str:
    """With a scheme, or a cluster would look for a path in its default file system."""
    if "://" in location and not os.path.isabs(location):
        return re.sub("^s3://", "s3a://", location)
    return f"file:{os.path.abspath(location)}"


def _pattern(url: str) -> str:
    """Spark reads a path as a pattern, so `exp[1]` would find `exp1`."""
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", url)


def _is_here_only(run: OpenRun, location: str) -> bool:
    return Path(location).is_relative_to(run.scratch)


class StoredTables:
    def __init__(self, session: Session, runs: Sequence[OpenRun]) -> None:
        self._session, self._runs = session, runs
        self._frames: dict[str, Frame | None] = {}

    def frames(self, tables: Iterable[str]) -> dict[str, Frame | None]:
        """None for a table without files."""
        tables = list(tables)
        new = [table for table in tables if table not in self._frames]
        self._check(new)
        self._frames |= {table: self._frame(schema.table(table)) for table in new}
        return {table: self._frames[table] for table in tables}

    def _check(self, tables: list[str]) -> None:
        """The executors compute each CRC-32. Only a run that fails is read here, to leave out or
        derive again what is damaged, as on DuckDB."""
        expected = {}
        for run in self._runs:
            for table in tables:
                if any(
                    os.path.isabs(path) and not os.access(path, os.R_OK)
                    for path, _ in run.locations(table)
                ):
                    run.files(table)
                for location, crc32 in run.locations(table):
                    if crc32 is not None and not _is_here_only(run, location):
                        expected[_url(location)] = run, table, location, crc32
        if not expected:
            return
        files = self._session.read.format("binaryFile").load([*map(_pattern, expected)])
        found = dict(files.selectExpr("path", "crc32(content)").collect())
        found = {urllib.parse.unquote(url): crc32 for url, crc32 in found.items()} | found
        for url, (run, table, location, crc32) in expected.items():
            if found.get(url) != crc32:
                run.files(table)
                if (location, crc32) in run.locations(table):
                    raise SotlogError(f"Spark's executors see other bytes in {location}.")

    def _frame(self, table: schema.Table) -> Frame | None:
        columns, shared, here = column_types(table), [], []
        for run in self._runs:
            for part in run.parts:
                if (location := part.location(table.name)) is None:
                    continue
                if _is_here_only(run, location[0]):
                    here.append(_read_here(location[0], part.segment).select(list(columns)))
                else:
                    shared.append(_pattern(_url(location[0])))
        frames = [shipped(self._session, pyarrow.concat_tables(here))] if here else []
        if shared:
            # A column that an older file lacks reads as NULL.
            ddl = ", ".join(f"`{name}` {columns[name]}" for name in columns if name not in _PLACE)
            frame = self._session.read.schema(ddl).parquet(*shared)
            frames.append(frame if table.kind else frame.selectExpr("*", *_PLACE_SQL))
        return frames[0].union(frames[1]) if len(frames) > 1 else next(iter(frames), None)


def _read_here(path: str, segment: str) -> pyarrow.Table:
    rows = pyarrow.parquet.ParquetFile(path, arrow_extensions_enabled=False).read()
    rows = rows.append_column("_segment", pyarrow.repeat(segment, len(rows)))
    return rows.append_column("_row", pyarrow.arange(0, len(rows)))


def column_types(table: schema.Table) -> dict[str, str]:
    own = {it.name: spark_type(duckdb.sqltype(it.sql_type)) for it in table.stored_columns}
    return own if table.kind else own | _PLACE
