"""The drawings of a page. Laying a graph out is slow, so only the first few are drawn."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from sotlog.analysis import drawing
from sotlog.analysis.database import Database, Row
from sotlog.analysis.diff.pairing import grouped
from sotlog.analysis.ir_text import Style
from sotlog.analysis.prints import Print
from sotlog.analysis.wording import place_of
from sotlog.report import limits
from sotlog.report.page import Page

_SVG = re.compile(r"<svg.*", re.DOTALL)
# The page styles a drawing, and has many, whose ids would clash.
_UNUSED = re.compile(r'<!--.*?-->\n| (?:id|fill|stroke|font-\w+|xml:space)="[^"]*"(?=[^<>]*>)')

# It gets `svg`, and `cut` if only a part is drawn.
Holder = dict[str, Any]


class Drawings:
    def __init__(self) -> None:
        self._waiting: list[tuple[Holder, str]] = []
        self._wanted = 0
        self._room = limits.DRAWN_NODES

    def add_ops(self, holder: Holder, source: Print) -> None:
        holder["has_drawing"] = True
        self._wanted += 1
        if self._room > 0:
            only = None
            if len(source.ops) > limits.NODES_OF_A_DRAWING:
                only = drawing.first_ops(source, limits.NODES_OF_A_DRAWING)
            dot = drawing.op_graph(source, Style(), only)
            self._add(holder, dot, len(only or source.ops), len(source.ops))

    def add_backward(self, holder: Holder, nodes: Sequence[Row]) -> None:
        self._wanted += 1
        if self._room > 0:
            first = nodes[: limits.NODES_OF_A_DRAWING]
            self._add(holder, drawing.backward_graph(first), len(first), len(nodes))

    def _add(self, holder: Holder, dot: str, nodes: int, total: int) -> None:
        self._room -= nodes
        if nodes < total:
            holder["cut"] = f"The first {nodes:,} of {total:,} nodes are drawn."
        self._waiting.append((holder, dot))

    def draw(self, page: Page, remedy: str) -> None:
        graphs = [dot for _, dot in self._waiting]
        pictures = drawing.pictures(graphs, "svg", limits.DRAWING_SECONDS) if graphs else []
        for (holder, _), picture in zip(self._waiting, pictures, strict=False):
            holder["svg"] = _UNUSED.sub("", _SVG.findall(picture.decode())[0])
        page.note_cut("subgraphs", len(pictures), self._wanted, "drawings", remedy)


def backward_graphs(database: Database, of_rank: str, drawings: Drawings) -> Iterator[Holder]:
    rows = database.rows(
        f"""SELECT DISTINCT ON (graph, node) graph, node, name, next_ids, file, line, step
        FROM grad_nodes WHERE {of_rank} AND node IS NOT NULL
        ORDER BY min(seq) OVER (PARTITION BY graph), node"""
    )
    for nodes in grouped(rows, lambda row: row["graph"]).values():
        places = list(map(place_of, nodes[: limits.NODES_OF_A_DRAWING]))
        holder = {"nodes": len(nodes), "step": nodes[0]["step"], "places": places}
        drawings.add_backward(holder, nodes)
        yield holder
