"""The findings and totals of two runs, or of one against nothing."""

import dataclasses
from collections.abc import Iterable

from sotlog.analysis.diff import cache
from sotlog.analysis.diff.evidence import Compile, Event, Evidence, by_kind
from sotlog.analysis.diff.finding import Finding
from sotlog.analysis.diff.graph_causes import GraphCauses
from sotlog.analysis.diff.graphs import differences
from sotlog.analysis.diff.pairing import grouped
from sotlog.analysis.diff.paths import FileTest, file_test
from sotlog.analysis.diff.recompile_causes import RecompileCauses
from sotlog.analysis.diff.recompiles import changed_recompiles
from sotlog.analysis.diff.sides import side_by_side
from sotlog.analysis.diff.stops import Stops
from sotlog.analysis.diff.terms import on_equal_terms

TOTALS = ("subgraphs", "op_num", "break_sites", "recompiles", "fallbacks")
_KINDS = ("graph_break", "fallback", "recompile", "subgraph", "cache")


def _totals_of_rank(compiles: Iterable[Compile], counts: FileTest) -> dict[str, float]:
    everything = by_kind(compiles)

    def events(kind: str) -> list[Event]:
        is_shared = kind in ("subgraph", "compile")
        return [
            event
            for event in everything[kind]
            if counts(event.file) or (is_shared and any(map(counts, event.compile.inlined_files)))
        ]

    return {
        "subgraphs": len(events("subgraph")),
        "op_num": sum(g.op_num or 0 for g in events("subgraph") if not g.compile.recompile),
        "break_sites": len({(event.file, event.line) for event in events("graph_break")}),
        "recompiles": len(events("recompile")),
        "fallbacks": len(events("fallback")),
        "compile_ms": round(sum(event.duration_ms or 0 for event in events("compile")), 1),
    }


def totals(compiles: Iterable[Compile], counts: FileTest | None = None) -> dict[str, float]:
    """Each on the rank where it is highest."""
    ranks = list(grouped(compiles, lambda compile: compile.start.rank).values())
    each = [_totals_of_rank(of_rank, counts or file_test(())) for of_rank in ranks or [[]]]
    return {name: max(of_rank[name] for of_rank in each) for name in each[0]}


class Comparison:
    def __init__(self, a: Evidence, b: Evidence, *, strict: bool = False) -> None:
        """With `strict`, all calls count, and so does any difference in the recompiles."""
        self.old, self.new = old, new = side_by_side(*on_equal_terms(a, b), whole=strict)
        self.stops = stops = Stops(old, new)
        groups = list(changed_recompiles(old, new, strict=strict))
        recompiles = RecompileCauses(groups, stops)
        graphs = GraphCauses(old, new, stops, recompiles)
        one_sided = {event for group in groups if not group.others for event in group.events}
        graphs.take(differences(old, new, one_sided))
        findings = [*stops.findings(), *recompiles.findings, *graphs.findings]
        explaining = {key: found for key, (found, _) in recompiles.of_function.items()}
        findings += cache.findings(old, new, findings, explaining | graphs.of_function)
        if a.is_blank:
            findings = [finding for finding in findings if finding.kind != "subgraph"]
        if b.run["lost_events"]:
            findings = [finding for finding in findings if finding.change != "removed"]
        self._name_ranks(findings)
        self.findings = sorted(findings, key=lambda f: (f.is_gain, -f.cost, _KINDS.index(f.kind)))

    def _name_ranks(self, findings: list[Finding]) -> None:
        old, new = ({c.start.rank for c in side.compiles} for side in (self.old, self.new))
        for finding in findings:
            ranks = {event.rank for event in finding.events}
            if finding.kind != "subgraph" and ranks < (old if finding.is_gain else new):
                finding.ranks = sorted(rank for rank in ranks if rank is not None)


def against_nothing(run: Evidence) -> Comparison:
    """Its findings are the problems of that run."""
    nothing = dataclasses.replace(run, compiles=[], calls=[], is_blank=True)
    return Comparison(nothing, run, strict=True)
