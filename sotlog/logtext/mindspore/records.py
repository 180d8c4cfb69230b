"""Splits MindSpore's log into records."""

import datetime
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

LEVEL = r"(?:INFO|DEBUG|WARNING|ERROR|CRITICAL|EXCEPTION|V\d{1,9})"
# The C++ header, and the Python one, which has a colon after the pid and names no function.
# Its groups: who wrote it, the clock, and the place in MindSpore's source.
HEADER = (
    rf"\[({LEVEL}\] \w++\(\d{{1,10}}+[,:][^)\n]*+(?:\)(?!:)[^)\n]*+)*+)\):"
    r"(\d{4}-[\d-]{6}[\d:]{8}\.\d{1,3}+\.\d{0,6}+) "
    r"\[([^\]\n]*:\d{1,9}+\](?: [^\s\[\]]++\](?![^ \n]))?+) ?"
)
_WRITER = re.compile(r"\W+")
_HEADER = re.compile(f"^{HEADER}", re.MULTILINE)


class Source(NamedTuple):
    """What all the records that a process logs at one line have in common."""

    # In capitals, or `V1` for a VLOG record of level 1.
    level: str
    module: str
    file: str
    line: int
    # None for a record from Python.
    function: str | None
    pid: int


class Record(NamedTuple):
    level: str
    module: str
    file: str
    line: int
    function: str | None
    pid: int
    time_ns: int
    body: str
    printed: str

    @property
    def verbosity(self) -> int | None:
        return verbosity_of(self.level)


def verbosity_of(level: str) -> int | None:
    return int(level[1:]) if level.startswith("V") else None


def stored_level(level: str) -> str:
    return "debug" if level.startswith("V") else level.lower().replace("exception", "critical")


def source_of(writer: str, place: str) -> Source:
    level, module, pid, _ = _WRITER.split(writer, maxsplit=3)
    position, _, function = place.partition("]")
    file, _, line = position.rpartition(":")
    return Source(level, module, file, int(line), function.strip(" ]") or None, int(pid))


@functools.lru_cache(maxsize=64)
def _second_ns(second: str) -> int:
    try:
        moment = datetime.datetime.fromisoformat(f"{second[:10]}T{second[11:]}")
        return int(moment.timestamp()) * 10**9
    except ValueError:  # A damaged clock costs the record its time, and no more.
        return 0


def clock_ns(clock: str) -> int:
    """The clock is local time."""
    second, millis, micros = clock.split(".")
    return _second_ns(second) + int(millis) * 10**6 + int(micros or 0) * 10**3


def split(text: str) -> Iterator[Record]:
    """A record runs to the next header. Text before the first header is left out."""
    headers = list(_HEADER.finditer(text))
    ends = [header.start() for header in headers[1:]] + [len(text)]
    for header, end in zip(headers, ends, strict=False):
        writer, clock, place = header.groups()
        body, printed = text[header.end() : end].rstrip(), text[header.start() : end]
        yield Record(*source_of(writer, place), clock_ns(clock), body, printed)
