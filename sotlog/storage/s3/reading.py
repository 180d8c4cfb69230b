"""A pushed run as readers see it. A file is fetched into their scratch when they first need it."""

import contextlib
import os
import shutil
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sotlog.core import layout
from sotlog.storage.damage import Damage
from sotlog.storage.parts import Part
from sotlog.storage.runs import OpenRun
from sotlog.storage.s3 import index, objects
from sotlog.storage.stored import StoredRun
from sotlog.storage.summary import Summary

HOW_TO_MEND = "`sotlog push --check` mends it."


def version_of(url: str, crc32: int) -> str:
    """Where a push keeps the old and the new content of a file that it replaces."""
    folder, _, name = url.rpartition("/")
    return f"{folder}/.{name.removesuffix('.parquet')}-{crc32:08x}"


class PushedPart(Part):
    how_to_mend = HOW_TO_MEND

    def __init__(self, run: "PushedRun", segment: str, summary: Summary, folder: Path) -> None:
        super().__init__(folder, segment, run.scratch, run.note, summary)
        self._run, self.url = run, f"{run.stored.folder}/{layout.TABLES}/{segment}"
        self._fetched: set[str] = set()
        # Where those were found that another version has replaced.
        self._replaced: dict[str, str] = {}
        self._fetching = threading.Lock()

    def address(self, table: str) -> str:
        return self._replaced.get(table) or f"{self.url}/{table}.parquet"

    def lacks_locally(self, table: str) -> bool:
        return table in self.summary["tables"] and table not in self._fetched

    def whole_file(self, table: str) -> Path | None:
        self.fetch(table)
        return super().whole_file(table)

    def fetch(self, table: str) -> None:
        """Whatever is there. `whole_file` judges it like any other file."""
        with self._fetching:
            if not self.lacks_locally(table):
                return
            url, expected = self.address(table), self.summary["tables"][table]["crc32"]
            content = objects.read(url)
            is_other = content is None or zlib.crc32(content) != expected
            if is_other and (kept := objects.read(version := version_of(url, expected))):
                content, self._replaced[table] = kept, version
            if content is None:
                index.current_records(self._run.stored)  # A run that `rm` takes is not damaged.
            else:
                self.folder.mkdir(parents=True, exist_ok=True)
                self.path(table).write_bytes(content)
            self._fetched.add(table)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._fetched.clear()
        self._replaced.clear()


class PushedRun(OpenRun):
    def __init__(self, stored: StoredRun, scratch: Path, report: Callable[[Damage], None]) -> None:
        super().__init__(stored, scratch, report)
        self._contents = index.read_contents(stored)
        for record in self._contents.damaged:
            self.note(Damage(record, f"is damaged. Its rows are left out. {HOW_TO_MEND}"))
        folder = scratch / f"pushed-{os.urandom(8).hex()}"
        self._parts = [
            PushedPart(self, segment, summary, folder / segment)
            for segment, summary in sorted(self._contents.segments.items())
        ]
        self.parts = self._parts
        # A table is fetched for all of these at once, since each will be asked for it in turn.
        self.company: Sequence[PushedRun] = [self]

    def files(self, table: str) -> list[Path]:
        if any(part.lacks_locally(table) for part in self._parts):
            parts = (part for run in self.company for part in run._parts)
            wanted = [part for part in parts if part.lacks_locally(table)]
            objects.in_parallel(lambda part: part.fetch(table), wanted)
        return super().files(table)

    def check(self) -> None:
        """Also the files that only a copy of the folder needs."""
        objects.in_parallel(lambda file: file[0].fetch(file[1]), self._every_file())
        super().check()
        for part in self._parts:  # A whole store would not fit into the scratch.
            part.discard()
        urls = [f"{part.url}/{layout.SUMMARY}" for part in self._parts]
        urls.append(f"{self.stored.folder}/{layout.MANIFEST}")
        for url, content in zip(urls, objects.in_parallel(objects.read, urls), strict=True):
            if not layout.verified(content or b""):
                self.note(Damage(url, f"is missing or damaged. Nothing is lost, and {HOW_TO_MEND}"))

    def _every_file(self) -> Iterator[tuple[PushedPart, str]]:
        return ((part, table) for part in self._parts for table in part.summary["tables"])


def open_together(runs: Sequence[StoredRun], open_run: Callable[[StoredRun], OpenRun]) -> None:
    def opened(run: StoredRun) -> OpenRun | None:
        with contextlib.suppress(layout.NewerFormatError):  # The caller meets it again.
            return open_run(run)
        return None

    company = [run for run in objects.in_parallel(opened, runs) if isinstance(run, PushedRun)]
    for run in company:
        run.company = company
