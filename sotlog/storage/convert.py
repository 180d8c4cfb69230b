"""Turns one journal segment into a Parquet file per table, and a summary."""

import json
import tempfile
from pathlib import Path
from typing import Any

from sotlog.core import layout, schema
from sotlog.core.layout import Manifest, SegmentName
from sotlog.core.schema import Column, Table
from sotlog.journal import reader
from sotlog.journal.format import Site
from sotlog.storage.derive import derive_from_ir
from sotlog.storage.engine import Connection, connect, identifier, literal, struct_of, typed

_PARQUET = "FORMAT parquet, COMPRESSION zstd, PARQUET_VERSION v2, WRITE_BLOOM_FILTER false"
# Every process that logs anything leaves these, so they do not show that a run was meant.
_INCIDENTAL_KINDS = {"process", "process_end", "setting", "log"}
_EXTRA = Column("extra", "json", "")

# A line that is torn or is not a record reads as NULL.
_READ_LINES = """
CREATE TABLE lines AS
SELECT TRY_CAST(j[1] AS BIGINT) AS seq, TRY_CAST(j[2] AS BIGINT) AS time_ns,
    TRY_CAST(j[3] AS BIGINT) AS thread, TRY_CAST(j[4] AS BIGINT) AS step,
    TRY_CAST(j[5] AS BIGINT) AS call, TRY_CAST(j[6] AS INTEGER) AS depth,
    TRY_CAST(j[7] AS INTEGER) AS site, if(site IS NULL, j[7], 'log') AS kind,
    j[8] AS fields, j[9] AS message
FROM read_json({path}, format = 'newline_delimited', records = false, hive_partitioning = false,
    columns = {{'j': 'VARCHAR[]'}}, ignore_errors = true, maximum_object_size = {longest})
WHERE len(j) >= 8
"""


def convert(journal: Path, writer: SegmentName, manifest: Manifest, target: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="sotlog-") as folder:
        scratch = Path(folder)
        longest = reader.snapshot(journal, scratch / "lines")
        with connect(scratch) as connection:
            connection.execute(_READ_LINES.format(path=literal(scratch / "lines"), longest=longest))
            summary = _Segment(connection, writer, manifest, scratch, target).write()
    (target / layout.SUMMARY).write_text(json.dumps(summary) + "\n")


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
        constants = {"run_id": manifest.run_id, "run": manifest.run, **writer._asdict()}
        self._stamps = {
            **{name: literal(value) for name, value in constants.items()},
            **{name: identifier(name) for name in ("seq", "thread", "step", "call")},
            "time": "make_timestamptz(time_ns // 1000)",
        }
        self._tables: list[str] = []

    def write(self) -> dict[str, Any]:
        """Returns what `runs` needs, so that listing runs opens no Parquet file."""
        found = self._rows(
            "SELECT kind, count(*), max(seq), max(time_ns) FROM lines WHERE seq NOT NULL GROUP BY 1"
        )
        counts = {kind: count for kind, count, _, _ in found}
        sites = self._sites()
        known = schema.kinds()
        for kind in counts.keys() & known.keys() - {"log", "unknown"}:
            self._write_events(known[kind])
        if "log" in counts:
            self._write_logs(sites)
        if unknown := counts.keys() - (known.keys() - {"unknown"}):
            self._write_unknown(sorted(unknown))
        return {
            "tables": sorted(self._tables),
            "events": sum(counts.values()),
            "last_seq": max((row[2] for row in found), default=None),
            "last_time_ns": max((row[3] for row in found), default=None),
            "deliberate": bool(counts.keys() - _INCIDENTAL_KINDS)
            or any(site.source == "sotlog" for site in sites.values()),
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
        return {
            number: Site._make(map(json.loads(text).get, Site._fields)) for number, text in rows
        }

    def _copy(self, table: Table, expressions: dict[str, str], source: str) -> None:
        select = typed(table.stored_columns, self._stamps | expressions)
        path = literal(self._target / f"{table.name}.parquet")
        self._connection.execute(f"COPY (SELECT {select} FROM {source}) TO {path} ({_PARQUET})")
        self._tables.append(table.name)

    def _write_events(self, table: Table) -> None:
        given = [*table.fields, _EXTRA]
        source = (
            f"(SELECT *, json_transform(fields, {literal(struct_of(given))}) AS given "
            f"FROM lines WHERE kind = {literal(table.kind)} AND seq NOT NULL)"
        )
        expressions = {column.name: f"given.{identifier(column.name)}" for column in given}
        expressions.setdefault("depth", "depth")
        if table.kind == "ir":
            expressions["fingerprint"] = self._write_ops(source)
        self._copy(table, expressions, source)

    def _write_ops(self, prints: str) -> str:
        """Returns SQL for the fingerprint of a print."""
        ops, file = schema.table("ops"), self._scratch / "ops"
        texts = f"SELECT given.hash, given.dialect, given.text FROM {prints} WHERE given.text > ''"
        fingerprints = derive_from_ir(self._rows(texts), file)
        if not fingerprints:
            return "NULL"
        derived = [column for column in ops.own_columns if column.origin == "derived"]
        source = (
            f"read_json({literal(file)}, format = 'newline_delimited', hive_partitioning = false, "
            f"columns = {struct_of(derived).replace(chr(34), chr(39))}, "
            f"maximum_object_size = {min(file.stat().st_size + 1, 1 << 30)})"
        )
        self._copy(ops, {column.name: identifier(column.name) for column in derived}, source)
        return f"map({literal([*fingerprints])}, {literal([*fingerprints.values()])})[given.hash]"

    def _write_logs(self, sites: dict[int, Site]) -> None:
        # Looked up by position in constant lists, which keeps the rows in order as no join would.
        first = min(sites, default=1)
        numbers = range(first, max(sites, default=0) + 1)
        expressions = {
            name: literal([getattr(sites.get(number), name, None) for number in numbers])
            + f"[greatest(site - {first - 1}, 0)]"
            for name in Site._fields
        }
        expressions |= {"message": "message", "fields": "fields", "depth": "depth"}
        self._copy(schema.table("logs"), expressions, "lines WHERE kind = 'log' AND seq NOT NULL")

    def _write_unknown(self, kinds: list[str]) -> None:
        # `emit` wraps an unknown kind. A later version of sotlog may write one as it is.
        expressions = {
            "name": "if(kind = 'unknown', fields ->> 'name', kind)",
            "extra": "if(kind = 'unknown', fields -> 'extra', fields)",
        }
        source = f"lines WHERE list_contains({literal(kinds)}, kind) AND seq NOT NULL"
        self._copy(schema.table("unknown_events"), expressions, source)
