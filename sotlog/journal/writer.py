"""Appends lines to one segment, so that each is in the kernel's hands when the call returns."""

import contextlib
import errno
import json
import mmap
import os
from collections.abc import Callable
from pathlib import Path

from sotlog.journal import filesystem
from sotlog.journal.format import TRAILER
from sotlog.journal.liveness import own_header

_FIRST_WINDOW = 64 << 10
_LARGEST_WINDOW = 2 << 20
# Linux 5.14+: fault a window's pages in with one call, which is cheaper than one by one.
_MADV_POPULATE_WRITE = 23


def no_room(line: bytes) -> int:
    """Stands in for `SegmentWriter.quick_append` while no window is mapped."""
    raise ValueError


class SegmentWriter:
    """One journal file, written through a moving mapped window or else with plain writes.

    `quick_append` may be called from any thread without a lock, since a write to a mapping is
    one step under the GIL. When it raises ValueError, take a lock and call `append`.
    """

    def __init__(self, path: Path) -> None:
        self.quick_append: Callable[[bytes], int] = no_room
        self.size = 0
        self._window: mmap.mmap | None = None
        self._mapping = filesystem.is_mappable(path.parent)
        self._torn = False
        # Locked before it gets its name, or a sealer could take it for a dead process's file.
        draft = path.with_name("." + path.name)
        self._file = draft.open("xb+", buffering=0)
        try:
            locked = filesystem.hold_lock(self._file.fileno())
            header = own_header(filesystem.is_local(path.parent), locked)
            self._write(json.dumps(header._asdict()).encode() + b"\n")
            if not locked:
                self._file.close()  # Windows cannot rename an open file.
            draft.rename(path)
            if not locked:
                self._file = path.open("rb+", buffering=0)
        except OSError:
            self._file.close()
            draft.unlink(missing_ok=True)
            raise

    def append(self, line: bytes) -> None:
        """Raises OSError if the line could not be stored."""
        while self._mapping:
            with contextlib.suppress(ValueError):
                self.quick_append(line)
                return
            self._move_window(len(line))
        self._write(line)

    def close(self) -> None:
        """Mark the segment as complete and give back the reserved space."""
        try:
            unused = self._release_window()
            self.size -= unused
            self._file.truncate(self.size)
            self._write(TRAILER)
        finally:
            self._file.close()

    def abandon(self) -> None:
        """Let go of the file without touching it, as a forked child must."""
        if self._window is not None:
            self._window.close()
        self._file.close()

    def _write(self, line: bytes) -> None:
        if self._torn:
            line = b"\n" + line
        self._file.seek(self.size)
        self._torn = True
        written = self._file.write(line)
        self.size += written
        if written < len(line):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        self._torn = False

    def _release_window(self) -> int:
        """Returns how many bytes at its end are only padding."""
        window, self._window, self.quick_append = self._window, None, no_room
        if window is None:
            return 0
        # Other threads may still hold the window's `write`. Filling it up makes theirs fail.
        while True:
            unused = len(window) - window.tell()
            with contextlib.suppress(ValueError):
                window.write(b"\n" * unused)
                break
        window.close()
        return unused

    def _move_window(self, needed: int) -> None:
        self._release_window()
        if not os.fstat(self._file.fileno()).st_nlink:
            raise FileNotFoundError(errno.ENOENT, "the journal was deleted")
        overlap = self.size % mmap.ALLOCATIONGRANULARITY
        start = self.size - overlap
        # Windows double and stay aligned, so that the kernel can back them with huge pages.
        unit = min(max(start, _FIRST_WINDOW), _LARGEST_WINDOW)
        length = -(-(overlap + needed) // unit) * unit
        try:
            os.posix_fallocate(self._file.fileno(), start, length)
            window = mmap.mmap(self._file.fileno(), length, offset=start)
        except OSError:
            self._mapping = False
            return
        with contextlib.suppress(OSError):
            window.madvise(mmap.MADV_HUGEPAGE)
        with contextlib.suppress(OSError):
            window.madvise(_MADV_POPULATE_WRITE)
        window.seek(overlap)
        self.size, self._window, self.quick_append = start + length, window, window.write
