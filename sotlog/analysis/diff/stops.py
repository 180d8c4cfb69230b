"""The breaks and fallbacks that differ between two runs, and how far each reaches."""

import collections
import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass

from sotlog.analysis.diff.evidence import Event, Function
from sotlog.analysis.diff.finding import Finding
from sotlog.analysis.diff.pairing import grouped
from sotlog.analysis.diff.sides import Side
from sotlog.analysis.diff.sites import LIMITS, Site, pair_sites
from sotlog.analysis.diff.source import Edit
from sotlog.analysis.wording import named


@dataclass(eq=False)
class Stop:
    site: Site
    finding: Finding
    # It is in both runs, and counts only if it turns out to have new effects.
    is_tentative: bool = False
    makes_eager: bool = False

    def encloses(self, event: Event) -> bool:
        """A log marks no calls. One lasts from this stop to the last piece that it cuts."""
        own = [stop.compile.start.seq for stop in self.site.events if stop.process == event.process]
        if not own or event.seq < min(own):
            return False
        return self.makes_eager or event.compile.start.seq < self._last_pieces.get(event.process, 0)

    @functools.cached_property
    def _last_pieces(self) -> dict[str, int]:
        side, frames = self.site.side, self.site.frames
        starts = (compile.start for compile in side.compiles if not compile.recompile)
        return {start.process: start.seq for start in starts if side.key(start.home) in frames}

    def edits(self) -> list[Edit]:
        """Those at its line, and at the calls that lead there."""
        places = {(e.home, e.line) for e in self.site.events}
        places |= {(e.frame, e.frame_line) for e in self.site.events}
        return [edit for place in places if (edit := self.site.side.edit_at(*place))]


class Stops:
    def __init__(self, old: Side, new: Side) -> None:
        self.sites = pair_sites(old, new)
        self.all: list[Stop] = []
        self._old, self._new = old, new
        self._by_frame: dict[Function, list[Stop]] = {}
        self._by_entry: dict[tuple[Side, str | None], list[Stop]] = {}
        # By function, the categories of the breaks that both runs have.
        self.shared: dict[Function, set[str | None]] = collections.defaultdict(set)
        changed = [
            s for s in (*self.sites.only_new, *self.sites.only_old) if s.category not in LIMITS
        ]
        by_line = grouped(changed, lambda site: (site.side, site.first.home, site.first.line))
        for alike in sorted(by_line.values(), key=lambda a: (a[0].side is old, a[0].first.seq)):
            self._take_line(alike)
        for was, now in self.sites.pairs:
            for frame in now.frames:
                self.shared[frame].add(now.category)
            for site, frames in ((now, now.frames - was.frames), (was, was.frames - now.frames)):
                if frames:
                    self._take_further_reach(site, frames)

    def findings(self) -> list[Finding]:
        return [stop.finding for stop in self.all if stop.finding.effects or not stop.is_tentative]

    def reaching(self, function: Function) -> list[Stop]:
        return self._by_frame.get(function, [])

    def is_by_product(self, side: Side, event: Event) -> bool:
        """Its function is compiled on its own only because a caller could not inline it."""
        other, key = self._old if side.is_new else self._new, side.key(event.home)
        if (event.home, event.compile.start.line) in side.namesakes:
            return True
        return key not in other.compiled and key[1] not in side.call_counts

    def behind(self, side: Side, event: Event) -> Stop | None:
        """The nearest before the event, among those that reach its function."""
        stops = [stop for stop in self.reaching(side.key(event.home)) if stop.site.side is side]
        if not stops and event.function and self.is_by_product(side, event):
            stops = self._by_entry.get((side, event.compile.entry), [])
            if event.call is None and side.evidence.reports is not None:
                stops = [stop for stop in stops if stop.encloses(event)]

        def distance(stop: Stop) -> float:
            lines = (e.frame_line for e in stop.site.events if e.frame == event.home)
            gaps = ((event.line or 0) - line for line in lines if line)
            return min((gap for gap in gaps if gap >= 0), default=math.inf)

        return min(stops, key=lambda stop: (stop.is_tentative, distance(stop)), default=None)

    def _take_line(self, sites: list[Site]) -> None:
        # A break that split no frame is only the reason for the fallback.
        if all(e.compile.start.status in ("fallback", "failed") for e in sites[0].events):
            sites.sort(key=lambda site: site.kind != "fallback")
        first = sites[0]
        stop = self._leading_to(first)
        if stop is None:
            stop = Stop(first, first.finding("added" if first.side.is_new else "removed"))
            self.all.append(stop)
        tense = "" if first.side.is_new else "no longer "
        for site in sites:
            self._extend(stop, site, site.frames)
            if site is stop.site:
                continue
            if site.kind == "fallback":
                names = ", ".join(sorted({named(event.frame[1]) for event in site.events}))
                why = ", since the break is inside its loop" * (
                    site.category == "break_in_loop" and not tense
                )
                stop.finding.add_effect(f"{names} {tense}runs eagerly{why}")
            elif site.first.line != stop.site.first.line:
                where = f"line {site.first.line}, which uses the result"
                stop.finding.add_effect(f"{tense}breaks the graph again at {where}")

    def _take_further_reach(self, site: Site, frames: Iterable[Function]) -> None:
        finding, names = site.finding("changed"), sorted(named(name) for _, name in frames)
        how = "is now also" if site.side.is_new else "is less often"
        finding.summary += f", and {how} reached from {', '.join(names)}"
        finding.is_gain = not site.side.is_new
        self.all.append(Stop(site, finding, is_tentative=True))
        self._extend(self.all[-1], site, frames)

    def _extend(self, stop: Stop, site: Site, frames: Iterable[Function]) -> None:
        stop.makes_eager |= site.kind == "fallback"
        for frame in frames:
            self._by_frame.setdefault(frame, []).append(stop)
        for entry in {event.compile.entry for event in site.events}:
            self._by_entry.setdefault((site.side, entry), []).append(stop)

    def _leading_to(self, site: Site) -> Stop | None:
        """An edited line whose result stops the compiler again, at a line that is as it was."""
        side, first = site.side, site.first
        source = side.source(first)
        statement = source and source.statement_at(first.line)
        if not source or not statement or side.edit_at(first.home, first.line):
            return None
        for stop in self.reaching(site.key):
            cause = stop.site.first
            if stop.site.side is side and cause.home == first.home:
                earlier = side.edit_at(cause.home, cause.line) and source.statement_at(cause.line)
                if earlier and earlier.writes & statement.reads:
                    return stop
        return None
