"""Splits a stream of lines into glog records and other text."""

import datetime
import functools
import re
from typing import NamedTuple

# Paddle indents a record with tabs before its severity letter. torch copies the header for its
# Python files, and those lines are not glog's.
START = r"\t*+[IWEF]\d{4,8}+ \d\d:\d\d:\d\d\."
_PLACE = r"\d{1,18}+ [^\s:]++(?<!\.py):\d{1,9}+"
HEADER = rf"{START}\d{{6}} ++{_PLACE}\]"
# The mark (tabs and severity), the second, its fraction, and the thread with the source line.
HEADER_PARTS = rf"(\t*+[IWEF])(\d{{4,8}}+ \d\d:\d\d:\d\d)\.(\d{{6}}) ++({_PLACE})\] ?"
# How the further lines of Paddle's records begin. Spaces count only before a list item, since
# tracebacks and SOT's messages are indented too.
CONTINUED = (
    r"(?:\t(?!\t*+[IWEF]\d{4})|={20,}+(?:Running|Finish)_|  - |(?:begin|done): RunInstruction"
    r"|(?:Before|After|API_Name| ?Input| ?Output): |(?:Forward|Backward) Debug Info \{"
    r'| ?\( \w++ , |\}[\])]|\][,}]|"\w++":\[|grads\[\d'
    r"|(?:-{42}|Details:|====|0x[0-9a-f]++[: ])(?=\n))"
)
_HEADER = re.compile(HEADER_PARTS + "(.*)")
_LEVELS = {"I": "info", "W": "warning", "E": "error", "F": "critical"}
_LOOKS_CONTINUED = re.compile(rf"\s|{CONTINUED}")
# glog cuts a record at 30,000 bytes.
_MAX_LINES = 30_000


class Source(NamedTuple):
    level: str
    thread: int
    file: str
    line: int
    depth: int


class Record(NamedTuple):
    level: str
    thread: int
    file: str
    line: int
    depth: int
    time: datetime.datetime | None
    # The message, without the indentation.
    lines: list[str]
    # The record as it was printed.
    printed: list[str]

    @property
    def message(self) -> str:
        return message_of("\n".join(self.lines))


def message_of(text: str) -> str:
    return text.lstrip("\n").rstrip()


def without_indentation(text: str, depth: int) -> str:
    """Of the lines after the first."""
    return text.replace("\n" + "\t" * depth, "\n")


def source_of(mark: str, place: str) -> Source:
    thread, _, location = place.partition(" ")
    file, _, line = location.partition(":")
    return Source(_LEVELS[mark[-1]], int(thread), file, int(line), len(mark) - 1)


def local_time(second: str) -> datetime.datetime | None:
    """glog prints no year, so take the latest that does not put the record in the future."""
    now, year = datetime.datetime.now(), second[:-13]
    parts = [int(second[-at:][:2]) for at in (13, 11, 8, 5, 2)]
    for candidate in [int(year)] if year else [now.year, now.year - 1]:
        try:
            time = datetime.datetime(candidate, *parts)  # type: ignore[arg-type]
        except ValueError:
            continue
        if year or time < now + datetime.timedelta(days=1):
            return time
    return None


@functools.lru_cache(maxsize=64)
def second_ns(second: str) -> int | None:
    time = local_time(second)
    # Nanoseconds must fit 64 bits.
    return int(time.timestamp()) * 10**9 if time and 1971 <= time.year < 2262 else None


def parse_header(line: str) -> Record | None:
    match = _HEADER.fullmatch(line)
    if not match:
        return None
    mark, second, fraction, place, text = match.groups()
    time = local_time(second)
    time = time and time.replace(microsecond=int(fraction))
    return Record(*source_of(mark, place), time, [text], [line])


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
        self._open.lines.append(without_indentation("\n" + line, self._open.depth)[1:])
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
