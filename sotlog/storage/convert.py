"""Turns one journal segment into a Parquet file per table, and a summary."""

import collections
import json
import tempfile
from pathlib import Path
from typing import Any

from sotlog.core import schema
from sotlog.core.layout import Manifest, SegmentName
from sotlog.core.schema import Column, Table
from sotlog.journal import reader
from sotlog.journal.format import IN_BACKWARD, Site
from sotlog.storage.derive import OF_IR, derive_metrics, derive_ops
from sotlog.storage.engine import (
    Connection,
    connect,
    file_pattern,
    identifier,
    literal,
    parquet_file,
    struct_of,
    typed,
    write_parquet,
)
from sotlog.storage.summary import describe_tables, write_summary

_READ_BUFFER = 1 << 20
# The metrics of more would double the time of sealing, so they are left to their first reader.
_FEW_LOGS = 20_000
# Every process that logs anything leaves these, so they do not show that a run was meant.
_INCIDENTAL_KINDS = {"process", "process_end", "setting"}
_DELIBERATE_SOURCES = {"sotlog", "native", "stdout", "stderr"}
_STAMPS = {
    **{name: identifier(name) for name in ("seq", "thread", "step", "call")},
    "depth": f"depth & {IN_BACKWARD - 1}",
    "backward": f"depth >= {IN_BACKWARD}",
    "time": "make_timestamptz(time_ns // 1000)",
}
_EXTRA = Column("extra", "json", "")

# A line that is torn or is not a record reads as NULL.
_LINES = """
SELECT TRY_CAST(j[1] AS BIGINT) AS seq, TRY_CAST(j[2] AS BIGINT) AS time_ns,
    TRY_CAST(j[3] AS BIGINT) AS thread, TRY_CAST(j[4] AS BIGINT) AS step,
    TRY_CAST(j[5] AS BIGINT) AS call, TRY_CAST(j[6] AS INTEGER) AS depth,
    TRY_CAST(j[7] AS INTEGER) AS site, j[7] AS kind, j[8] AS fields, j[9] AS message
FROM read_json({path}, format = 'newline_delimited', records = false, hive_partitioning = false,
    columns = {{'j': 'VARCHAR[]'}}, ignore_errors = true, maximum_object_size = {longest})
WHERE len(j) = {length} AND {is_record}
"""


def convert(
    journal: Path, writer: SegmentName, manifest: Manifest, target: Path, *, live: bool = False
) -> int:
    """Returns the number of places where it is damaged."""
    with tempfile.TemporaryDirectory(prefix="sotlog-") as folder:
        scratch = Path(folder)
        everything, events, longest, records = reader.snapshot(journal, scratch, live=live)
        longest = max(longest, _READ_BUFFER)
        with connect(scratch) as connection:
            # A second thread costs a third more CPU, and the cores belong to the training job.
            connection.execute("SET threads = 1; SET enable_external_file_cache = false")
            # Log lines go to one table, so they can stream to it.
            for relation, path, length, is_record in (
                ("VIEW log_lines", everything, 9, "seq NOT NULL"),
                ("TABLE lines", events, 8, "if(seq IS NULL, site NOT NULL, kind NOT NULL)"),
            ):
                pattern = literal(file_pattern(path))
                lines = _LINES.format(
                    path=pattern, longest=longest, length=length, is_record=is_record
                )
                connection.execute(f"CREATE {relation} AS {lines}")
            segment = _Segment(connection, writer, manifest, scratch, target)
            write_summary(target, segment.write(live=live) | {"manifest": manifest})
    return max(records - segment.records, 0)


def _picked(column: Column, values: list[Any], index: str) -> str:
    element = column.sql_type
    # An ENUM is stored as text too, and spares the writer from hashing each row's string.
    if column.type == "text" and (
        texts := sorted({value for value in values if value is not None})
    ):
        element = f"ENUM({', '.join(map(literal, texts))})"
    return f"CAST({literal(values)} AS {element}[])[{index}] AS {identifier(column.name)}"


