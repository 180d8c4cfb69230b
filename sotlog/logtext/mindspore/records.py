"""Splits MindSpore's log into records."""

import datetime
import re
from collections.abc import Iterator
from typing import NamedTuple

# The C++ header, and the Python one, which has a colon after the pid and names no function.
_HEADER = re.compile(
    r"^\[(DEBUG|INFO|WARNING|ERROR|CRITICAL|V\d+)\] (\w+)\((\d+)[,:][^\n]*?\):"
    r"(\d{4}-\d\d-\d\d-\d\d:\d\d:\d\d\.\d+\.\d*) \[([^\]\n]*):(\d+)\] (?:([^\s\[\]]+)\] )?",
    re.MULTILINE,
)


class Record(NamedTuple):
    # In capitals, or `V1` for a VLOG record of level 1.
    level: str
    module: str
    pid: int
    clock: str
    file: str
    line: int
    # None for a record from Python.
    function: str | None
    body: str
    printed: str

    @property
    def verbosity(self) -> int | None:
        return int(self.level[1:]) if self.level.startswith("V") else None

    @property
    def time_ns(self) -> int:
        """The clock is local time."""
        seconds, millis, micros = self.clock.split(".")
        whole = datetime.datetime.fromisoformat(f"{seconds[:10]}T{seconds[11:]}").timestamp()
        return int(whole) * 10**9 + int(millis) * 10**6 + int(micros or 0) * 10**3


def split(text: str) -> Iterator[Record]:
    """A record runs to the next header. Text before the first header is left out."""
    headers = list(_HEADER.finditer(text))
    ends = [header.start() for header in headers[1:]] + [len(text)]
    for header, end in zip(headers, ends, strict=False):
        level, module, pid, clock, file, line, function = header.groups()
        body, printed = text[header.end() : end].rstrip(), text[header.start() : end]
        yield Record(level, module, int(pid), clock, file, int(line), function, body, printed)
