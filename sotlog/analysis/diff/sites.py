"""The lines that break a graph or make a function run eagerly."""

import collections
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from sotlog.analysis.diff.evidence import Function
from sotlog.analysis.diff.finding import Finding
from sotlog.analysis.diff.hints import advice
from sotlog.analysis.diff.pairing import Pairing, grouped, pair_off
from sotlog.analysis.diff.sides import Alike, Side

# They follow from recompiles.
LIMITS = ("cache_full", "time_limit")
_UNRELIABLE = "the line may be off: the log is known to print wrong ones here"
_VARIABLE_OR_LAYOUT = re.compile(r"(?<![\w.])[A-Za-z_]\w*+(?!\()|\s+|#.*")


@dataclass(eq=False)
class Site(Alike):
    kind: str

    @property
    def category(self) -> str | None:
        return "failed" if self.first.kind == "compile" else self.first.category

    @property
    def frames(self) -> collections.Counter[Function]:
        """The functions that it stops, with the number of their lines that lead to it."""
        calls = {(event.frame, event.frame_line) for event in self.events}
        return collections.Counter(self.side.key(frame) for frame, _ in calls)

    def finding(self, change: str) -> Finding:
        first = self.first
        meaning, hint = advice(self.kind, self.category)
        reason = (first.reason or "").strip().partition("\n")[0] or None
        source = self.side.source(first)
        summary = meaning or reason or self.category or self.kind.replace("_", " ")
        return Finding(
            kind=self.kind,
            change=change,
            category=self.category,
            function=first.function,
            file=first.file,
            line=first.line,
            source_line=first.source_line or (source.text_at(first.line) if source else None),
            summary=f"before: {summary}" if change == "removed" else summary,
            reason=first.detail if self.kind == "fallback" and first.detail else reason,
            hint=None if change == "removed" else hint,
            is_gain=change == "removed",
            effects=[_UNRELIABLE] if all(event.line_unreliable for event in self.events) else [],
            events=self.events,
        )


def _sites(side: Side) -> Iterator[Site]:
    events = side.events
    failures = [event for event in events["compile"] if event.status == "failed"]
    eager = [*events["fallback"], *events["blind_spot"], *failures]
    for alike in grouped(events["graph_break"], lambda e: (e.home, e.line)).values():
        yield Site(side, alike, "graph_break")
    for alike in grouped(eager, lambda e: (e.home, e.line, e.category)).values():
        yield Site(side, alike, "fallback")


def pair_sites(old: Side, new: Side) -> Pairing[Site]:
    def what(site: Site) -> Hashable:
        return site.kind, site.category

    def text(site: Site) -> Hashable:
        return what(site), site.key, site.first.source_line

    def source_text(site: Site) -> Hashable:
        return site.first.source_line and text(site)

    def place(site: Site) -> Hashable:
        """Without source, any line of the function is as good as another."""
        return what(site), site.key, site.side.position(site.first)

    def offset(site: Site) -> Hashable:
        """Without source, a line stays where it is in its function, though that moves."""
        first, starts = site.first, site.side.first_lines
        start = starts.get(first.home) or starts.get(first.frame)
        is_telling = start and first.line and site.side.position(first) is None
        return (what(site), site.key, (first.line or 0) - (start or 0)) if is_telling else None

    def outline(site: Site) -> Hashable:
        """For a line that moved to another function."""
        line = site.first.source_line
        return line and (what(site), _VARIABLE_OR_LAYOUT.sub("", line))

    return pair_off(
        _sites(old),
        _sites(new),
        lambda site: (text(site), site.side.position(site.first) or site.first.line),
        source_text,
        offset,
        place,
        outline,
    )
