"""Folds changed subgraphs under a break, a recompile, or the edit that changed them."""

import collections
import functools
from collections.abc import Hashable, Iterator

from sotlog.analysis.diff.evidence import Function
from sotlog.analysis.diff.finding import EAGER_WEIGHT, Finding
from sotlog.analysis.diff.graph_changes import Change, described, op_count, sizes
from sotlog.analysis.diff.graphs import Difference, Graph
from sotlog.analysis.diff.ops import Delta, without_sizes
from sotlog.analysis.diff.recompile_causes import RecompileCauses
from sotlog.analysis.diff.sides import Side
from sotlog.analysis.diff.source import Edit
from sotlog.analysis.diff.stops import Stop, Stops
from sotlog.analysis.wording import place_of
from sotlog.core.text import counted


class GraphCauses:
    def __init__(self, old: Side, new: Side, stops: Stops, recompiles: RecompileCauses) -> None:
        self.findings: list[Finding] = []
        # By function, the finding that accounts for its changed graphs.
        self.of_function: dict[Function, Finding] = {}
        self._old, self._new, self._stops, self._recompiles = old, new, stops, recompiles
        # By the edit, and by the change of type.
        self._known: dict[Hashable, Finding] = {}

    def _edits(self) -> Iterator[Edit]:
        """Lazily, since each takes the parsing of two sources."""
        functions = self._new.functions
        keys = ((source.file, source.function) for source in functions.sources(is_new=True))
        return (edit for key in keys for edit in functions.edits(key) if edit.computes)

    @functools.cached_property
    def _new_functions(self) -> list[Edit]:
        return [edit for edit in self._edits() if not edit.old_source]

    def take(self, differences: list[Difference]) -> None:
        by_stop: dict[Stop | None, list[Difference]] = collections.defaultdict(list)
        for difference in differences:
            graphs = (*difference.unmatched[1], *difference.unmatched[0])
            behind = (self._stops.behind(graph.side, graph.event) for graph in graphs)
            stop = next(iter(self._stops.reaching(difference.key)), None)
            by_stop[stop or next(filter(None, behind), None)].append(difference)
        small = self._small_pieces()
        for stop in self._stops.all:
            if not self._take_split(stop, by_stop[stop], small[stop]):
                by_stop[None] += by_stop[stop]
        for difference in _with_inlined_joined(by_stop[None]):
            self._take_change(difference)

    def _small_pieces(self) -> dict[Stop, list[int]]:
        """The sizes of the graphs that each stop makes too small to be compiled."""

        def of(side: Side) -> collections.Counter[tuple[Function, int]]:
            events = side.events["too_small"]
            return collections.Counter(
                (side.key(event.home), event.op_num)
                for event in events
                if event.op_num and not event.compile.recompile
                if event.process == events[0].process
            )

        old, new = of(self._old), of(self._new)
        pieces = collections.defaultdict(list)
        for side, own in ((self._old, old - new), (self._new, new - old)):
            for key, op_num in own.elements():
                for stop in [s for s in self._stops.reaching(key) if s.site.side is side][:1]:
                    pieces[stop].append(op_num)
        return pieces

    def _take_split(self, stop: Stop, differences: list[Difference], small: list[int]) -> bool:
        """Returns whether the stop accounts for these."""
        old, new = (
            sorted(
                (graph for d in differences for graph in d.unmatched[side] if not graph.cause),
                key=lambda graph: graph.event.seq,
            )
            for side in (0, 1)
        )
        is_new, finding = stop.site.side.is_new, stop.finding
        whole, pieces = (old, new) if is_new else (new, old)
        pieces = _on_its_ranks(stop, pieces)
        if stop.is_tentative and len(whole) == len(pieces) and not (small or stop.makes_eager):
            return False
        reaching = {known for d in differences for known in self._stops.reaching(d.key)}
        sharing = [known for known in reaching if known is not stop and not known.is_tentative]
        later, finding.effects = finding.effects, []
        if whole or pieces:
            finding.split.append((old, new))
            lost = max(op_count(whole) - op_count(pieces), 0) * stop.makes_eager
            cost = max(op_count(whole) - lost, op_count(pieces)) + EAGER_WEIGHT * lost
            others = [known for known in sharing if known.site.side is stop.site.side]
            text = _split_text(whole, pieces, is_new=is_new)
            finding.add_effect(
                text + f", with {counted(len(others), 'other site')}" * bool(others), cost
            )
            for other in others:
                other.finding.add_effect(
                    f"cuts the same subgraphs as {place_of(finding.plain()) or 'another site'}"
                )
        if small:
            what = f"{counted(len(small), 'piece')} of {sizes(small)} ops"
            verb = "leaves" if is_new else "no longer leaves"
            finding.add_effect(f"{verb} {what} too small to compile", sum(small))
        finding.effects += later
        self.of_function |= {difference.key: finding for difference in differences}
        if old and new:
            own = [edit for known in {stop, *reaching} for edit in known.edits()]
            # What a fix brings into the graph is compiled for the first time, and is not new code.
            own += [] if is_new else self._new_functions
            self._take_other_edits(Change(old, new), own)
        return True

    def _take_other_edits(self, change: Change, breaking: list[Edit]) -> None:
        """An edit of its own in the same graphs is a second cause."""
        # The first test reads no IR.
        if set(breaking).issuperset(self._edits()) or set(breaking).issuperset(change.edits()):
            return
        for edit, part in change.blame(change.delta(), guess=False).items():
            if part.added and not any(edit.belongs_with(other) for other in breaking):
                self._add(change, part._replace(retyped=[], reset=[]), edit, with_sizes=False)

    def _take_change(self, difference: Difference) -> None:
        change = Change(*difference.unmatched)
        is_one_sided = not (change.old and change.new)
        if is_one_sided and all(graph.cause for graph in (*change.old, *change.new)):
            return  # Only the number of versions differs, which is a matter of the recompiles.
        change = change.without_versions()
        delta = change.delta()
        blamed = change.blame(delta, guess=True)
        is_superficial = not is_one_sided and delta.category not in ("ops", "dtype")
        is_superficial &= op_count(change.old) == op_count(change.new)
        if is_superficial and not blamed and self._follows_data(difference, delta):
            return
        if not is_one_sided and difference.key in self._recompiles.of_function:
            cause, group = self._recompiles.of_function[difference.key]
            is_value = group.first.category in ("value", "object")
            own = [edit for edit in blamed if is_value and edit.uses(group.variable)]
            # The first version has the first of the values or shapes.
            is_shape = group.first.category == "shape" and delta.category == "shape"
            if is_superficial and (is_shape or len(own) == len(blamed)):
                return
            if not blamed and all(graph.cause for graph in (*change.old, *change.new)):
                return  # A later version, such as that for evaluation, has dynamic sizes too.
            if own and len(own) == len(blamed):
                cause.add_effect(f"the graph also {delta.describe()}")
                return
            blamed = {edit: part for edit, part in blamed.items() if edit not in own}
        parts = blamed.items() if len(blamed) > 1 else [(next(iter(blamed), None), delta)]
        for edit, part in parts:
            self.of_function.setdefault(difference.key, self._add(change, part, edit))

    def _add(
        self, change: Change, delta: Delta, edit: Edit | None, *, with_sizes: bool = True
    ) -> Finding:
        """One edit, or one new type, is one cause in however many graphs."""
        own, retyping = change.finding(delta, edit), _retyping(delta)
        finding = self._known.get(edit or retyping)
        if finding is None:
            self.findings.append(finding := own)
        else:
            finding.cost += own.cost
        for mark in filter(None, (edit, retyping)):
            self._known.setdefault(mark, finding)
        if with_sizes and change.old and change.new:
            finding.add_effect(change.resizing())
            finding.changed.append(change)
        return finding

    def _follows_data(self, difference: Difference, delta: Delta) -> bool:
        """A value that was read on the host becomes a constant of the next graph."""
        graphs = [graph for side in difference.unmatched for graph in side]
        is_rest = all(graph.event.compile.start.continuation for graph in graphs)
        reads = self._stops.shared[difference.key] & {"host_read", "random"}
        return difference.follows_data or bool(is_rest and reads and not delta.retyped)


