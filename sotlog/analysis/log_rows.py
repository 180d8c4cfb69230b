"""The rows of `logs` that `sotlog logs` is asked for, also as a run goes on."""

import collections
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple

from sotlog.analysis.database import Database, Row
from sotlog.core.errors import SotlogError
from sotlog.storage.engine import literal

LEVELS = ("debug", "info", "warning", "error", "critical")
COLUMNS = (
    *("time", "rank", "pid", "step", "source", "logger", "level", "verbosity", "depth", "message"),
    *("fields", "file", "line", "log_file", "log_line", "process", "seq"),
)
_STEPS = re.compile(r"(\d{1,18})?(-)?(\d{1,18})?")
# Many lines of an imported log have no time.
_ORDER = ("log_file", "log_line", "time", "process", "seq")
# A thread may write its event after others that were numbered later. It is taken to have done so
# by the next look, or after so many others.
_OVERTAKEN = 100_000
_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 5.0

# Opens a run as it is at that moment.
Look = Callable[[], AbstractContextManager[Database]]


class LogFilter(NamedTuple):
    level: str | None = None
    verbosity: int | None = None
    ranks: Sequence[int] = ()
    steps: str | None = None
    sources: Sequence[str] = ()
    text: str | None = None

    def conditions(self) -> Iterator[str]:
        if self.level:
            level = self.level.lower()
            if level not in LEVELS:
                raise SotlogError(f"there is no level {self.level!r}. Use {', '.join(LEVELS)}.")
            yield f"level IN {literal(LEVELS[LEVELS.index(level) :])}"
        if self.verbosity is not None:
            yield f"coalesce(verbosity, 0) <= {literal(self.verbosity)}"
        if self.ranks:
            yield f"rank IN {literal(list(self.ranks))}"
        if self.steps is not None:
            yield from _step_conditions(self.steps)
        if self.sources:
            names = literal(list(self.sources))
            yield f"(source IN {names} OR logger IN {names})"
        if self.text:
            haystack = "lower(concat_ws(' ', message, fields))"
            yield f"contains({haystack}, lower({literal(self.text)}))"


def _step_conditions(text: str) -> Iterator[str]:
    found = _STEPS.fullmatch(text.strip())
    if not found or not (found[1] or found[3]) or (found[3] and not found[2]):
        raise SotlogError(f"{text!r} is not a step or a range of them, such as 7, 10-20 or 100-.")
    first, is_range, last = found.groups()
    if first:
        yield f"step {'>=' if is_range else '='} {first}"
    if last:
        yield f"step <= {last}"


def _select(conditions: Sequence[str]) -> str:
    return f"SELECT {', '.join(COLUMNS)} FROM logs WHERE {' AND '.join(conditions) or 'true'}"


def _end(sql: str, rows: int, direction: str) -> str:
    return f"({sql} ORDER BY {', '.join(f'{name} {direction}' for name in _ORDER)} LIMIT {rows})"


def _in_order(database: Database, sql: str) -> Iterator[Row]:
    for values in database.select(f"FROM ({sql}) ORDER BY {', '.join(_ORDER)}").iter_rows():
        yield dict(zip(COLUMNS, values, strict=True))


def log_rows(database: Database, conditions: Sequence[str], last: int | None) -> Iterator[Row]:
    sql = _select(conditions)
    return _in_order(database, sql if last is None else _end(sql, last, "DESC"))


def excerpt(database: Database, ends: Iterable[tuple[LogFilter, int, int]]) -> Iterator[Row]:
    """For each filter, so many of its first rows and so many of its last."""
    parts = [
        _end(_select(list(wanted.conditions())), rows, direction)
        for wanted, first, last in ends
        for rows, direction in ((first, "ASC"), (last, "DESC"))
    ]
    return _in_order(database, " UNION ".join(parts))


@dataclass
class _Given:
    """The rows of one process that have been given."""

    # All up to this number.
    floor: int = -1
    above: set[int] = field(default_factory=set)

    def raise_floor(self, floor: int) -> None:
        self.floor = max(self.floor, floor)
        self.above = {seq for seq in self.above if seq > self.floor}


class Follower:
    """Gives each row once, however the run's segments have changed between two looks."""

    def __init__(self, conditions: Sequence[str], last: int | None) -> None:
        self._conditions, self._last = conditions, last
        self._given: dict[str, _Given] = collections.defaultdict(_Given)

    def new_rows(self, database: Database) -> Iterator[Row]:
        earlier = {process: frozenset(given.above) for process, given in self._given.items()}
        cases = " ".join(
            f"WHEN {literal(p)} THEN {given.floor}" for p, given in self._given.items()
        )
        unseen = [f"seq > CASE process {cases} ELSE -1 END"] if cases else []
        last, self._last = self._last, None
        for row in log_rows(database, [*self._conditions, *unseen], last):
            if row["seq"] not in earlier.get(row["process"], ()):
                self._note(row)
                yield row
        if last is not None:  # What stood before the last rows is not new at the next look.
            latest = f"seq >= max(seq) OVER (PARTITION BY process) - {_OVERTAKEN}"
            for row in database.rows(f"SELECT process, seq FROM logs QUALIFY {latest}"):
                self._note(row)
        for process, given in self._given.items():
            highest = max(given.above, default=-1)
            given.raise_floor(max([highest - _OVERTAKEN, *earlier.get(process, ())]))

    def _note(self, row: Row) -> None:
        given = self._given[row["process"]]
        given.above.add(row["seq"])
        if len(given.above) > 3 * _OVERTAKEN:
            given.raise_floor(max(given.above) - _OVERTAKEN)


def present_rows(look: Look, conditions: Sequence[str], last: int | None) -> Iterator[Row]:
    with look() as database:
        yield from log_rows(database, conditions, last)


def followed_rows(look: Look, conditions: Sequence[str], last: int | None) -> Iterator[Row]:
    """Until the run ends."""
    follower = Follower(conditions, last)
    while True:
        started = time.monotonic()
        with look() as database:
            # Each look converts what is not sealed yet, on cores that the job needs.
            pause_s = 4 * (time.monotonic() - started)
            yield from follower.new_rows(database)
        if database.runs[0].row()["status"] != "running":
            return
        time.sleep(min(max(pause_s, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S))
