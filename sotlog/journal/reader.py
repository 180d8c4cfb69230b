"""Reads a segment that may be live, cut short or damaged."""

import json
import os
import platform
from pathlib import Path

from sotlog.journal import filesystem
from sotlog.journal.format import TRAILER, Header

# Small enough that the allocator reuses its memory.
_CHUNK = 64 << 10
_LONGEST_HEADER = 4096


def is_live(path: Path, pid: int) -> bool:
    """Whether the segment's writer may still append. In doubt it may, so nothing is lost."""
    with path.open("rb") as file:
        try:
            header = Header(**json.loads(file.readline(_LONGEST_HEADER)))
        except (ValueError, TypeError):
            header = Header(host="", local=True, locked=True)
        same_host = header.host == platform.node()
        # Written to a local disk and read from one: a container of this kernel, or a copy.
        lock_is_visible = same_host or (header.local and filesystem.is_local(path))
        if header.locked and lock_is_visible:
            locked = filesystem.is_locked(file.fileno())
            if locked is not None:
                return locked
        file.seek(max(0, os.fstat(file.fileno()).st_size - len(TRAILER)))
        if file.read() == TRAILER:
            return False
    return not same_host or _may_be_running(pid)


def _may_be_running(pid: int) -> bool:
    if os.name != "posix":
        return True
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def snapshot(path: Path, logs: Path, others: Path) -> int:
    """Copy the segment as it is now, log lines apart, and return a bound on line length.

    Zero bytes, whether reserved space or damage, become line ends. That way they spoil only
    the records that they touch.
    """
    longest = 0
    with path.open("rb") as source, logs.open("wb") as log_file, others.open("wb") as other_file:
        size = os.fstat(source.fileno()).st_size
        while source.tell() < size and (chunk := source.read(_CHUNK) + source.readline()):
            chunk = chunk.replace(b"\0", b"\n") + b"\n"
            longest = max(longest, len(chunk))
            if b"}]\n" not in chunk:
                log_file.write(chunk)
                continue
            for line in filter(None, chunk.split(b"\n")):
                (other_file if line.endswith(b"}]") else log_file).write(line + b"\n")
    return longest
