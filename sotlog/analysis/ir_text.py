"""IR as text for people: one op a line, and as a graph in Graphviz's language."""

import difflib
import json
from collections.abc import Iterator
from typing import NamedTuple

from sotlog.analysis.prints import Print, aligned
from sotlog.core.text import printable
from sotlog.ir.dialects import DIALECTS

_INDENT = "    "
_COLOURS = {"op": "1;34", "value": "36", "type": "33", "note": "2", "+": "32", "-": "31"}


class Style(NamedTuple):
    shapes: bool = False
    lines: bool = False
    colour: bool = False

    def paint(self, text: str, role: str) -> str:
        text = printable(text)
        is_painted = self.colour and text and role in _COLOURS
        return f"\x1b[{_COLOURS[role]}m{text}\x1b[0m" if is_painted else text


def _op_text(source: Print, position: int, style: Style) -> str:
    op = source.ops[position]
    if op.op is None:
        return _INDENT * op.depth + style.paint(op.attributes, "note")
    results, operands = (style.paint(", ".join(v), "value") for v in (op.results, op.operands))
    dialect = DIALECTS[str(source.dialect)]
    # The name of an input or output is all that it has to say.
    is_named = dialect.is_input_or_output(op)
    attributes = dialect.name_of(op) if is_named else dialect.shown_attributes(op)
    notes = [style.shapes and op.symbolic_shape, style.lines and source.place(position)]
    note = "  ".join(text for text in notes if text)
    parts = [
        results and f"{results} =",
        f"{style.paint(op.op, 'op')}({operands})",
        attributes and printable(f"{{{attributes}}}"),
        op.region_arguments and f"^({style.paint(', '.join(op.region_arguments), 'value')})",
        op.result_types and f"-> {style.paint(', '.join(op.result_types), 'type')}",
        note and style.paint(f" # {note}", "note"),
    ]
    return _INDENT * op.depth + " ".join(part for part in parts if part)


def print_lines(source: Print, style: Style) -> Iterator[str]:
    if not source.ops:
        yield from printable(source.text).split("\n")
    regions: dict[int | None, int] = {}
    for position, op in enumerate(source.ops):
        if op.region != regions.get(op.parent, 0):
            regions[op.parent] = op.region
            yield _INDENT * (op.depth - 1) + style.paint("else", "op")
        yield _op_text(source, position, style)


def diff_lines(old: Print, new: Print, style: Style, context: int | None = None) -> Iterator[str]:
    """With `context`, only so many unchanged ops stand around each change."""
    yield style.paint(f"--- {old.subgraph} {old.stage}", "-")
    yield style.paint(f"+++ {new.subgraph} {new.stage}", "+")
    if not (old.ops and new.ops):
        changes = difflib.unified_diff(old.text.split("\n"), new.text.split("\n"), lineterm="")
        yield from (style.paint(line, line[0]) for line in list(changes)[2:])
        return
    rows, reach = list(aligned(old, new)), context or 0
    changed = [index for index, row in enumerate(rows) if row[0] != " " or context is None]
    shown = {near for index in changed for near in range(index - reach, index + reach + 1)}
    for index, (mark, source, position) in enumerate(rows):
        if index in shown:
            text = _op_text(source, position, style._replace(colour=False))
            yield style.paint(f"{mark} {text}", mark)
        elif index == 0 or index - 1 in shown:
            yield "  ..."


def _quoted(*lines: str | None) -> str:
    # JSON's escapes for quotes, backslashes and newlines are also those of DOT.
    return json.dumps("\n".join(printable(line) for line in lines if line), ensure_ascii=False)


def dot_lines(source: Print, style: Style) -> Iterator[str]:
    """A node for each op, an edge for each use of a value, and a box around each region."""
    dialect = DIALECTS[str(source.dialect)]
    children: dict[int | None, dict[int, list[int]]] = {}
    makers: dict[str, int] = {}
    for position, op in enumerate(source.ops):
        children.setdefault(op.parent, {}).setdefault(op.region, []).append(position)
        makers |= dict.fromkeys((*op.results, *op.region_arguments), position)

    def nodes(positions: list[int]) -> Iterator[str]:
        for position in positions:
            op = source.ops[position]
            is_named = dialect.is_input_or_output(op)
            label = _quoted(
                op.op or "?",
                dialect.name_of(op) if is_named else None,
                (style.shapes and op.symbolic_shape) or ", ".join(op.result_types),
                source.place(position) if style.lines else None,
            )
            fill = "#eeeeee" if is_named else "#dbe9f6"
            yield f'n{position} [label={label}, fillcolor="{fill}"];'
            for region, inner in children.get(position, {}).items():
                yield f"subgraph cluster_{position}_{region} {{"
                yield f"label={_quoted(f'{op.op}, region {region}')}; style=dashed;"
                yield from nodes(inner)
                yield "}"
                yield f"n{inner[-1]} -> n{position} [style=dashed];"

    yield f"digraph {_quoted(source.subgraph)} {{"
    yield 'graph [fontname="sans-serif"];'
    yield 'node [shape=box, style="rounded,filled", fontname="sans-serif", fontsize=10];'
    yield from nodes(children.get(None, {}).get(0, []))
    for position, op in enumerate(source.ops):
        yield from (f"n{makers[value]} -> n{position};" for value in op.operands if value in makers)
    yield "}"
