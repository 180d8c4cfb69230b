"""Reads the times of passes, which MindSpore logs at VLOG level 1."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sotlog.logtext.mindspore.records import Record

_TIMING = re.compile(r"(?:\[MsProfile\] \[\w+\] |\[PROF\])(\S+) costs ([\d.e+-]+) msec")


class Timing(NamedTuple):
    name: str
    parent: str | None
    duration_ms: float


def parse_timings(records: Iterable[Record]) -> list[Timing]:
    """A pass is logged when it ends, so it is the parent of those that it spans."""
    timings: list[Timing] = []
    # The position and the middle of each pass that has no parent yet.
    orphans: list[tuple[int, float]] = []
    for record in records:
        if found := _TIMING.match(record.body):
            duration_ms = float(found[2])
            started_ns = record.time_ns - duration_ms * 1e6
            while orphans and orphans[-1][1] > started_ns:
                position, _ = orphans.pop()
                timings[position] = timings[position]._replace(parent=found[1])
            orphans.append((len(timings), record.time_ns - duration_ms * 1e6 / 2))
            timings.append(Timing(found[1], None, duration_ms))
    return timings
