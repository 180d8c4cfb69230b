"""Gathers each process's rows, and writes them as sealed segments."""

import collections
import os
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sotlog.core import layout, schema
from sotlog.core.layout import Manifest
from sotlog.importing.scanning.rows import Batch, LogColumns
from sotlog.importing.writer.columns import TYPES, Arrays, of_logs, of_rows
from sotlog.importing.writer.link import Ending, Packed
from sotlog.importing.writer.prints import Prints
from sotlog.importing.writer.secrets import mask
from sotlog.storage.summary import describe_tables, write_summary

# Making columns has a fixed cost for each table, so small batches wait for more.
_CONVERTED_BYTES = 512 << 10
_SEGMENT_BYTES = 12 << 20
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
    waiting: list[bytes] = field(default_factory=list)
    waiting_size: int = 0
    tables: dict[str, list[pa.Table]] = field(default_factory=dict)
    tables_size: int = 0

    @property
    def size(self) -> int:
        return self.waiting_size + self.tables_size

    def add(self, table: str, arrays: Arrays) -> None:
        rows = pa.table(arrays)
        self.tables.setdefault(table, []).append(rows)
        self.tables_size += rows.get_total_buffer_size()

    def take_waiting(self) -> tuple[LogColumns, dict[str, list[dict[str, Any]]]]:
        logs = LogColumns.empty()
        events: dict[str, list[dict[str, Any]]] = collections.defaultdict(list)
        for data in self.waiting:
            batch: Batch = pickle.loads(data)
            for values, more in zip(logs, batch.logs, strict=True):
                values.extend(more)  # type: ignore[attr-defined]
            for kind, rows in batch.events.items():
                events[schema.kinds()[kind].name] += rows
        self.waiting, self.waiting_size = [], 0
        return logs, events


class Segments:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder, self._manifest = folder, manifest
        self._held: dict[int, _Held] = collections.defaultdict(_Held)
        self._prints = Prints()
        self._rows: collections.Counter[str] = collections.Counter()

    def add(self, batches: list[Packed]) -> None:
        for batch in batches:
            held = self._held[batch.number]
            if held.name is None:
                held.rank, held.pid = batch.rank, batch.pid
            held.waiting.append(batch.data)
            held.waiting_size += len(batch.data)
            if held.waiting_size > _CONVERTED_BYTES:
                self._convert(held)
            if held.size > _SEGMENT_BYTES:
                self._write(held)
        while sum(held.size for held in self._held.values()) > _HELD_BYTES:
            self._write(max(self._held.values(), key=lambda held: held.size))

    def finish(self, ending: Ending, check: Callable[[], None]) -> dict[str, int]:
        """`check` raises if the import has been given up meanwhile."""
        *others, last = self._held.values()
        for held in others:
            check()
            self._write(held)
        last.add("imports", of_rows("imports", ending.account))
        self._write(last, {"command": ending.command, "reports": ending.reports})
        check()
        return dict(self._rows)

    def _convert(self, held: _Held) -> None:
        logs, events = held.take_waiting()
        tables = {table: of_rows(table, rows) for table, rows in events.items()}
        if logs.seq:
            own, shared, positions = of_logs(logs)
            mask([*tables.items(), ("logs", own), ("logs", shared)])
            tables["logs"] = own | {name: values.take(positions) for name, values in shared.items()}
        else:
            mask(list(tables.items()))
        if "ir" in tables:
            tables |= self._prints.derive(events["ir"], tables["ir"])
        for table, arrays in tables.items():
            held.add(table, arrays)

    def _write(self, held: _Held, imported: dict[str, Any] | None = None) -> None:
        self._convert(held)
        if not held.tables:
            return
        held.name = held.name or layout.new_process_name(held.rank, held.pid or 0)
        folder = self._folder / layout.TABLES / layout.segment_name(held.name, held.segments)
        os.makedirs(folder)
        constants: dict[str, Any] = {"run_id": self._manifest.run_id, "run": self._manifest.run}
        constants |= {"rank": held.rank, "pid": held.pid, "process": held.name}
        events, last_seqs = dict.fromkeys(held.tables, 0), []
        times: list[int] = []
        for name, parts in held.tables.items():
            table, rows = schema.table(name), pa.concat_tables(parts, promote_options="default")
            self._rows[name] += len(rows)
            if table.kind:
                events[name] = len(rows)
                last_seqs.append(pc.max(rows["seq"]).as_py())
                times += filter(None, pc.min_max(rows["time"]).as_py().values())
            _write_table(table, rows, constants, folder / f"{name}.parquet")
        summary = {
            "tables": describe_tables(folder, events),
            "manifest": self._manifest,
            "last_seq": max(last_seqs, default=None),
            "first_time_ns": min(times, default=None),
            "last_time_ns": max(times, default=None),
            "deliberate": True,
            "start": imported or {},
            "end": {"status": "imported"},
        }
        write_summary(folder, summary)
        held.tables, held.tables_size, held.segments = {}, 0, held.segments + 1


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
