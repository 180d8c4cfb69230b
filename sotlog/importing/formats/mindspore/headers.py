"""Cuts a run of records into columns. Nearly all headers repeat, but for their clock."""

import re
from collections.abc import Callable
from typing import NamedTuple

from sotlog.importing.formats.mindspore.following import may_tell
from sotlog.importing.scanning.rows import LogSite
from sotlog.logtext.mindspore.records import (
    HEADER,
    Source,
    clock_ns,
    source_of,
    stored_level,
    verbosity_of,
)

_EXACT = re.compile(f"\n{HEADER}")
# It takes half the time, and is believed only where it finds what the other has found before.
_ROUGH = re.compile(r"\n\[([A-Z][^)]*+)(?:\):([^ ]*+) \[([^\]]*+\](?: [^ \]\n]++\])?+) ?)?")
_CLOCK = len("2000-01-01-00:00:00.000.000")
_SECOND = len("2000-01-01-00:00:00.")
_MOST_SITES = 50_000


class Columns(NamedTuple):
    # The two parts of a header, around its clock.
    writers: list[str]
    places: list[str]
    sites: list[LogSite]
    times_ns: list[int]
    bodies: list[str]


def _times_ns(clocks: list[str]) -> list[int]:
    joined, second = "".join(clocks), clocks[0][:_SECOND]
    # Python may print fewer digits.
    if len(joined) != _CLOCK * len(clocks) or joined.count(second) != len(clocks):
        return list(map(clock_ns, clocks))
    base, micros = clock_ns(f"{second}0."), joined.replace(second, " ").replace(".", "").split()
    return [base + 1000 * int(part) for part in micros]


class Headers:
    def __init__(self, stored_path: Callable[[str], str], on_new: Callable[[Source], None]) -> None:
        self._stored_path, self._on_new = stored_path, on_new
        self._sites: dict[tuple[str, str], LogSite] = {}
        self.sources: dict[tuple[str, str], Source] = {}
        self.pids: dict[str, int] = {}
        # Those whose records may tell of a compile.
        self.telling_places: set[str] = set()

    def split(self, text: str) -> Columns:
        """`text` begins with a newline, and then a header."""
        try:
            return self._columns(_ROUGH.split(text))
        except (KeyError, ValueError):
            parts = _EXACT.split(text)
            if len(self._sites) > _MOST_SITES:
                self._sites, self.sources, self.pids, self.telling_places = {}, {}, {}, set()
            for writer, place, body in zip(parts[1::4], parts[3::4], parts[4::4], strict=True):
                if (writer, place) not in self._sites:
                    self._learn(writer, place, body)
            return self._columns(parts)

    def _columns(self, parts: list[str]) -> Columns:
        writers, places = parts[1::4], parts[3::4]
        sites = list(map(self._sites.__getitem__, zip(writers, places, strict=True)))
        return Columns(writers, places, sites, _times_ns(parts[2::4]), parts[4::4])

    def _learn(self, writer: str, place: str, body: str) -> None:
        self.sources[writer, place] = source = source_of(writer, place)
        self.pids[writer] = source.pid
        origin, logger = "native", source.module
        if source.file.endswith(".py"):
            origin, logger = "logging", f"{logger}.mindspore.log.{source.pid}"
        level, verbosity = stored_level(source.level), verbosity_of(source.level)
        where = self._stored_path(source.file), source.line, source.function
        self._sites[writer, place] = LogSite(origin, logger, level, verbosity, *where)
        if may_tell(source, body):
            self.telling_places.add(place)
        self._on_new(source)
