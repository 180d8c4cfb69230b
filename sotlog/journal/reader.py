"""Reads a segment that may be live, cut short or damaged."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

# Small enough that the allocator reuses its memory.
_CHUNK = 64 << 10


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
