"""Appends lines to one segment, so that each is in the kernel's hands when the call returns."""

import errno
import json
import mmap
import os
from collections.abc import Callable
from pathlib import Path

from sotlog.core.interruptions import Ignoring, pass_on
from sotlog.journal import filesystem
from sotlog.journal.format import TRAILER
from sotlog.journal.liveness import own_header

_FIRST_WINDOW = 64 << 10
_LARGEST_WINDOW = 2 << 20
# Empty lines after the header, which have room for one short record when the disk has none.
_RESERVE = b"\n" * 256
# Linux 5.14+: fault a window's pages in with one call, which is cheaper than one by one.
_MADV_POPULATE_WRITE = 23


def no_room(line: bytes) -> int:
    """Stands in for `SegmentWriter.quick_append` while no window is mapped."""
    raise ValueError


class SegmentWriter:
    """One journal file, written through a moving mapped window or else with plain writes.

    `quick_append` may be called from any thread without a lock, since a write to a mapping is
    one step under the GIL. When it raises ValueError, take a lock and call `append`.

    A signal handler may raise after any call in here, so each leaves a state to go on from.
    """

    def __init__(self, path: Path, *, may_map: bool) -> None:
        self.quick_append: Callable[[bytes], int] = no_room
        self.size = 0
        self._window: mmap.mmap | None = None
        self._mapping = may_map and filesystem.is_mappable(path.parent)
        # Whether the file may hold something past `size`.
        self._ragged = False
        # Locked before it gets its name, or a sealer could take it for a dead process's file.
        draft = path.with_name("." + path.name)
        draft.unlink(missing_ok=True)
        self._file = filesystem.PrivateFile(draft, create=True)
        try:
            locked = filesystem.hold_lock(self._file.fileno())
            header = own_header(filesystem.is_local(path.parent), locked)
            first_line = json.dumps(header._asdict()).encode() + b"\n"
            self._write(first_line + _RESERVE)
            self._reserve_at: int | None = len(first_line)
            if not locked:
                self._file.close()  # Windows cannot rename an open file.
            draft.replace(path)
            if not locked:
                self._file = filesystem.PrivateFile(path, create=False)
        except BaseException:
            self._file.close()
            draft.unlink(missing_ok=True)
            raise

    @property
    def is_open(self) -> bool:
        """False also if the program has closed its descriptor."""
        return self._file.is_open

    def append(self, line: bytes) -> None:
        """Raises OSError if the line could not be stored. No part of it is then left."""
        while self._mapping:
            with Ignoring(ValueError):
                self.quick_append(line)
                return
            self._move_window(len(line))
        self._write(line)

    def write_in_reserve(self, line: bytes) -> bool:
        """Store one short line in space that the file has already."""
        offset, self._reserve_at = self._reserve_at, None
        if offset is None or len(line) > len(_RESERVE):
            return False
        self._file.write_at(offset, line)
        return True

    def require_link(self) -> None:
        """Writing to a deleted file raises nothing, so this does."""
        if not os.fstat(self._file.fileno()).st_nlink:
            raise FileNotFoundError(errno.ENOENT, "the journal was deleted")

    def close(self) -> None:
        """Mark the segment as complete and give back the reserved space."""
        try:
            unused = self._release_window()
            self.size, self._ragged = self.size - unused, True
            self._write(TRAILER)
        finally:
            self._file.close()

    def abandon(self) -> None:
        """Let go of the file without touching it, as a forked child must."""
        if self._window is not None:
            self._file.unmap(self._window)
        self._file.close()

    def _write(self, line: bytes) -> None:
        self._cut_back()
        self._ragged = True
        try:
            self._file.write_at(self.size, line)
        except OSError:
            self._cut_back()
            raise
        self.size, self._ragged = self.size + len(line), False

    def _cut_back(self) -> None:
        if self._ragged:
            os.ftruncate(self._file.fileno(), self.size)
            self._ragged = False

    def _release_window(self) -> int:
        """Returns how many bytes at its end are only padding."""
        window = self._window
        if window is None:
            return 0
        # Other threads may still hold the window's `write`. Filling it up makes theirs fail.
        while True:
            unused = len(window) - window.tell()
            with Ignoring(ValueError):
                window.write(b"\n" * unused)
                break
        self._window, self.quick_append = None, no_room
        self._file.unmap(window)
        return unused

    def _move_window(self, needed: int) -> None:
        self._release_window()
        self.require_link()
        overlap = self.size % mmap.ALLOCATIONGRANULARITY
        start = self.size - overlap
        # Windows double and stay aligned, so that the kernel can back them with huge pages.
        unit = min(max(start, _FIRST_WINDOW), _LARGEST_WINDOW)
        length = -(-(overlap + needed) // unit) * unit
        try:
            window = self._file.map(start, length)
        except OSError as error:
            pass_on(error)
            self._mapping, self._ragged = False, True
            return
        for advice in (getattr(mmap, "MADV_HUGEPAGE", mmap.MADV_NORMAL), _MADV_POPULATE_WRITE):
            with Ignoring(OSError):
                window.madvise(advice)
        window.seek(overlap)
        self.size, self._window, self.quick_append = start + length, window, window.write