def _on_its_ranks(stop: Stop, graphs: list[Graph]) -> list[Graph]:
    """A rank without the stop has its subgraph whole. One graph may stand for several ranks'."""
    side, ranks = stop.site.side, {event.rank for event in stop.site.events}
    if all(graph.event.rank in ranks for graph in graphs):
        return graphs
    there = {(e.home, e.fingerprint, e.op_num) for e in side.events["subgraph"] if e.rank in ranks}
    return [g for g in graphs if (g.event.home, g.event.fingerprint, g.event.op_num) in there]


def _retyping(delta: Delta) -> Hashable:
    pair = delta.type_change
    if pair is None:
        return None
    return tuple(without_sizes(op.types) for op in pair) if delta.changes_dtypes else "sizes"


def _split_text(whole: list[Graph], pieces: list[Graph], *, is_new: bool) -> str:
    if not pieces:
        return f"{'loses' if is_new else 'gains'} {described(whole)}"
    if not whole:
        return f"{'leaves' if is_new else 'no longer leaves'} {described(pieces)}"
    if not is_new:
        return f"turns {described(pieces)} into {described(whole)}"
    if len(pieces) > len(whole):
        if all(graph.event.op_num is None for graph in pieces):
            return f"splits {described(whole)} into {len(pieces)}"
        return f"splits {described(whole)} into {sizes(graph.event.op_num for graph in pieces)}"
    return f"turns {described(whole)} into {described(pieces)}"


def _with_inlined_joined(differences: list[Difference]) -> list[Difference]:
    """A function that one run compiles on its own and the other inlines joins its caller."""
    if all(all(difference.everything) for difference in differences):
        return differences
    callers = {
        (side, graph.side.name(name)): difference
        for difference in differences
        for side in (0, 1)
        for graph in difference.unmatched[side]
        for name in graph.callees
    }
    joined: set[Difference] = set()
    hosts: set[Difference] = set()
    for difference in differences:
        for side in (0, 1):
            caller = None if difference.everything[side] else callers.get((side, difference.key[1]))
            if caller and caller not in joined and difference not in hosts:
                caller.unmatched[1 - side].extend(difference.unmatched[1 - side])
                joined.add(difference)
                hosts.add(caller)
    return [difference for difference in differences if difference not in joined]
