"""One process's journal segments, kept going through threads, signals, forks and full disks."""

import errno
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from sotlog.core import layout
from sotlog.core.interruptions import Ignoring, pass_on
from sotlog.journal.filesystem import require_size_allowed
from sotlog.journal.writer import SegmentWriter, no_room
from sotlog.recording.helpers import start_sealer
from sotlog.recording.identity import Run
from sotlog.recording.losses import losses_of

SEGMENT_BYTES = 128 << 20
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.001, 1.0
_LOOK_FOR_DELETION_S = 1.0
# A lane that stays taken for this long may be held by something that waits for the caller.
_PATIENCE_S = 1.0
_SMALLEST_USEFUL_FILE = 1024
_DELETED = (errno.ENOENT, errno.ESTALE)


class _Lane:
    """A chain of segments with one writer at a time."""

    __slots__ = ("last_site", "lock", "look_at", "segment", "site_changes", "sites")

    def __init__(self) -> None:
        self.lock: Any = threading.RLock()
        self.segment: SegmentWriter | None = None
        # How much of the preamble the segment has, and as of which change.
        self.sites = 0
        self.last_site: bytes | None = None
        self.site_changes = 0
        self.look_at = 0.0


def _number_and_kind(line: bytes) -> tuple[int, bytes]:
    parts = line.split(b",", 7)
    return int(parts[0][1:]), parts[6]


