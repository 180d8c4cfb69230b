"""The compile caches on disk."""

from collections.abc import Iterator

from sotlog.analysis.diff.evidence import Event, Function
from sotlog.analysis.diff.finding import Finding
from sotlog.analysis.diff.hints import advice
from sotlog.analysis.diff.pairing import grouped
from sotlog.analysis.diff.sides import Side
from sotlog.analysis.wording import named
from sotlog.core.text import counted


def state_of(side: Side) -> str | None:
    hits, misses = side.events["cache_hit"], side.events["cache_miss"]
    return ("partly warm" if misses else "warm") if hits else "cold" if misses else None


def _by_function(side: Side, kind: str) -> dict[Function, list[Event]]:
    return grouped(side.events[kind], lambda event: side.key(event.compile.start.home))


def _new_misses(side: Side, other: Side) -> dict[Function, list[Event]]:
    """Those of functions for which the other run only had hits. Against a blank, all."""
    misses, their_misses = _by_function(side, "cache_miss"), _by_function(other, "cache_miss")
    their_hits = _by_function(other, "cache_hit")
    return {
        key: events
        for key, events in misses.items()
        if other.evidence.is_blank or (key in their_hits and key not in their_misses)
    }


def _finding(events: list[Event], change: str, category: str, summary: str) -> Finding:
    start = events[0].compile.start
    return Finding(
        kind="cache",
        change=change,
        category=category,
        function=start.function,
        file=start.file,
        line=start.line,
        summary=summary,
        reason=events[0].reason,
        hint=advice("cache", category).hint if change == "added" else None,
        is_gain=change == "removed",
        events=events,
    )


def _miss_finding(side: Side, misses: list[Event]) -> Finding:
    compiles = dict.fromkeys(e.compile for e in misses if e.process == misses[0].process)
    count = counted(len(compiles), "compile")
    summary = f"the compile cache misses for {count}"
    if not side.is_new:
        summary = f"the compile cache now hits for {count} that it missed"
    finding = _finding(misses, "added" if side.is_new else "removed", "miss", summary)
    finding.cost = max(sum(compile.op_num for compile in compiles), 1)
    if misses[0].changed_files and side.is_new:
        finding.hint = "nothing, if that edit was meant. Any edit of these files is a miss."
    return finding


def findings(
    old: Side, new: Side, others: list[Finding], explaining: dict[Function, Finding]
) -> Iterator[Finding]:
    """A miss is the effect of a change to its function, or to a file that the cache depends on."""
    by_file = {finding.file: finding for finding in reversed(others)}
    for side, other in ((new, old), (old, new)):
        unexplained = []
        for key, misses in _new_misses(side, other).items():
            files = (file for event in misses for file in event.changed_files or ())
            cause = explaining.get(key) or next(filter(None, map(by_file.get, files)), None)
            if cause and side.is_new and not old.evidence.is_blank:
                cause.add_effect(f"the compile cache misses for {named(key[1])}")
            else:
                unexplained += misses
        if unexplained:
            yield _miss_finding(side, unexplained)
    # A hit has a reason only where the entry may be the wrong one.
    known = {None, *(event.reason for event in old.events["cache_hit"])}
    if doubted := [event for event in new.events["cache_hit"] if event.reason not in known]:
        yield _finding(doubted, "added", "stale", "the cached graph may be the wrong one")
