"""The tables of one segment. A file is handed out only once it has proved whole."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb

from sotlog.core import layout, schema
from sotlog.core.schema import DERIVED_FROM, METRICS
from sotlog.storage.damage import Damage
from sotlog.storage.engine import connect, parquet_file
from sotlog.storage.summary import Summary, checksum, read_summary, vouch_for

# The folder in a reader's scratch for the tables that it derives for itself.
DERIVED_FOLDER = "derived"


class Part:
    how_to_mend = "`sotlog rebuild` mends it."

    def __init__(
        self,
        folder: Path,
        segment: str,
        scratch: Path,
        report: Callable[[Damage], None],
        summary: Summary | None = None,
    ) -> None:
        """With a `summary`, the files need not be in the folder yet."""
        self.folder, self.segment, self.live = folder, segment, False
        self.writer = layout.writer_of(segment)
        self._scratch, self._report = scratch, report
        self._files: dict[str, Path | None] = {}
        vouched = summary or read_summary(folder)
        self.is_vouched_for = vouched is not None
        self.summary = vouched or self._recounted()
        if vouched and not summary:
            self._check_sizes()

    @property
    def events(self) -> int:
        """Without those in files that have turned out to be damaged."""
        tables = self.summary["tables"].items()
        return sum(about["events"] for table, about in tables if self._files.get(table, True))

    def path(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"

    def address(self, table: str) -> str:
        """Where the file is stored."""
        return str(self.path(table))

    @property
    def lacks_metrics(self) -> bool:
        tables = self.summary["tables"]
        return "logs" in tables and METRICS not in tables and METRICS not in self._files

    def add_metrics(self) -> None:
        """They stay in the store if it can be written."""
        self._files[METRICS] = None
        if not (logs := self.whole_file("logs")):
            return
        with contextlib.suppress(OSError, duckdb.IOException):
            if read_summary(self.folder):
                self._files[METRICS] = self._derived(METRICS, logs, self.folder)
                self.summary = vouch_for(self.folder, [METRICS]) or self.summary
                return
        self._files[METRICS] = self._derived(METRICS, logs)

    def whole_file(self, table: str) -> Path | None:
        if table not in self.summary["tables"]:
            return self._files.get(table)
        if table not in self._files:
            self._files[table] = self.path(table)
            try:
                expected = self.summary["tables"][table]
                if self.is_vouched_for and checksum(self.path(table)) != expected["crc32"]:
                    self._lose(table, "is not as it was written")
            except OSError as error:
                self._lose(table, f"cannot be read: {error.strerror}")
        return self._files[table]

    def location(self, table: str) -> tuple[str, int | None] | None:
        """The file is not read, so only what is known to be damaged is left out."""
        about = self.summary["tables"].get(table)
        known = self._files.get(table, about and self.path(table))
        if about and known == self.path(table):
            return self.address(table), about.get("crc32")
        return (str(known), None) if known else None

    def _check_sizes(self) -> None:
        """That costs little, so even the list of runs knows of a file that is cut or gone."""
        folder = os.fspath(self.folder)
        for table, expected in self.summary["tables"].items():
            if table in DERIVED_FROM:
                continue
            try:
                size = os.stat(f"{folder}/{table}.parquet").st_size
            except OSError:
                size = None
            if size != expected["bytes"]:
                wrong = f"has {size} bytes instead of {expected['bytes']}"
                self._lose(table, "is missing" if size is None else wrong)

    def _lose(self, table: str, problem: str) -> None:
        self._files[table] = None
        if table in DERIVED_FROM and (source := self.whole_file(DERIVED_FROM[table])):
            self._files[table] = self._derived(table, source)
            outcome = f"Nothing is lost, and {self.how_to_mend}"
        else:
            outcome = "Its rows are left out."
        self._report(Damage(self.address(table), f"{problem}. {outcome}"))

    def _derived(self, table: str, source: Path, folder: Path | None = None) -> Path:
        """Without a folder, it is only for this reader."""
        from sotlog.storage.derive import derive_metrics, derive_ops

        (self._scratch / DERIVED_FOLDER).mkdir(exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=self._scratch / DERIVED_FOLDER))
        folder = folder or scratch
        with connect(scratch) as connection:
            if table == METRICS:
                derive_metrics(connection, source, folder)
            else:
                derive_ops(connection, source, folder, scratch)
        return folder / f"{table}.parquet"

    def _recounted(self) -> Summary:
        """What the files that can be read say of themselves."""
        problem = "is missing or damaged. The files beside it are read unchecked."
        self._report(Damage(self.folder / layout.SUMMARY, problem))
        summary: Summary = {"tables": {}, "deliberate": True, "start": None, "end": None}
        stamps: list[list[Any]] = []
        with connect(self._scratch) as connection:
            for table in map(schema.table, schema.table_names()):
                if not (path := self.path(table.name)).exists():
                    continue
                try:
                    rows = connection.sql(f"FROM {parquet_file(path)}")
                    rows.aggregate("max(hash(COLUMNS(*)))").fetchall()  # Reads all of it.
                    totals = "count(*), max(seq), epoch_ns(max(time)), count(log_file)"
                    counted = (
                        rows.aggregate(totals).fetchall() if table.kind else [(0, None, None, 0)]
                    )
                    ((events, *last, imported),) = counted
                except duckdb.Error:
                    self._report(Damage(path, "cannot be read. Its rows are left out."))
                    continue
                summary["tables"][table.name] = {"events": events}
                stamps.append(last)
                if key := {"process": "start", "process_end": "end"}.get(table.kind or ""):
                    names = [column.name for column in table.fields]
                    values = rows.order("seq").select(*names).fetchall()[-1]
                    summary[key] = dict(zip(names, values, strict=True))
                elif imported:
                    summary["end"] = {"status": "imported"}
        for index, key in enumerate(("last_seq", "last_time_ns")):
            summary[key] = max((s[index] for s in stamps if s[index] is not None), default=None)
        return summary
