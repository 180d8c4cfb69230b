"""Gathers each process's rows, and writes them as sealed segments."""

import collections
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sotlog.core import layout, schema
from sotlog.core.errors import SotlogError
from sotlog.core.layout import Manifest
from sotlog.importing.limits import DEEPEST_NESTING
from sotlog.importing.scanning.rows import Batch
from sotlog.importing.writer.columns import TYPES, masked, masked_logs, masked_rows, typed_rows
from sotlog.importing.writer.link import Ending
from sotlog.ir.derived import derived_rows
from sotlog.recording.values import digest

_SEGMENT_BYTES = 24 << 20
_HELD_BYTES = 48 << 20
_TIME = pa.timestamp("us", "UTC")
# Long texts seldom repeat whole, and nobody filters by their least and greatest value.
_LONG_TEXTS = {"message", "text", "fields", "extra", "expressions", "places", "stack", "error"}
_COUNTERS = {"seq", "log_line", "time"}


@dataclass
class _Held:
    """The rows of a process that are not written yet."""

    rank: int | None = None
    pid: int | None = None
    name: str | None = None
    segments: int = 0
    size: int = 0
    tables: dict[str, list[pa.Table]] = field(default_factory=dict)

    def add(self, table: str, arrays: dict[str, pa.Array]) -> None:
        rows = pa.table(arrays)
        self.tables.setdefault(table, []).append(rows)
        self.size += rows.get_total_buffer_size()


class Segments:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder, self._manifest = folder, manifest
        self._held: dict[int, _Held] = collections.defaultdict(_Held)
        self._stored_texts: set[str] = set()
        self._rows: collections.Counter[str] = collections.Counter()

    def add(self, batch: Batch) -> None:
        held = self._held[batch.number]
        if held.name is None:
            held.rank, held.pid = batch.rank, batch.pid
        if batch.logs.seq:
            held.add("logs", masked_logs(batch.logs, schema.table("logs").stored_columns))
        for kind, rows in batch.events.items():
            table = schema.kinds()[kind]
            if kind == "ir":
                self._add_prints(held, rows)
            held.add(table.name, masked_rows(rows, table.stored_columns))
        if held.size > _SEGMENT_BYTES:
            self._write(held)
        while sum(held.size for held in self._held.values()) > _HELD_BYTES:
            self._write(max(self._held.values(), key=lambda held: held.size))

    def finish(self, ending: Ending) -> dict[str, int]:
        *others, last = self._held.values()
        for held in others:
            self._write(held)
        last.add("imports", masked_rows(ending.account, schema.table("imports").stored_columns))
        self._write(last, {"command": ending.command, "reports": ending.reports})
        return dict(self._rows)

    def _add_prints(self, held: _Held, rows: list[dict[str, Any]]) -> None:
        """Gives each its hash, drops the texts that are stored, and derives from the others."""
        column = next(c for c in schema.table("ir").fields if c.name == "text")
        texts = masked(column, pa.array([row["text"].rstrip() for row in rows], pa.string()))
        derived: dict[str, list[dict[str, Any]]] = {"ops": [], "fingerprints": []}
        for row, text in zip(rows, texts.to_pylist(), strict=True):
            row["hash"], row["text"] = digest(text), None
            if row["hash"] in self._stored_texts:
                continue
            self._stored_texts.add(row["hash"])
            row["text"] = text
            try:
                found = derived_rows({"hash": row["hash"]}, row["dialect"], text)
                is_too_deep = any(op["depth"] > DEEPEST_NESTING for op in found.get("ops", ()))
            except RecursionError:
                is_too_deep = True
            if is_too_deep:
                raise SotlogError(
                    f"the IR at line {row['log_line']} of {row['log_file']} is nested deeper "
                    f"than the limit of {DEEPEST_NESTING} levels."
                )
            for name, more in found.items():
                derived[name] += more
        for name, found_rows in derived.items():
            if found_rows:
                held.add(name, typed_rows(found_rows, schema.table(name).stored_columns))

    def _write(self, held: _Held, imported: dict[str, Any] | None = None) -> None:
        if not held.tables:
            return
        held.name = held.name or layout.new_process_name(held.rank, held.pid or 0)
        folder = self._folder / layout.TABLES / layout.segment_name(held.name, held.segments)
        os.makedirs(folder)
        constants: dict[str, Any] = {"run_id": self._manifest.run_id, "run": self._manifest.run}
        constants |= {"rank": held.rank, "pid": held.pid, "process": held.name}
        events, last_seqs = 0, []
        times: list[int] = []
        for name, parts in held.tables.items():
            table, rows = schema.table(name), pa.concat_tables(parts, promote_options="default")
            self._rows[name] += len(rows)
            if table.kind:
                events += len(rows)
                last_seqs.append(rows["seq"][-1].as_py())
                times += filter(None, pc.min_max(rows["time"]).as_py().values())
            _write_table(table, rows, constants, folder / f"{name}.parquet")
        summary = {
            "tables": sorted(held.tables),
            "events": events,
            "last_seq": max(last_seqs, default=None),
            "first_time_ns": min(times, default=None),
            "last_time_ns": max(times, default=None),
            "deliberate": True,
            "start": imported or {},
            "end": {"status": "imported"},
        }
        (folder / layout.SUMMARY).write_text(json.dumps(summary) + "\n")
        held.tables, held.size, held.segments = {}, 0, held.segments + 1


def _write_table(
    table: schema.Table, rows: pa.Table, constants: dict[str, Any], path: Path
) -> None:
    arrays = {}
    for column in table.stored_columns:
        if column.name in rows.column_names:
            values = rows[column.name]
        else:
            values = pa.repeat(pa.scalar(constants.get(column.name), TYPES[column.type]), len(rows))
        if column.type == "time":
            values = pc.divide(values, 1000).cast(_TIME)
        arrays[column.name] = values.cast(pa.json_()) if column.type == "json" else values
    counters = _COUNTERS & arrays.keys()
    short = [name for name in arrays if name not in _LONG_TEXTS | counters]
    lists = [f"{c.name}.list.element" for c in table.stored_columns if c.type.endswith("[]")]
    pq.write_table(
        pa.table(arrays),
        path,
        compression="zstd",
        compression_level=1,
        use_dictionary=short + lists,
        column_encoding=dict.fromkeys(counters, "DELTA_BINARY_PACKED"),
        write_statistics=[*counters, "run_id", "rank"],
        store_schema=False,
    )
