"""A run on a disk as readers see it: every event once, whether it is sealed, orphaned or live."""

import contextlib
import tempfile
from collections.abc import Callable
from pathlib import Path

import duckdb

from sotlog.core import layout
from sotlog.core.errors import SotlogError
from sotlog.journal.liveness import is_live
from sotlog.storage.damage import Damage
from sotlog.storage.listing import visit_segments
from sotlog.storage.parts import Part
from sotlog.storage.runs import OpenRun
from sotlog.storage.stored import StoredRun


class LocalRun(OpenRun):
    """Seals what it can. The rest is converted in `scratch`, so a store may be read-only."""

    def __init__(self, stored: StoredRun, scratch: Path, report: Callable[[Damage], None]) -> None:
        super().__init__(stored, scratch, report)
        self._folder = Path(stored.folder)
        found: list[Part] = []

        def visit(segment: str, has_journal: bool) -> bool:
            if part := self._open(segment, has_journal=has_journal):
                found.append(part)
            return bool(part and part.live)

        visit_segments(self._folder, visit)
        self.parts = sorted(found, key=lambda part: part.segment)

    def _open(self, segment: str, *, has_journal: bool) -> Part | None:
        journal = layout.journal_path(self._folder, segment)
        sealed = self._folder / layout.TABLES / segment
        if has_journal:
            try:
                if staged := self._seal_or_stage(segment, journal):
                    return staged
            except (OSError, ValueError, duckdb.Error) as error:
                if journal.exists() and not sealed.exists():  # Otherwise it was sealed just now.
                    self.note(Damage(journal, f"cannot be read: {error}"))
                if not sealed.exists():
                    return None
        return Part(sealed, segment, self.scratch, self.note)

    def _seal_or_stage(self, segment: str, journal: Path) -> Part | None:
        # An ordinary run is sealed already, and its readers need none of this.
        from sotlog.storage.convert import convert

        writer = layout.writer_of(segment)
        live = is_live(journal, writer.pid)
        # An empty draft, which sealing clears away. It spares later readers a vain attempt.
        failed = journal.with_name(f".{segment}.draft-damaged")
        has_failed = failed.exists()
        if not live and not has_failed and self._seal(segment, failed):
            return None
        staged = Path(tempfile.mkdtemp(dir=self.scratch))
        if convert(journal, writer, self.stored.manifest, staged, live=live):
            self.note(Damage(journal, "has lines that are cut or zeroed. The others are read."))
        elif has_failed and not live and self._seal(segment, failed):  # The rest has arrived.
            return None
        part = Part(staged, segment, self.scratch, self.note)
        part.live = live
        return part

    def _seal(self, segment: str, failed: Path) -> bool:
        from sotlog.storage.seal import seal_segment

        with contextlib.suppress(OSError, SotlogError, duckdb.IOException):
            if seal_segment(self._folder, segment):
                return True
            failed.mkdir()
        return False
