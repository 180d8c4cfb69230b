"""The subgraphs that only one of two runs has, by function."""

import collections
import functools
from collections.abc import Container, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from sotlog.analysis.diff.evidence import Event, Function, read
from sotlog.analysis.diff.ops import Placed, placed_ops, without_sizes
from sotlog.analysis.diff.pairing import grouped, pair_off
from sotlog.analysis.diff.sides import Side
from sotlog.analysis.prints import Print, print_of

_FROM_DATA = ("value", "shape")


@dataclass(eq=False)
class Graph:
    side: Side
    event: Event
    print: Print | None = None
    # The names of the functions that were inlined into it.
    callees: list[str] = field(default_factory=list)

    @property
    def key(self) -> Function:
        return self.side.key(self.event.home)

    @property
    def content(self) -> Hashable:
        return self.event.fingerprint or (self.key, self.event.op_num)

    @property
    def cause(self) -> str | None:
        """Of the recompile that made it."""
        recompile = self.event.compile.recompile
        return (recompile.category or "other") if recompile else None

    @functools.cached_property
    def ops(self) -> list[Placed]:
        return list(placed_ops(self.print)) if self.print else []

    @functools.cached_property
    def outline(self) -> Hashable:
        """What stays the same with other data."""
        ops = tuple((op.name, without_sizes(op.types)) for op in self.ops if not op.is_input)
        return ops or self.event.op_num


@dataclass(eq=False)
class Difference:
    """Each list has the older side and then the newer."""

    key: Function
    unmatched: tuple[list[Graph], list[Graph]]
    # With the matched ones and all versions.
    everything: tuple[list[Graph], list[Graph]]

    @property
    def follows_data(self) -> bool:
        """Both runs made versions of it for other values or shapes, from the same weights."""
        if not all(any(graph.cause in _FROM_DATA for graph in side) for side in self.everything):
            return False
        return _fixed_inputs(self.everything[0]) == _fixed_inputs(self.everything[1])


def _fixed_inputs(graphs: list[Graph]) -> set[str]:
    """The types of the inputs that every version of a piece has."""
    fixed: set[str] = set()
    for versions in grouped(graphs, lambda graph: graph.event.line).values():
        inputs = ({op.types for op in graph.ops if op.is_input} for graph in versions)
        fixed |= set.intersection(*inputs)
    return fixed


def _distinct(side: Side, explained: Container[Event]) -> dict[Function, list[Graph]]:
    """Ranks and recompiles repeat a graph. Two equal pieces of one function stay two."""
    graphs: dict[Hashable, Graph] = {}
    copies = collections.Counter[Hashable]()
    for event in side.events["subgraph"]:
        graph = Graph(side, event)
        if event.compile.recompile not in explained:
            same = event.process, graph.key, graph.content
            copies[same] += not graph.cause or not copies[same]
            graphs.setdefault((graph.key, graph.content, copies[same]), graph)
    return grouped(graphs.values(), lambda graph: graph.key)


def _load(side: Side, graphs: list[Graph]) -> None:
    by_name = grouped(graphs, lambda graph: (graph.event.process, graph.event.name))
    wanted = [
        {"process": process, "subgraph": name, "compile_id": alike[0].event.compile_id}
        for (process, name), alike in by_name.items()
    ]
    for row in read(side.evidence.database, "prints", wanted=wanted) if wanted else ():
        source = print_of(row) if row["text"] else None
        for graph in by_name[row["process"], row["subgraph"]]:
            graph.print, graph.callees = source, row["callees"] or []


def _representatives(graphs: list[Graph]) -> list[Graph]:
    """Without the versions that differ from an earlier one only by their data."""
    seen: set[Hashable] = set()
    kept = []
    for graph in graphs:
        if graph.cause not in _FROM_DATA or graph.outline not in seen:
            kept.append(graph)
        seen.add(graph.outline)
    return kept


def _unmatched(old: Iterable[Graph], new: Iterable[Graph]) -> tuple[list[Graph], list[Graph]]:
    _, only_old, only_new = pair_off(
        old, new, lambda graph: (graph.key, graph.content), lambda graph: graph.content
    )
    return only_old, only_new


def differences(old: Side, new: Side, explained: Container[Event]) -> list[Difference]:
    """`explained` has the recompiles that are findings, and so stand for their graphs."""
    sides = _distinct(old, explained), _distinct(new, explained)
    only_old, only_new = _unmatched(*([g for gs in side.values() for g in gs] for side in sides))
    keys = dict.fromkeys(graph.key for graph in (*only_new, *only_old))
    involved = [[graph for key in keys for graph in side.get(key, ())] for side in sides]
    if not old.evidence.is_blank:
        with ThreadPoolExecutor() as pool:
            list(pool.map(_load, (old, new), involved))
    left = _unmatched(
        *([g for key in keys for g in _representatives(s.get(key, []))] for s in sides)
    )
    were, are = (grouped(graphs, lambda graph: graph.key) for graphs in left)
    return [
        Difference(
            key,
            (were.get(key, []), are.get(key, [])),
            (sides[0].get(key, []), sides[1].get(key, [])),
        )
        for key in keys
        if key in were or key in are
    ]
