"""What is compared of one run."""

import collections
import dataclasses
import functools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sotlog.analysis.catalog import shipped_query
from sotlog.analysis.database import Database, Row
from sotlog.storage.engine import literal

# Its file and its qualified name.
Function = tuple[str | None, str | None]


@dataclass(eq=False, slots=True)
class Event:
    """A row of queries/_diff/events.sql."""

    kind: str
    rank: int | None
    process: str
    seq: int
    call: int | None
    compile_id: int | None
    function: str | None
    file: str | None
    line: int | None
    line_unreliable: bool | None
    continuation: bool | None
    version_for: int | None
    status: str | None
    duration_ms: float | None
    name: str | None
    op_num: int | None
    fingerprint: str | None
    source_line: str | None
    # Of a recompile, the cause.
    category: str | None
    reason: str | None
    # Of a recompile, the guard.
    detail: str | None
    frame_function: str | None
    frame_file: str | None
    frame_line: int | None
    subject: str | None
    expected: str | None
    actual: str | None
    changed_files: list[str] | None
    compile: "Compile" = field(init=False, repr=False)

    def copied(self, compile: "Compile", **changes: Any) -> "Event":
        copy = dataclasses.replace(self, **changes)
        copy.compile = compile
        return copy

    @property
    def home(self) -> Function:
        return self.file, self.function

    @property
    def frame(self) -> Function:
        """The function that was being compiled."""
        return (self.frame_file, self.frame_function) if self.frame_function else self.home


@dataclass(eq=False)
class Compile:
    """The events of one compile. An event that belongs to none stands alone."""

    events: list[Event] = field(default_factory=list)
    # The compiled function that the program called, which may have led to others.
    entry: str | None = None
    # The recompile for which it makes a further version.
    recompile: Event | None = None
    # Read only for `--path`.
    inlined_files: Sequence[str] = ()

    @property
    def start(self) -> Event:
        return self.events[0]

    @functools.cached_property
    def op_num(self) -> int:
        return sum(event.op_num or 0 for event in self.events)


def by_kind(compiles: Iterable[Compile]) -> dict[str, list[Event]]:
    events = collections.defaultdict(list)
    for compile in compiles:
        for event in compile.events:
            events[event.kind].append(event)
    return events


@dataclass
class Evidence:
    database: Database
    run: Row
    compiles: list[Compile]
    # Rows of queries/_diff/calls.sql.
    calls: list[Row]
    sources: list[Row]
    # Of an import, the kinds of event that its logs can show. None for a recording.
    reports: frozenset[str] | None
    # It stands in for a run with nothing wrong.
    is_blank: bool = False

    @property
    def label(self) -> str:
        return str(self.run["run"] or self.run["run_id"])

    @property
    def is_unfinished(self) -> bool:
        return self.run["status"] not in ("finished", "imported")

    def of_ranks(self) -> dict[int, "Evidence"]:
        parts = {
            rank: dataclasses.replace(self, compiles=[], calls=[])
            for rank in sorted(self.database.runs[0].ranks)
        }
        for compile in self.compiles:
            if compile.start.rank is not None:
                parts[compile.start.rank].compiles.append(compile)
        for row in self.calls:
            if row["rank"] is not None:
                parts[row["rank"]].calls.append(row)
        return parts


def read(database: Database, query: str, **parameters: object) -> list[Row]:
    sql = shipped_query(f"_diff/{query}").sql
    for name, value in parameters.items():
        sql = sql.replace(f"${name}", literal(json.dumps(value)))
    return database.rows(sql)


def read_evidence(database: Database) -> Evidence:
    """The database must hold one run."""
    calls = read(database, "calls", limits=[])
    entries = {
        (row["process"], call): row["name"]
        for row in calls
        for call in row["compiling_calls"] or ()
    }
    compiles: dict[object, Compile] = {}
    for row in read(database, "events"):
        event = Event(**row)
        key = event if event.compile_id is None else (event.process, event.compile_id)
        if key not in compiles:
            # A blind spot is noticed after its call.
            own = event.function if event.kind == "blind_spot" else None
            compiles[key] = Compile(entry=entries.get((event.process, event.call), own))
        event.compile = compiles[key]
        event.compile.events.append(event)
        if event.kind == "recompile":
            event.compile.recompile = event
        elif behind := compiles.get((event.process, event.version_for)):
            event.compile.recompile = behind.recompile
    run, sources = database.runs[0].row(), read(database, "sources")
    imported = database.runs[0].imported
    reports = frozenset(imported["reports"]) if imported else None
    return Evidence(database, run, list(compiles.values()), calls, sources, reports)
