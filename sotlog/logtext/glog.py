"""Splits a stream of lines into glog records and other text."""

import datetime
import re
from typing import NamedTuple

# Paddle indents a record with tabs before its severity letter.
_HEADER = re.compile(
    r"(\t*)([IWEF])(\d{4})?(\d\d)(\d\d) (\d\d):(\d\d):(\d\d)\.(\d{6})"
    r" +(\d+) ([^\s:]+):(\d+)\] ?(.*)"
)
_LEVELS = {"I": "info", "W": "warning", "E": "error", "F": "critical"}
_LOOKS_CONTINUED = re.compile(r"\s|Before: |After: ")
# glog cuts a record at 30,000 bytes.
_MAX_LINES = 30_000


class Record(NamedTuple):
    level: str
    time: datetime.datetime | None
    thread: int
    file: str
    line: int
    depth: int
    # The message, without the indentation.
    lines: list[str]
    # The record as it was printed.
    printed: list[str]

    @property
    def message(self) -> str:
        return "\n".join(self.lines).strip("\n").rstrip()


def _local_time(year: str | None, *parts: int) -> datetime.datetime | None:
    """glog prints no year, so take the latest that does not put the record in the future."""
    now = datetime.datetime.now()
    for candidate in [int(year)] if year else [now.year, now.year - 1]:
        try:
            time = datetime.datetime(candidate, *parts)  # type: ignore[arg-type]
        except ValueError:
            continue
        if year or time < now + datetime.timedelta(days=1):
            return time
    return None


def parse_header(line: str) -> Record | None:
    match = _HEADER.fullmatch(line)
    if not match:
        return None
    tabs, level, year, *time, thread, file, number, text = match.groups()
    when = _local_time(year, *map(int, time))
    return Record(_LEVELS[level], when, int(thread), file, int(number), len(tabs), [text], [line])


class Splitter:
    """glog does not mark the end of a record.

    With `exclusive`, nothing else writes to the stream, so a record runs to the next header.
    Otherwise a line continues a record only if it looks the part.
    """

    def __init__(self, *, exclusive: bool) -> None:
        self._exclusive = exclusive
        self._open: Record | None = None
        self._brackets = 0

    def feed(self, line: str) -> list[Record | str]:
        """Takes a line without its end, and returns what is now complete."""
        if record := parse_header(line):
            complete = self.flush()
            self._open, self._brackets = record, _open_brackets(record.lines[0])
            return complete
        if self._open is None or not self._continues(self._open, line):
            return [*self.flush(), line]
        self._open.lines.append(line.removeprefix("\t" * self._open.depth))
        self._open.printed.append(line)
        self._brackets += _open_brackets(line)
        return []

    def flush(self) -> list[Record | str]:
        record, self._open = self._open, None
        return [record] if record else []

    def _continues(self, record: Record, line: str) -> bool:
        if len(record.lines) >= _MAX_LINES:
            return False
        is_unfinished = self._brackets > 0 or record.lines == [""]
        return self._exclusive or is_unfinished or _LOOKS_CONTINUED.match(line) is not None


def _open_brackets(line: str) -> int:
    return line.count("{") + line.count("[") - line.count("}") - line.count("]")
