"""Aligned text tables. Nothing is ever cut: on a narrow terminal, cells wrap."""

import itertools
from collections.abc import Iterator, Sequence

from sotlog.core.text import printable

_GAP = "  "
# Narrower than this, a wrapped cell is harder to read than a list of names and values.
_NARROWEST = 14


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(int(wcswidth(text)), 0)


def wrap(text: str, width: int) -> list[str]:
    lines = []
    while _width(text) > width:
        end = width
        while end > 1 and _width(text[:end]) > width:
            end -= 1
        # Prefer to break at a space, then after a separator within a name.
        cut = text.rfind(" ", width // 3, end + 1)
        if cut < 0:
            cut = max(text.rfind(mark, width // 3, end) + 1 for mark in "./_,(") or end
        lines.append(text[:cut])
        text = text[cut:].removeprefix(" ")
    return [*lines, text]


def _lines(cell: str) -> list[str]:
    return printable(cell).expandtabs(4).split("\n")


def _fitted(natural: list[int], least: list[int], room: int) -> list[int] | None:
    """Narrow the widest columns until all fit."""
    for cap in range(min(max(natural), room), 0, -1):
        widths = [max(min(width, cap), floor) for width, floor in zip(natural, least, strict=True)]
        if sum(widths) <= room:
            return widths
    return None


def table_lines(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    numeric: Sequence[bool],
    width: int | None,
) -> Iterator[str]:
    """`width` is that of the terminal, or None where lines may be as long as they are."""
    cells = [[_lines(cell) for cell in row] for row in (header, *rows)]
    widths = [
        max(_width(line) for cell in column for line in cell) for column in zip(*cells, strict=True)
    ]
    room = None if width is None else width - len(_GAP) * (len(header) - 1)
    if room is not None and sum(widths) > room and rows:
        least = [
            natural if is_number else min(natural, max(_NARROWEST, _width(name)))
            for natural, name, is_number in zip(widths, header, numeric, strict=True)
        ]
        fitted = _fitted(widths, least, room)
        if fitted is None:
            for index, row in enumerate(rows):
                yield from [""] * bool(index)
                yield from record_lines(list(zip(header, row, strict=True)), width)
            return
        widths = fitted
    cells.insert(1, [["-" * size] for size in widths])
    for cell_row in cells:
        wrapped = [
            [piece for line in cell for piece in wrap(line, size)]
            for cell, size in zip(cell_row, widths, strict=True)
        ]
        for pieces in itertools.zip_longest(*wrapped, fillvalue=""):
            yield _GAP.join(map(_padded, pieces, widths, numeric)).rstrip()


def _padded(text: str, width: int, right: bool) -> str:
    padding = " " * (width - _width(text))
    return padding + text if right else text + padding


def record_lines(pairs: Sequence[tuple[str, str]], width: int | None) -> Iterator[str]:
    """Names and values, one under another."""
    name_width = max(_width(name) for name, _ in pairs)
    room = None if width is None else max(width - name_width - len(_GAP), _NARROWEST)
    for name, value in pairs:
        lines = [
            piece for line in _lines(value) for piece in (wrap(line, room) if room else [line])
        ]
        for label, line in itertools.zip_longest([printable(name)], lines, fillvalue=""):
            yield f"{_padded(label, name_width, False)}{_GAP}{line}".rstrip()