class _Segment:
    def __init__(
        self,
        connection: Connection,
        writer: SegmentName,
        manifest: Manifest,
        scratch: Path,
        target: Path,
    ) -> None:
        self._connection, self._scratch, self._target = connection, scratch, target
        self._constants = {"run_id": manifest.run_id, "run": manifest.run, **writer._asdict()}
        # How many lines were understood.
        self.records = 0

    def write(self, *, live: bool) -> dict[str, Any]:
        """Returns what `runs` needs, so that listing runs opens no Parquet file."""
        stamps = "count(*), max(seq), max(time_ns)"
        totals = self._rows(f"SELECT kind, {stamps} FROM lines WHERE seq NOT NULL GROUP BY kind")
        kinds = {row[0] for row in totals}
        known = schema.kinds().keys() - {"log", "unknown"}
        for kind in kinds & known:
            self._write_events(schema.kinds()[kind])
        if kinds - known:
            self._write_unknown(sorted(kinds - known))
        events = collections.Counter[str]()
        if (prints := self._target / "ir.parquet").exists():
            derive_ops(self._connection, prints, self._target, self._scratch)
            events.update(dict.fromkeys(OF_IR, 0))
        for kind, count, *_ in totals:
            events[schema.kinds()[kind if kind in known else "unknown"].name] += count
        sites = self._sites()
        for row in self._write_logs(sites):
            totals.append(row)
            events["logs"] = row[1]
            if row[1] <= _FEW_LOGS and not live:
                derive_metrics(self._connection, self._target / "logs.parquet", self._target)
                events[schema.METRICS] = 0
        self.records += events.total()
        return {
            "tables": describe_tables(self._target, events),
            "last_seq": max((row[2] for row in totals), default=None),
            "last_time_ns": max((row[3] for row in totals), default=None),
            "deliberate": bool(kinds - _INCIDENTAL_KINDS)
            or any(site.source in _DELIBERATE_SOURCES for site in sites.values()),
            "start_time_ns": next((row[3] for row in totals if row[0] == "process"), None),
            "start": self._last_fields("process"),
            "end": self._last_fields("process_end"),
        }

    def _rows(self, sql: str) -> list[Any]:
        return self._connection.sql(sql).fetchall()

    def _last_fields(self, kind: str) -> Any:
        rows = self._rows(f"SELECT fields FROM lines WHERE kind = '{kind}' ORDER BY seq")
        return json.loads(rows[-1][0]) if rows else None

    def _sites(self) -> dict[int, Site]:
        rows = self._rows("SELECT site, fields FROM lines WHERE seq IS NULL AND site NOT NULL")
        self.records += len(rows)
        return {
            number: Site._make(map(json.loads(text).get, Site._fields)) for number, text in rows
        }

    def _copy(
        self,
        table: Table,
        expressions: dict[str, str],
        source: str,
        per_site: dict[str, list[Any]] | None = None,
    ) -> Path:
        """`per_site` has the columns whose value the source's `site_index` picks from a list."""
        listed = {name: ([value], "1") for name, value in self._constants.items()}
        listed |= {name: (values, "site_index") for name, values in (per_site or {}).items()}
        select = ", ".join(
            _picked(column, *listed[column.name])
            if column.name in listed
            else typed([column], _STAMPS | expressions)
            for column in table.stored_columns
        )
        path = self._target / f"{table.name}.parquet"
        write_parquet(self._connection, f"SELECT {select} FROM {source}", path)
        return path

    def _write_events(self, table: Table) -> None:
        given = [*table.fields, _EXTRA]
        source = (
            f"(SELECT *, json_transform(fields, {literal(struct_of(given))}) AS given "
            f"FROM lines WHERE kind = {literal(table.kind)} AND seq NOT NULL)"
        )
        expressions = {column.name: f"given.{identifier(column.name)}" for column in given}
        self._copy(table, expressions, source)

    def _write_logs(self, sites: dict[int, Site]) -> list[Any]:
        """Returns the totals of the logs, in the form that `write` has for the other kinds."""
        # Looked up by position in constant lists, which keeps the rows in order as no join would.
        first = min(sites, default=1)
        numbers = range(first, max(sites, default=0) + 1)
        per_site = {
            name: [getattr(sites.get(number), name, None) for number in numbers]
            for name in Site._fields
        }
        source = f"(SELECT *, greatest(site - {first - 1}, 0) AS site_index FROM log_lines)"
        expressions = {name: name for name in ("message", "fields")}
        path = self._copy(schema.table("logs"), expressions, source, per_site)
        written = parquet_file(path)
        totals = self._rows(
            f"SELECT 'log', count(*), max(seq), epoch_ns(max(time)) FROM {written} "
            "HAVING count(*) > 0"
        )
        if not totals:
            path.unlink()
        return totals

    def _write_unknown(self, kinds: list[str]) -> None:
        # `emit` wraps an unknown kind. A later version of sotlog may write one as it is.
        expressions = {
            "name": "if(kind = 'unknown', fields ->> 'name', kind)",
            "extra": "if(kind = 'unknown', fields -> 'extra', fields)",
        }
        source = f"lines WHERE list_contains({literal(kinds)}, kind) AND seq NOT NULL"
        self._copy(schema.table("unknown_events"), expressions, source)
