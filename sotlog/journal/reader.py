"""Reads a segment that may be live, cut short or damaged."""

import contextlib
import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sotlog.journal.format import TRAILER
from sotlog.journal.liveness import read_header

# Small enough that the allocator reuses its memory.
_CHUNK = 64 << 10
# A copy into memory may leave its first bytes for last.
_MOST_UNWRITTEN = 256


class Snapshot(NamedTuple):
    # All the lines, as they were at one moment.
    lines: Path
    # Those that are not log lines, which are usually few.
    events: Path
    longest_line: int
    # How many lines should be records. A stretch of zeros counts as one that is not.
    records: int


def _written_size(file: BinaryIO, size: int) -> int:
    """Without the reserved space. Found first, so that a live writer is past all before it."""
    while size:
        start = file.seek(max(size - _CHUNK, 0))
        if written := len(file.read(size - start).rstrip(b"\0")):
            return start + written
        size = start
    return 0


def _chunks(file: BinaryIO, size: int, *, may_be_writing: bool) -> Iterator[bytes]:
    """Whole lines, without a last one whose call has not returned."""
    file.seek(0)
    while (rest := size - file.tell()) > 0 and (chunk := file.read(min(rest, _CHUNK))):
        chunk += file.readline(rest - len(chunk))
        if may_be_writing and len(chunk) == rest:
            last = chunk[chunk.rfind(b"\n", 0, -1) + 1 :]
            zeros = last.count(0)
            if zeros <= _MOST_UNWRITTEN and (zeros or not last.endswith(b"\n")):
                chunk = chunk.removesuffix(last)
        yield chunk


def _line_count(chunk: bytes) -> int:
    if chunk.startswith(b"\n") or b"\n\n" in chunk:
        return sum(map(bool, chunk.split(b"\n")))
    return chunk.count(b"\n")


def snapshot(path: Path, scratch: Path, *, live: bool, copying: bool = False) -> Snapshot:
    """Zeroed bytes become line ends in a copy, and so spoil only the records that they touch."""
    copy, events = scratch / "lines", scratch / "events"
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(path.open("rb", _CHUNK))
        header, size = read_header(source), os.fstat(source.fileno()).st_size
        # Only a local journal is mapped. Elsewhere, zeros stand for what has not arrived.
        written = size if header and not header.local else _written_size(source, size)
        source.seek(max(size - len(TRAILER), 0))
        is_closed = not live and source.read() == TRAILER
        # A kill can end a plain write between two pages.
        may_be_writing = not is_closed and (live or written < size or not size % mmap.PAGESIZE)
        copying = copying or not is_closed
        event_file = stack.enter_context(events.open("wb"))
        copy_file = stack.enter_context(copy.open("wb")) if copying else None
        longest, records = 0, 0 if header else 1
        for chunk in _chunks(source, written, may_be_writing=may_be_writing):
            longest = max(longest, len(chunk))
            if 0 in chunk:
                if not copying:
                    break
                records += 1
                chunk = chunk.replace(b"\0", b"\n")
            chunk += b"" if chunk.endswith(b"\n") else b"\n"
            records += _line_count(chunk) - chunk.endswith(TRAILER)
            if copy_file:
                copy_file.write(chunk)
            if b"}]\n" in chunk:
                event_file.writelines(
                    line + b"\n" for line in chunk.split(b"\n") if line.endswith(b"}]")
                )
        else:
            return Snapshot(copy if copying else path, events, longest, records - bool(written))
    return snapshot(path, scratch, live=live, copying=True)
