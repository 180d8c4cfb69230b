"""Two runs side by side, cut down to the calls that both reached."""

import collections
import functools
import math
from collections.abc import Hashable
from dataclasses import dataclass, field

from sotlog.analysis.database import Row
from sotlog.analysis.diff.evidence import Compile, Event, Evidence, Function, by_kind, read
from sotlog.analysis.diff.functions import Functions
from sotlog.analysis.diff.pairing import grouped
from sotlog.analysis.diff.source import Edit, Source


@dataclass(eq=False)
class Side:
    evidence: Evidence
    functions: Functions
    is_new: bool
    calls: list[Row] = field(default_factory=list)
    compiles: list[Compile] = field(default_factory=list)
    # Those of calls that only this run made.
    left_out: list[Compile] = field(default_factory=list)

    def key(self, function: Function) -> Function:
        return self.functions.key(function, is_new=self.is_new)

    def name(self, name: str | None) -> str | None:
        return self.functions.name(name, is_new=self.is_new)

    def source(self, event: Event) -> Source | None:
        return self.functions.source(event.home, event.line, is_new=self.is_new)

    def position(self, event: Event) -> Hashable:
        return self.functions.position(event.home, event.line, is_new=self.is_new)

    def edit_at(self, function: Function, line: int | None) -> Edit | None:
        return self.functions.edit_at(function, line, is_new=self.is_new)

    @functools.cached_property
    def events(self) -> dict[str, list[Event]]:
        return by_kind(self.compiles)

    @functools.cached_property
    def call_counts(self) -> dict[str | None, int]:
        """By the name in the newer run, on the rank that made most."""
        counts: dict[str | None, int] = {}
        for row in self.evidence.calls:
            name = self.name(row["name"])
            counts[name] = max(counts.get(name, 0), row["calls"])
        return counts

    @functools.cached_property
    def compiled(self) -> set[Function]:
        """The functions that were compiled on their own."""
        return {self.key(compile.start.frame) for compile in self.compiles}

    @functools.cached_property
    def namesakes(self) -> set[tuple[Function, int | None]]:
        """With their first lines, the callees that a log names like their caller: `forward`.

        They show where one line breaks both.
        """
        breaks = (e for e in self.events["graph_break"] if not e.compile.start.continuation)
        return {
            (event.frame, event.compile.start.line)
            for alike in grouped(breaks, lambda e: (e.frame, e.file, e.line)).values()
            for event in alike
            if event.compile.start.line != alike[0].compile.start.line
        }

    @functools.cached_property
    def first_lines(self) -> dict[Function, int]:
        starts = (c.start for c in self.compiles if not c.start.continuation)
        return {start.home: start.line for start in starts if start.line}


@dataclass(eq=False)
class Alike:
    """Events of one side, on any rank, for which the first can stand."""

    side: Side
    events: list[Event]

    @property
    def first(self) -> Event:
        return self.events[0]

    @property
    def key(self) -> Function:
        return self.side.key(self.first.home)


def _limit_calls(side: Side, other: Side) -> None:
    theirs = other.call_counts
    limits = {
        row["name"]: theirs[name]
        for row in side.evidence.calls
        if row["calls"] > theirs.get(name := side.name(row["name"]), math.inf)
    }
    side.calls = side.evidence.calls
    if limits:
        given = [{"name": name, "most": most} for name, most in limits.items()]
        side.calls = read(side.evidence.database, "calls", limits=given)


def _late_compiles(side: Side, other: Side) -> set[Compile]:
    """Those after the calls of their function that the other run made.

    A function that the other run never called is late if this run had gone further by then.
    """
    shared = [row for row in side.calls if side.name(row["name"]) in other.call_counts]
    first_late = {(row["process"], row["name"]): row["first_late_call"] for row in shared}
    overtakes: dict[str, float] = collections.defaultdict(lambda: math.inf)
    last_shared: dict[str, int] = collections.defaultdict(lambda: -1)
    for row in shared:
        process = row["process"]
        overtakes[process] = min(overtakes[process], row["first_late_call"] or math.inf)
        last_shared[process] = max(last_shared[process], row["last_compared_call"])

    def is_late(compile: Compile) -> bool:
        process, call = compile.start.process, compile.start.call
        if call is None:
            return other.is_new and other.evidence.is_unfinished
        if (process, compile.entry) in first_late:
            return call >= (first_late[process, compile.entry] or math.inf)
        was_cut_off = other.evidence.is_unfinished and call > last_shared[process]
        return was_cut_off or call > overtakes[process]

    return set(filter(is_late, side.evidence.compiles))


def _purpose(side: Side, compile: Compile) -> Hashable:
    start, recompile = compile.start, compile.recompile
    cause = recompile and recompile.category
    return start.kind, side.key(start.frame), start.continuation, start.category, cause


def _cut(side: Side, late: set[Compile], other: Side, others_late: set[Compile]) -> None:
    """A late compile still counts where the other run has its like.

    The evaluation after a longer training is the same evaluation.
    """
    theirs = collections.Counter(
        (compile.start.process, _purpose(other, compile))
        for compile in (other.evidence.compiles if late else ())
        if compile not in others_late
    )
    wanted: dict[Hashable, int] = {}
    for (_, purpose), count in theirs.items():
        wanted[purpose] = max(wanted.get(purpose, 0), count)
    had = collections.Counter[Hashable]()
    for compile in side.evidence.compiles:
        had[key := (compile.start.process, _purpose(side, compile))] += 1
        is_kept = compile not in late or had[key] <= wanted.get(key[1], 0)
        (side.compiles if is_kept else side.left_out).append(compile)


def _branch_points(side: Side) -> dict[Function, list[Event]]:
    breaks = grouped(by_kind(side.compiles)["graph_break"], lambda event: side.key(event.frame))
    return {
        key: events
        for key, events in breaks.items()
        if any(event.category == "control_flow" for event in events)
    }


def _leave_out_untaken_branches(old: Side, new: Side) -> None:
    """After a branch on a tensor, the data decides which continuations are compiled."""
    were, are = _branch_points(old), _branch_points(new)
    unchanged = {
        key
        for key in were.keys() & are.keys()
        if set(map(old.position, were[key])) == set(map(new.position, are[key]))
        if not any(edit.computes for edit in new.functions.edits(key))
    }
    pieces = [
        {
            compile: (key, side.position(compile.start))
            for compile in side.compiles
            if compile.start.continuation and (key := side.key(compile.start.home)) in unchanged
        }
        for side in (old, new)
    ]
    shared = set(pieces[0].values()) & set(pieces[1].values())
    for side, own in zip((old, new), pieces, strict=True):
        untaken = {compile for compile, piece in own.items() if piece not in shared}
        side.left_out += untaken
        side.compiles = [compile for compile in side.compiles if compile not in untaken]


def side_by_side(a: Evidence, b: Evidence, *, whole: bool) -> tuple[Side, Side]:
    functions = Functions(a, b)
    if whole:
        return (
            Side(a, functions, False, a.calls, a.compiles),
            Side(b, functions, True, b.calls, b.compiles),
        )
    old, new = Side(a, functions, is_new=False), Side(b, functions, is_new=True)
    _limit_calls(old, new)
    _limit_calls(new, old)
    late_old, late_new = _late_compiles(old, new), _late_compiles(new, old)
    _cut(old, late_old, new, late_new)
    _cut(new, late_new, old, late_old)
    _leave_out_untaken_branches(old, new)
    return old, new
