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
_PRIVATE_VALUES = (
    # The `repr` of what failed a guard.
    re.compile(r"(?<=\nv\.s\.\n)[\w.]+\(0x\w+\): (?P<value>.*?)(?= == \{|\nGuard check|\Z)", re.S),
    re.compile(r"\bvalue=\s*(?P<value>\[.*?\])\)", re.S),
    re.compile(r"strVal_:(?P<value>.*?)\}\(type:", re.S),
    re.compile(r"value=String:(?P<value>.*?)\}(?= +inputs=|\s*\Z)", re.S),
    re.compile(r"const:\(str\)(?P<value>[^\n]*)\)"),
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


def without_values(body: str) -> str:
    """Without the contents of tensors and strings, which are the program's data."""

    def elided(found: re.Match[str]) -> str:
        start, end = (at - found.start() for at in found.span("value"))
        return f"{found[0][:start]}...{found[0][end:]}"

    for pattern in _PRIVATE_VALUES:
        body = pattern.sub(elided, body)
    return body
