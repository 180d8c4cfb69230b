"""IR as text for people: one op a line."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

from sotlog.analysis.prints import Print, aligned
from sotlog.core.text import printable
from sotlog.ir.dialects import DIALECTS

# A piece of a line, after its role.
Token = tuple[str, str]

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


def op_tokens(source: Print, position: int) -> list[Token]:
    op = source.ops[position]
    tokens = [("", _INDENT * op.depth)]
    if op.op is None:
        return [*tokens, ("note", op.attributes)]
    dialect = DIALECTS[str(source.dialect)]
    # The name of an input or output is all that it has to say.
    is_named = dialect.is_input_or_output(op)
    if op.results:
        tokens += [("value", ", ".join(op.results)), ("", " = ")]
    tokens += [("op", op.op), ("", "("), ("value", ", ".join(op.operands)), ("", ")")]
    if attributes := dialect.name_of(op) if is_named else dialect.shown_attributes(op):
        tokens += [("", " "), ("attributes", f"{{{attributes}}}")]
    if op.region_arguments:
        tokens += [("", " ^("), ("value", ", ".join(op.region_arguments)), ("", ")")]
    if op.result_types:
        tokens += [("", " -> "), ("type", ", ".join(op.result_types))]
    return tokens


def token_lines(source: Print) -> Iterator[tuple[int | None, list[Token]]]:
    """Each line with the position of its op. The `else` between two regions has none."""
    regions: dict[int | None, int] = {}
    for position, op in enumerate(source.ops):
        if op.region != regions.get(op.parent, 0):
            regions[op.parent] = op.region
            yield None, [("", _INDENT * (op.depth - 1)), ("op", "else")]
        yield position, op_tokens(source, position)


def _text(source: Print, position: int | None, tokens: list[Token], style: Style) -> str:
    if position is not None and (op := source.ops[position]).op:
        notes = [style.shapes and op.symbolic_shape, style.lines and source.place(position)]
        if note := "  ".join(text for text in notes if text):
            tokens = [*tokens, ("", " "), ("note", f" # {note}")]
    return "".join(style.paint(text, role) for role, text in tokens)


def print_lines(source: Print, style: Style) -> Iterator[str]:
    if not source.ops:
        yield from printable(source.text).split("\n")
    yield from (_text(source, *line, style) for line in token_lines(source))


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
            text = _text(
                source, position, op_tokens(source, position), style._replace(colour=False)
            )
            yield style.paint(f"{mark} {text}", mark)
        elif index == 0 or index - 1 in shown:
            yield "  ..."
