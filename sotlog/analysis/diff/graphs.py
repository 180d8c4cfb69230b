"""The subgraphs that only one of two runs has, by function."""

import collections
import functools
from collections.abc import Container, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sotlog.analysis.database import Row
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
    prints: "_Prints"

    @functools.cached_property
    def print(self) -> Print | None:
        row = self.prints.row_of(self)
        # Without its fingerprint, an import's graph has no IR on one of the two sides.
        is_comparable = self.event.fingerprint or self.side.evidence.reports is None
        return print_of(row) if row.get("text") and is_comparable else None

    @property
    def callees(self) -> list[str]:
        """The names of the functions that were inlined into it."""
        return self.prints.row_of(self).get("callees") or []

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


class _Prints:
    """Reads the IR of all the graphs that may be needed, when the first is."""

    def __init__(self) -> None:
        self.wanted: dict[Side, list[Graph]] = {}

    def row_of(self, graph: Graph) -> Row:
        return self._rows.get((graph.side, graph.event.process, graph.event.name), {})

    @functools.cached_property
    def _rows(self) -> dict[Hashable, Row]:
        def rows_of(side: Side) -> dict[Hashable, Row]:
            events = (graph.event for graph in self.wanted[side])
            wanted = [
                {"process": event.process, "subgraph": event.name, "compile_id": event.compile_id}
                for event in events
            ]
            rows = read(side.evidence.database, "prints", wanted=wanted) if wanted else ()
            return {(side, row["process"], row["subgraph"]): row for row in rows}

        with ThreadPoolExecutor() as pool:
            return {
                key: row for rows in pool.map(rows_of, self.wanted) for key, row in rows.items()
            }


def _distinct(
    side: Side, explained: Container[Event], prints: _Prints
) -> dict[Function, list[Graph]]:
    """Ranks and recompiles repeat a graph. Two equal pieces of one function stay two."""
    graphs: dict[Hashable, Graph] = {}
    copies = collections.Counter[Hashable]()
    for event in side.events["subgraph"]:
        graph = Graph(side, event, prints)
        if event.compile.recompile not in explained:
            same = event.process, graph.key, graph.content
            copies[same] += not graph.cause or not copies[same]
            graphs.setdefault((graph.key, graph.content, copies[same]), graph)
    return grouped(graphs.values(), lambda graph: graph.key)


def _representatives(graphs: list[Graph]) -> list[Graph]:
    """Without the versions that differ from an earlier one only by their data."""
    if not any(graph.cause in _FROM_DATA for graph in graphs):
        return graphs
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
    prints = _Prints()
    sides = _distinct(old, explained, prints), _distinct(new, explained, prints)
    only_old, only_new = _unmatched(*([g for gs in side.values() for g in gs] for side in sides))
    keys = dict.fromkeys(graph.key for graph in (*only_new, *only_old))
    for side, graphs in zip((old, new), sides, strict=True):
        wanted = [graph for key in keys for graph in graphs.get(key, ())]
        prints.wanted[side] = [] if old.evidence.is_blank else wanted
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
