"""Queries over 10 million events, against DuckDB over the same events as JSON lines."""

import contextlib
import functools
import shutil
from collections.abc import Iterator
from pathlib import Path

import duckdb

import sotlog
from benchmarks.measure import Row, faster, in_turns, seconds
from benchmarks.stores import generated_run
from sotlog.analysis.catalog import load_catalog
from sotlog.analysis.database import Database
from sotlog.core import schema
from sotlog.core.schema import Table
from sotlog.storage.engine import identifier, literal, struct_of
from sotlog.storage.selection import Selection

_COMPARED = 8
_CURVE = "SELECT step // 1000, avg({}) FROM {} GROUP BY 1"


class _OverJsonLines(Database):
    """The same views. DuckDB is told the types, so that it need not sample the file."""

    lines: Path

    def _readable(self, scratch: Path) -> tuple[list[str], list[Path]]:
        return [str(self.lines)], []

    def _stored_sql(self, table: Table) -> str:
        columns = struct_of([schema.Column("table", "text", ""), *table.stored_columns])
        lines = (
            f"read_json({literal(self.lines)}, format = 'newline_delimited', columns = {columns})"
        )
        return f"""SELECT * EXCLUDE ("table") FROM {lines} WHERE "table" = '{table.name}'"""


def _write_json_lines(run: Path, target: Path) -> None:
    """One file, as a structured logger writes it, without the columns that are always NULL."""
    piece = target.with_suffix(".part")
    with target.open("wb") as file:
        for name in sorted({path.stem for path in run.glob("tables/*/*.parquet")}):
            rows = duckdb.read_parquet(f"{run}/tables/*/{name}.parquet")
            (counts,) = rows.aggregate("count(COLUMNS(*))").fetchall()
            used = (identifier(c) for c, count in zip(rows.columns, counts, strict=True) if count)
            select = rows.select(f"'{name}' AS \"table\", {', '.join(used)}").sql_query()
            duckdb.sql(f"COPY ({select}) TO {literal(piece)} (FORMAT json)")
            with piece.open("rb") as written:
                shutil.copyfileobj(written, file)


def _milliseconds(action, rounds: int = 3) -> float:
    return in_turns({"": functools.partial(seconds, action)}, rounds)[""] * 1e3


def rows(folder: Path) -> Iterator[Row]:
    run = generated_run(folder / "store", 200, 1_000_000)
    store = sotlog.open(run.parent)
    _OverJsonLines.lines = folder / "events.jsonl"
    _write_json_lines(run, _OverJsonLines.lines)

    def over_json_lines(sql: str) -> None:
        runs = Selection(run.parent, folder).several(())
        with contextlib.closing(_OverJsonLines(runs, folder)) as database:
            database.select(sql).to_arrow_table()

    def ours(text: str, rounds: int = 3) -> float:
        return _milliseconds(functools.partial(store.query, text), rounds)

    curve = _CURVE.format("value", "metrics WHERE name = 'loss'")
    first, later = ours(curve, rounds=1), ours(curve)
    for peer, sql in {
        "a typed column": _CURVE.format("duration_ms", "spans WHERE name = 'optimizer'"),
        "logs.fields": _CURVE.format("(fields ->> 'loss')::DOUBLE", "logs"),
    }.items():
        yield faster("a loss curve from `metrics`", later, peer, ours(sql), "ms", None)
    yield Row("  the first time", f"{first:,.0f} ms", "", "")

    phrases = [query.phrases[0] for query in load_catalog() if "FROM metrics" not in query.sql]
    times = {phrase: ours(phrase) for phrase in phrases}
    by_time = sorted(phrases, key=times.__getitem__, reverse=True)
    for phrase in [*by_time[:_COMPARED], by_time[len(by_time) // 2]]:
        with store.answering(phrase) as answer:
            theirs = _milliseconds(functools.partial(over_json_lines, answer.sql), rounds=1)
        yield faster(f"10 million events: {phrase}", times[phrase], "JSON lines", theirs, "ms", 10)