class Output:
    """Try `quick_append` first. It raises ValueError when `append` has to do the work.

    Nearly every process has one lane. A signal handler or finalizer that logs in the middle of a
    write takes another, so its line is stored when it returns, and nobody waits for it in vain.
    """

    __slots__ = (
        *("_abandoned", "_first_segment", "_index", "_lanes", "_opening", "_pid", "_process"),
        *("_introduction", "_lost", "_owes_introduction", "_pause_s", "_retry_at", "_unseen"),
        *("_site_changes", "has_ending", "preamble", "quick_append", "run"),
    )

    def __init__(self, run: Run, process: str) -> None:
        self.run = run
        self.quick_append: Callable[[bytes], int] = no_room
        # The lines of the sites, which every segment needs.
        self.preamble: list[bytes] = []
        # Whether the process's end has been stored.
        self.has_ending = False
        self._process, self._pid, self._abandoned = process, os.getpid(), False
        self._lanes = [_Lane()]
        self._index = self._site_changes = 0
        self._first_segment: str | None = None
        # The `process` event. A run's status depends on it, so it is made up for if it was lost.
        self._introduction: bytes | None = None
        self._owes_introduction = False
        self._lost = self._unseen = 0
        self._retry_at = self._pause_s = 0.0

    def append(self, line: bytes) -> None:
        """Store the line or count it as lost."""
        if line.startswith(b"[null"):  # A site, which the next event takes from the preamble.
            self._site_changes += 1
            self.quick_append = no_room
        elif self._pid != os.getpid():  # A child that has not been told of the fork yet.
            losses_of(self.run.folder).add(not self._abandoned, not self._abandoned)
        else:
            while not self._store_in_free_lane(line):
                self._lanes.append(_Lane())

    def withdraw_window(self) -> None:
        """The next line goes through `append`."""
        self.quick_append = no_room

    def check(self) -> None:
        """Make the next line try the store, and look whether it is still there."""
        self._retry_at, self.quick_append = 0.0, no_room
        for lane in self._lanes:
            lane.look_at = 0.0

    def close(self) -> None:
        """A later line opens a new segment."""
        for lane in self._lanes:
            self._in_lane(lane, _PATIENCE_S, self._replace_segment, None)

    def abandon(self) -> None:
        self._abandoned, self.quick_append = True, no_room
        for lane in self._lanes:
            if lane.segment:
                lane.segment.abandon()

    def _store_in_free_lane(self, line: bytes) -> bool:
        for patience_s in (0.0, _PATIENCE_S):
            for lane in self._lanes:
                if self._in_lane(lane, patience_s, self._store, line):
                    return True
        return False

    @staticmethod
    def _in_lane(lane: _Lane, patience_s: float, action: Callable[..., None], item: Any) -> bool:
        if lane.lock._is_owned():
            return False
        # Other threads have been stopped for good by then, and from Python 3.15 waiting raises.
        if sys.is_finalizing():
            patience_s = 0.0
        # Inside the `try`, because a signal handler may raise as soon as `acquire` returns.
        try:
            if not lane.lock.acquire(True, patience_s):
                return False
            action(lane, item)
            return True
        finally:
            try:
                lane.lock.release()
            except RuntimeError as error:
                pass_on(error)

    def _store(self, lane: _Lane, line: bytes) -> None:
        if time.monotonic() < self._retry_at:
            self._count_as_lost(line)
            return
        try:
            try:
                self._write(lane, line)
            except OSError as error:
                pass_on(error)
                if error.errno not in _DELETED or lane.segment is None:
                    raise
                self._note_deletion(lane, line, error)
                self._write(lane, line)
        except OSError as error:
            pass_on(error)
            losses_of(self.run.folder).warn(self.run.store, error)
            if not self._store_in_reserve(lane, line):
                self._count_as_lost(line)
                self.quick_append = no_room
                self._retry_at = time.monotonic() + self._pause_s
                self._pause_s = min(max(2 * self._pause_s, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)
                return
        self._pause_s = 0.0
        if self._unseen:
            self._add_losses(0, -self._unseen)
        if line.endswith(b"}]\n") and _number_and_kind(line)[1] == b'"process_end"':
            self.has_ending = True

    def _write(self, lane: _Lane, line: bytes) -> None:
        segment = lane.segment
        if segment and not segment.is_open:
            segment = None
        if segment and (now := time.monotonic()) >= lane.look_at:
            segment.require_link()
            lane.look_at = now + _LOOK_FOR_DELETION_S
        if segment is None or segment.size >= SEGMENT_BYTES:
            self._remember_introduction(line)
            segment = self._open_segment(lane)
        if self._owes_introduction:
            self._introduce_again(segment)
        if lane.site_changes != self._site_changes:
            self._define_sites(lane, segment)
        segment.append(line)
        # No call lies between the test and the assignment, so nothing else can run there.
        if lane is self._lanes[0] and lane.site_changes == self._site_changes and not _forks:
            self.quick_append = segment.quick_append

    def _define_sites(self, lane: _Lane, segment: SegmentWriter) -> None:
        changes, sites = self._site_changes, lane.sites
        if self.preamble[sites - 1 : sites] != [lane.last_site]:  # It has been cleared.
            sites = 0
        if new := self.preamble[sites:]:
            segment.append(b"".join(new))
            lane.sites, lane.last_site = sites + len(new), new[-1]
        lane.site_changes = changes

    def _open_segment(self, lane: _Lane) -> SegmentWriter:
        folder, previous = self.run.folder, lane.segment
        is_full = previous and previous.is_open
        if previous and not is_full:  # A new descriptor could get the number that it has lost.
            self._replace_segment(lane, None)
        require_size_allowed(_SMALLEST_USEFUL_FILE)
        layout.create_run(folder, self.run.manifest)
        index, self._index = self._index, self._index + 1
        name = layout.segment_name(self._process, index)
        try:
            path = layout.journal_path(folder, name)
            segment = SegmentWriter(path, may_map=lane is self._lanes[0])
        except OSError:
            if self._index == index + 1:
                self._index = index
            raise
        self._first_segment = self._first_segment or name
        # The new one is locked before the old one is let go, so the run never looks dead.
        self._replace_segment(lane, segment)
        if is_full:
            start_sealer(folder, wait=False)
        return segment

    def _replace_segment(self, lane: _Lane, segment: SegmentWriter | None) -> None:
        previous, self.quick_append = lane.segment, no_room
        lane.segment, lane.sites, lane.site_changes = segment, 0, -1
        if previous:
            # Without its trailer a segment reads like that of a killed process.
            with Ignoring(OSError):
                previous.close()

    def _store_in_reserve(self, lane: _Lane, line: bytes) -> bool:
        """The process's end gives the run its status, and by its number the count of the lost."""
        with Ignoring(OSError):
            if lane.segment and _number_and_kind(line)[1] == b'"process_end"':
                return lane.segment.write_in_reserve(line)
        return False

    def _remember_introduction(self, line: bytes) -> bool:
        is_introduction = _number_and_kind(line)[1] == b'"process"'
        if is_introduction:
            self._introduction = line
        return is_introduction

    def _introduce_again(self, segment: SegmentWriter) -> None:
        # Cleared first, since it must not be stored twice.
        self._owes_introduction = False
        try:
            segment.append(self._introduction or b"")
        except OSError:
            self._owes_introduction = True
            raise
        self._add_losses(-1, -min(self._unseen, 1))

    def _note_deletion(self, lane: _Lane, line: bytes, error: OSError) -> None:
        folder, first = self.run.folder, self._first_segment
        losses_of(folder).warn(self.run.store, error)
        self._replace_segment(lane, None)
        parts = (layout.JOURNAL, layout.TABLES)
        if first and not any(first in layout.list_segments(folder, part) for part in parts):
            self._first_segment = None
            self._owes_introduction = self._introduction is not None
            numbered = _number_and_kind(line)[0]
            self._add_losses(numbered - self._lost, numbered - self._unseen)

    def _count_as_lost(self, line: bytes) -> None:
        self._owes_introduction |= self._remember_introduction(line)
        self._add_losses(1, 1)

    def _add_losses(self, lost: int, unseen: int) -> None:
        self._lost += lost
        self._unseen += unseen
        losses_of(self.run.folder).add(lost, unseen)


# The threads that are forking.
_forks: set[int] = set()


def prepare_fork(run: Run) -> None:
    """Until the fork, no window is handed out: a child runs finalizers before any hook."""
    losses_of(run.folder)
    _forks.add(threading.get_ident())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        after_in_parent=lambda: _forks.discard(threading.get_ident()), after_in_child=_forks.clear
    )
