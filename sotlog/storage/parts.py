"""The tables of one segment. A file is handed out only once it has proved whole."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb

from sotlog.core import layout, schema
from sotlog.storage.damage import Damage
from sotlog.storage.engine import connect, parquet_file
from sotlog.storage.summary import DERIVED_TABLES, Summary, checksum, read_summary

# The folder in a reader's scratch where it derives damaged tables again.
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

    def whole_file(self, table: str) -> Path | None:
        if table not in self.summary["tables"]:
            return None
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
        if table not in self.summary["tables"]:
            return None
        if (known := self._files.get(table, self.path(table))) != self.path(table):
            return (str(known), None) if known else None
        return self.address(table), self.summary["tables"][table].get("crc32")

    def _check_sizes(self) -> None:
        """That costs little, so even the list of runs knows of a file that is cut or gone."""
        folder = os.fspath(self.folder)
        for table, expected in self.summary["tables"].items():
            if table in DERIVED_TABLES:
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
        if table in DERIVED_TABLES and self.whole_file("ir"):
            self._files[table] = self._derived_again(table)
            outcome = f"Nothing is lost, and {self.how_to_mend}"
        else:
            outcome = "Its rows are left out."
        self._report(Damage(self.address(table), f"{problem}. {outcome}"))

    def _derived_again(self, table: str) -> Path:
        from sotlog.storage.derive import derive

        (self._scratch / DERIVED_FOLDER).mkdir(exist_ok=True)
        target = Path(tempfile.mkdtemp(dir=self._scratch / DERIVED_FOLDER))
        with connect(target) as connection:
            derive(connection, self.path("ir"), target, target)
        return target / f"{table}.parquet"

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
