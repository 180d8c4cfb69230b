"""Brings one run in a bucket up to date. It can be cut off anywhere, and run twice at once.

The order is: claim the folder, send the tables, then the summaries, then the manifest, and last
the record. So a copy of the folder that is made at any moment shows what it lacks.
"""

import hashlib
import zlib
from collections.abc import Callable
from typing import NamedTuple

from sotlog.core import layout
from sotlog.core.errors import SotlogError
from sotlog.storage.parts import Part
from sotlog.storage.runs import OpenRun
from sotlog.storage.s3 import index, objects
from sotlog.storage.s3.reading import version_of
from sotlog.storage.stored import StoredRun


class Refusal(Exception):
    """This run cannot be pushed, and others may be."""

    def __init__(self, outcome: str, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome


class File(NamedTuple):
    # From the run's folder.
    path: str
    size: int
    crc32: int
    # A table's, or else the content itself.
    source: tuple[Part, str] | bytes
    # The CRC-32 that the run's record has for it.
    pushed_crc32: int | None

    @staticmethod
    def of_text(path: str, text: str, pushed: str | None) -> "File":
        content = text.encode()
        pushed_crc32 = zlib.crc32(pushed.encode()) if pushed else None
        return File(path, len(content), zlib.crc32(content), content, pushed_crc32)

    def content(self) -> bytes:
        if isinstance(self.source, bytes):
            return self.source
        part, table = self.source
        content = part.path(table).read_bytes()
        if zlib.crc32(content) != self.crc32:
            raise SotlogError(f"{part.address(table)} has changed meanwhile.")
        return content


def refuse_damaged(run: OpenRun) -> None:
    if run.damage:
        raise Refusal("damaged", f"{run.damage[0].path} {run.damage[0].problem}")


class Transfer:
    """`each` runs a job on several files at once."""

    def __init__(
        self,
        run: OpenRun,
        target: StoredRun,
        each: Callable[[Callable[[File], bool], list[File]], list[bool]],
        *,
        check: bool,
    ) -> None:
        """Only reads, and finds what has to be sent."""
        self._run, self._each, self._check = run, each, check
        digest = hashlib.sha256(layout.manifest_text(target.manifest).encode()).hexdigest()
        self._claim = layout.MANIFEST_DRAFT + digest[:16]
        self._folder = target.folder
        self._taken = Refusal("id taken", f"another run with its id is at {self._folder}.")
        if not all(index.is_record_of(record, target.manifest) for record in target.records):
            raise self._taken
        self._pushed = index.read_contents(target)
        self._target = target._replace(records=self._pushed.records)
        self._sizes = objects.sizes_under(self._folder)
        self._own = {part.segment: part.summary for part in run.parts}
        self._refuse_what_would_be_lost()
        self._stages = self._files()
        files = [file for stage in self._stages for file in stage]
        are_there = each(self._is_there, files)
        self.missing = [file for file, there in zip(files, are_there, strict=True) if not there]
        for file in self.missing:
            if not isinstance(file.source, bytes):
                file.source[0].whole_file(file.source[1])
        refuse_damaged(run)

    @property
    def is_new(self) -> bool:
        return not self._target.records

    @property
    def _needs_record(self) -> bool:
        is_known = self._pushed.segments | self._own == self._pushed.segments
        return not is_known or len(self._target.records) != 1

    @property
    def is_needed(self) -> bool:
        return bool(self.missing) or self._needs_record

    def _refuse_what_would_be_lost(self) -> None:
        if self.is_new:
            has_manifest = layout.MANIFEST in self._sizes
            if has_manifest and index.manifest_in(self._folder) != self._target.manifest:
                raise self._taken
            if self._claim not in self._sizes:
                self._refuse_rivals(self._sizes)
        elif self._pushed.damaged:
            paths = (path.split("/") for path in self._sizes)
            segments = {names[1] for names in paths if names[0] == layout.TABLES and names[2:]}
            if set(filter(layout.is_segment, segments)) - self._own.keys():
                record = self._pushed.damaged[0]
                raise Refusal("damaged", f"{record} is damaged, and this copy lacks segments.")

    def _refuse_rivals(self, paths: dict[str, int]) -> None:
        """Each claims and then looks, so of two runs with one id at most one goes on."""
        if any(path.startswith(layout.MANIFEST_DRAFT) and path != self._claim for path in paths):
            if self._claim in paths:
                objects.delete(f"{self._folder}/{self._claim}")
            raise Refusal(
                self._taken.outcome,
                f"a push of another run with its id has begun at {self._folder}. "
                "If that was given up, delete the folder.",
            )

    def _files(self) -> list[list[File]]:
        tables, summaries = [], []
        for part in self._run.parts:
            folder, pushed = (
                f"{layout.TABLES}/{part.segment}",
                self._pushed.segments.get(part.segment),
            )
            for table, about in part.summary["tables"].items():
                known = pushed["tables"].get(table, {}).get("crc32") if pushed else None
                path = f"{folder}/{table}.parquet"
                tables.append(File(path, about["bytes"], about["crc32"], (part, table), known))
            texts = layout.signed(part.summary), layout.signed(pushed) if pushed else None
            summaries.append(File.of_text(f"{folder}/{layout.SUMMARY}", *texts))
        text = layout.manifest_text(self._target.manifest)
        manifest = File.of_text(layout.MANIFEST, text, None if self.is_new else text)
        return [tables, summaries, [manifest]]

    def _is_there(self, file: File) -> bool:
        if self._sizes.get(file.path) != file.size:
            return False
        if file.pushed_crc32 == file.crc32 and not self._check:
            return True
        # No record vouches for what a push that was cut off has left, so it is read back.
        return zlib.crc32(objects.read(f"{self._folder}/{file.path}") or b"") == file.crc32

    def carry_out(self, on_sent: Callable[[int], None]) -> None:
        def send(file: File) -> bool:
            url, content = f"{self._folder}/{file.path}", file.content()
            if file.pushed_crc32 not in (None, file.crc32) and not isinstance(file.source, bytes):
                _keep_versions(url, content, file.pushed_crc32)
            objects.write(url, content)
            on_sent(file.size)
            return True

        if self.is_new:
            objects.write(f"{self._folder}/{self._claim}", b"")
            self._refuse_rivals(objects.sizes_under(self._folder))
        missing = {file.path for file in self.missing}
        *stages, manifest = ([f for f in stage if f.path in missing] for stage in self._stages)
        for stage in stages:
            self._each(send, stage)
        self._confirm()
        self._each(send, manifest)
        if self._needs_record:
            # A segment that only the bucket has stays, so an older copy takes nothing away.
            index.commit(self._target, self._pushed.segments | self._own)

    def _confirm(self) -> None:
        """An `rm` may have been at work meanwhile, or a server may have lost writes."""
        sizes = objects.sizes_under(self._folder)
        lost = [f.path for stage in self._stages[:-1] for f in stage if f.path not in sizes]
        lost += [self._claim] * (self.is_new and self._claim not in sizes)
        if lost:
            raise SotlogError(f"{self._folder}/{lost[0]} has vanished meanwhile.")


def _keep_versions(url: str, content: bytes, pushed_crc32: int | None) -> None:
    """Readers of the old record and of the new one then both find the file that it lists."""
    if (old := objects.read(url)) and (crc32 := zlib.crc32(old)) == pushed_crc32:
        objects.write(version_of(url, crc32), old)
    objects.write(version_of(url, zlib.crc32(content)), content)
