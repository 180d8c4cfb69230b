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
        located = [(run, path) for run in self._runs for path, _ in run.locations(table.name)]
        here = [path for run, path in located if _is_here_only(run, path)]
        shared = [path for run, path in located if not _is_here_only(run, path)]
        columns, frames = column_types(table), []
        if shared:
            # A column that an older file lacks reads as NULL.
            ddl = ", ".join(f"`{name}` {kind}" for name, kind in columns.items())
            frames.append(
                self._session.read.schema(ddl).parquet(*(_pattern(_url(it)) for it in shared))
            )
        if here:
            rows = [
                pyarrow.parquet.ParquetFile(path, arrow_extensions_enabled=False).read()
                for path in here
            ]
            frames.append(shipped(self._session, pyarrow.concat_tables(rows).select(list(columns))))
        return frames[0].union(frames[1]) if len(frames) > 1 else next(iter(frames), None)


def column_types(table: schema.Table) -> dict[str, str]:
    return {it.name: spark_type(duckdb.sqltype(it.sql_type)) for it in table.stored_columns}
