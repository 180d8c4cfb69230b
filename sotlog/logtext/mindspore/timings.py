"""Reads the times of passes, which MindSpore logs at VLOG level 1."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sotlog.logtext.mindspore.records import Record

TIMING = r"(?:\[MsProfile\] \[\w+\] |\[PROF\])(\S++) costs (\d++(?:\.\d++)?(?:e[+-]\d\d)?) msec"
_TIMING = re.compile(TIMING)


class Timing(NamedTuple):
    name: str
    parent: str | None
    duration_ms: float


def is_timing(record: Record) -> bool:
    return bool(_TIMING.match(record.body))


def is_echo(record: Record, before: Record | None) -> bool:
    """With info and VLOG both on, the time of a backend pass is logged at each level."""
    return before is not None and before.level != record.level and before.body == record.body


def timing_records(records: Iterable[Record]) -> list[Record]:
    """One for each pass, logged as it ended."""
    kept: list[Record] = []
    for record in records:
        if is_timing(record) and not is_echo(record, kept[-1] if kept else None):
            kept.append(record)
    return kept


def parse_timings(records: Iterable[Record]) -> list[Timing]:
    """A pass is logged when it ends, so it is the parent of those that it spans."""
    timings: list[Timing] = []
    # The position and the middle of each pass that has no parent yet.
    orphans: list[tuple[int, float]] = []
    for record in timing_records(records):
        if found := _TIMING.match(record.body):
            duration_ms = float(found[2])
            started_ns = record.time_ns - duration_ms * 1e6
            while orphans and orphans[-1][1] > started_ns:
                position, _ = orphans.pop()
                timings[position] = timings[position]._replace(parent=found[1])
            orphans.append((len(timings), record.time_ns - duration_ms * 1e6 / 2))
            timings.append(Timing(found[1], None, duration_ms))
    return timings
