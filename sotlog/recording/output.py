"""One process's chain of journal segments, kept going through threads, signals and full disks."""

import collections
import contextlib
import threading
import time
from collections.abc import Callable

from sotlog.core import layout
from sotlog.core.errors import notify_once
from sotlog.journal.writer import SegmentWriter, no_room
from sotlog.recording.helpers import start_sealer
from sotlog.recording.identity import Run

SEGMENT_BYTES = 128 << 20
_RETRY_AFTER_S = 1.0


class Output:
    """Try `quick_append` first. It raises ValueError when `append` has to do the work."""

    __slots__ = (
        *("_busy", "_index", "_lock", "_process", "_retry_at", "_segment", "_waiting"),
        *("lost", "preamble", "quick_append", "run"),
    )

    def __init__(self, run: Run, process: str) -> None:
        self.run = run
        self.quick_append: Callable[[bytes], int] = no_room
        # Lines that every segment starts with.
        self.preamble: list[bytes] = []
        self.lost = 0
        self._process = process
        self._index = 0
        self._segment: SegmentWriter | None = None
        self._lock = threading.RLock()
        self._busy = False
        self._waiting: collections.deque[bytes] = collections.deque()
        self._retry_at = 0.0

    def append(self, line: bytes) -> None:
        """Store the line or count it as lost."""
        with self._lock:
            self._waiting.append(line)
            # A signal handler or finalizer may log while this very thread is in here.
            while self._waiting and not self._busy:
                self._busy = True
                try:
                    self._store(self._waiting.popleft())
                finally:
                    self._busy = False

    def close(self) -> None:
        """A later line opens a new segment."""
        with self._lock:
            self._replace_segment(None)

    def abandon(self) -> None:
        if self._segment:
            self._segment.abandon()

    def _store(self, line: bytes) -> None:
        if time.monotonic() < self._retry_at:
            self._count_as_lost(line)
            return
        try:
            segment = self._segment
            if segment is None or segment.size >= SEGMENT_BYTES:
                segment = self._open_segment()
            segment.append(line)
            self.quick_append = segment.quick_append
        except OSError as error:
            self._count_as_lost(line)
            self._retry_at = time.monotonic() + _RETRY_AFTER_S
            self.quick_append = no_room
            if isinstance(error, FileNotFoundError):
                self._replace_segment(None)
            notify_once(
                f"cannot write to {self.run.store}: {error.strerror}. "
                "The program goes on, and the events that are lost are counted.",
                topic="write",
            )

    def _count_as_lost(self, line: bytes) -> None:
        self.lost += not line.startswith(b"[null")  # A site is not an event.

    def _open_segment(self) -> SegmentWriter:
        folder, previous = self.run.folder, self._segment
        layout.create_run(folder, self.run.manifest)
        name = layout.segment_name(self._process, self._index)
        segment = SegmentWriter(layout.journal_path(folder, name))
        self._index += 1
        # The new one is locked before the old one is let go, so the run never looks dead.
        self._replace_segment(segment)
        segment.append(b"".join(self.preamble))
        if previous:
            start_sealer(folder, wait=False)
        return segment

    def _replace_segment(self, segment: SegmentWriter | None) -> None:
        previous, self._segment, self.quick_append = self._segment, segment, no_room
        if previous:
            # Without its trailer a segment reads like that of a killed process.
            with contextlib.suppress(OSError):
                previous.close()

    def retry_now(self) -> None:
        self._retry_at = 0.0
