"""Decides what an export reads, and in which format it writes that."""

import enum
import os
from typing import NamedTuple

import duckdb

from sotlog.analysis.catalog import shipped_query
from sotlog.core import schema
from sotlog.core.errors import SotlogError
from sotlog.core.output_file import replacing


class FileFormat(enum.StrEnum):
    PERFETTO = "perfetto"
    PARQUET = "parquet"
    ARROW = "arrow"


_SUFFIXES = {
    FileFormat.PERFETTO: (".json", ".json.gz"),
    FileFormat.PARQUET: (".parquet",),
    FileFormat.ARROW: (".arrow", ".feather", ".ipc"),
}


class Exported(NamedTuple):
    format: FileFormat
    # Of a trace, its slices and instants.
    rows: int
    # Why the file may hold less than was expected.
    notes: list[str]


class Request(NamedTuple):
    path: str
    format: FileFormat
    # A phrase or a SELECT, and the runs that it reads.
    text: str
    runs: list[str]

    def write(
        self, relation: duckdb.DuckDBPyRelation, default_limit: int | None, notes: list[str]
    ) -> Exported:
        with replacing(self.path) as file:
            if self.format is FileFormat.PERFETTO:
                from sotlog.export.trace import write_trace

                rows = write_trace(relation, file, compressed=self.path.lower().endswith(".gz"))
            else:
                from sotlog.export.tables import write_table

                rows = write_table(relation, file, as_parquet=self.format is FileFormat.PARQUET)
        if rows == default_limit and rows > 1:
            notes = [*notes, f"These are the first {rows} rows. For more, begin with a number."]
        return Exported(self.format, rows, notes)


def plan(
    path: str | os.PathLike[str],
    runs: list[str],
    table: str | None,
    query: str | None,
    format: str | None,
) -> Request:
    path = os.fspath(path)
    chosen = _format_of(path) if format is None else _named_format(format)
    if table is not None and query is not None:
        raise SotlogError("export a table or a query, not both.")
    if chosen is FileFormat.PERFETTO:
        if table is not None or query is not None:
            raise SotlogError(
                "a table or a query is written as Parquet or Arrow, not as a trace. "
                "For JSON, use `sotlog query --format json`."
            )
        if len(runs) > 1:
            raise SotlogError(f"a trace shows one run, and {len(runs)} were named.")
        marks = shipped_query("_timeline/marks").sql
        text = f"WITH marks AS ({marks})\n{shipped_query('_timeline/trace').sql}"
        return Request(path, chosen, text, runs or ["latest"])
    if query is not None:
        return Request(path, chosen, query, runs)
    if table is None:
        raise SotlogError(f"say what to write as {chosen.title()}, with --table or --query.")
    name, names = table.lower(), [found.name for found in schema.public_tables()]
    if name not in names:
        raise SotlogError(f"there is no table {table!r}. The tables are {', '.join(names)}.")
    return Request(path, chosen, f"FROM {name}", runs or ([] if name == "runs" else ["latest"]))


def _format_of(path: str) -> FileFormat:
    for found, suffixes in _SUFFIXES.items():
        if path.lower().endswith(suffixes):
            return found
    known = ", ".join(f"{suffixes[0]} ({found})" for found, suffixes in _SUFFIXES.items())
    raise SotlogError(f"cannot tell a format from {path!r}. End it in {known}, or give --format.")


def _named_format(name: str) -> FileFormat:
    try:
        return FileFormat(name)
    except ValueError:
        formats = ", ".join(FileFormat)
        raise SotlogError(f"there is no format {name!r}. The formats are {formats}.") from None
