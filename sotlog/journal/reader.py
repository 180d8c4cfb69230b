"""Reads a segment that may be live, cut short or damaged."""

import contextlib
import json
import os
import platform
from pathlib import Path
from typing import NamedTuple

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


class Snapshot(NamedTuple):
    # All the lines, as they were at one moment.
    lines: Path
    # Those that are not log lines, which are usually few.
    events: Path
    longest_line: int


def snapshot(path: Path, scratch: Path, *, copying: bool) -> Snapshot:
    """A live segment needs `copying`. So does one with zeroed bytes, which become line ends in
    the copy and so spoil only the records that they touch.
    """
    copy, events = scratch / "lines", scratch / "events"
    longest, has_hole = 0, False
    with contextlib.ExitStack() as stack:
        source, event_file = (
            stack.enter_context(path.open("rb")),
            stack.enter_context(events.open("wb")),
        )
        copy_file = stack.enter_context(copy.open("wb")) if copying else None
        size = os.fstat(source.fileno()).st_size
        while source.tell() < size and (chunk := source.read(_CHUNK) + source.readline()):
            longest = max(longest, len(chunk))
            has_hole = has_hole or 0 <= chunk.find(b"\0") < chunk.rfind(b"]")
            chunk = chunk.replace(b"\0", b"\n") + b"\n"
            if copy_file:
                copy_file.write(chunk)
            if b"}]\n" in chunk:
                event_file.writelines(
                    line + b"\n" for line in chunk.split(b"\n") if line.endswith(b"}]")
                )
    if has_hole and not copying:
        return snapshot(path, scratch, copying=True)
    return Snapshot(copy if copying else path, events, longest)
