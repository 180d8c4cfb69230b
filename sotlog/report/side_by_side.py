"""Two versions of some IR or of a function, as rows with a left and a right line."""

import difflib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sotlog.analysis.diff.source import Source
from sotlog.analysis.ir_text import Token, op_tokens
from sotlog.analysis.prints import Print, paired
from sotlog.ir.dialects import DIALECTS
from sotlog.ir.model import Op
from sotlog.report import limits
from sotlog.report.highlight import Highlighter

_CONTEXT = 4
_LONGEST_FOLD = 200


class Cell(NamedTuple):
    label: str
    tokens: list[Token]
    # The subgraph that begins with this line.
    heading: str | None = None


class Pair(NamedTuple):
    left: Cell | None
    right: Cell | None
    differs: bool


class Stretch(NamedTuple):
    pairs: list[Pair]
    # Nothing in or near it differs.
    is_folded: bool
    left_out: int = 0


class Versions(NamedTuple):
    titles: tuple[str, ...]
    stretches: list[Stretch]


def _joined(prints: Sequence[Print], *, with_ends: bool) -> tuple[Print, list[Cell]]:
    """The ops of all, with value names that do not clash, and the cell of each."""
    ops: list[Op] = []
    cells: list[Cell] = []
    for number, source in enumerate(prints):
        dialect, first = DIALECTS[str(source.dialect)], len(cells)
        own = source.renamed({v: f"{number} {v}" for op in source.ops for v in op.results})
        for position, op in enumerate(own.ops):
            if with_ends or not dialect.is_input_or_output(op):
                ops.append(op)
                heading = source.subgraph if len(cells) == first else None
                line = source.places[position][1]
                cells.append(Cell(str(line or ""), op_tokens(source, position), heading))
    return Print("", "", prints[0].dialect if prints else None, "", ops, []), cells


def ir_pairs(old: Sequence[Print], new: Sequence[Print]) -> Iterator[Pair]:
    """Pieces are lined up with the whole. Their inputs and outputs would only be in the way."""
    with_ends = len(old) == len(new) == 1
    (was, left), (now, right) = (_joined(side, with_ends=with_ends) for side in (old, new))
    positions = paired(was, now) if old and new else _one_sided(len(left), len(right))
    for is_kept, run in itertools.groupby(positions, lambda pair: None not in pair):
        olds, news = zip(*run, strict=True)
        yield from _beside(
            [left[i] for i in olds if i is not None],
            [right[j] for j in news if j is not None],
            differs=not is_kept,
        )


def _one_sided(old: int, new: int) -> list[tuple[int | None, int | None]]:
    return [*((i, None) for i in range(old)), *((None, j) for j in range(new))]


def _beside(left: Iterable[Cell], right: Iterable[Cell], *, differs: bool) -> Iterator[Pair]:
    return (Pair(was, now, differs) for was, now in itertools.zip_longest(left, right))


def source_pairs(old: Source, new: Source, highlighter: Highlighter) -> Iterator[Pair]:
    texts = [source.text.rstrip() for source in (old, new)]
    left, right = (
        [Cell(str(n), tokens) for n, tokens in enumerate(highlighter.lines(text), source.line)]
        for source, text in zip((old, new), texts, strict=True)
    )
    matcher = difflib.SequenceMatcher(None, texts[0].split("\n"), texts[1].split("\n"))
    for change, i, next_i, j, next_j in matcher.get_opcodes():
        yield from _beside(left[i:next_i], right[j:next_j], differs=change != "equal")


def _stretches(pairs: Iterable[Pair]) -> list[Stretch]:
    rows = list(pairs)
    notable = (
        index
        for index, (left, right, differs) in enumerate(rows)
        if differs or (left and left.heading) or (right and right.heading)
    )
    near = {at for index in notable for at in range(index - _CONTEXT, index + _CONTEXT + 1)}
    runs = itertools.groupby(enumerate(rows), lambda row: row[0] not in near)
    found = (([pair for _, pair in run], is_far) for is_far, run in runs)
    return [Stretch(own, is_far and len(own) > _CONTEXT) for own, is_far in found]


class Room:
    """The lines that a view may have."""

    def __init__(self) -> None:
        self._lines = limits.SIDE_BY_SIDE_LINES
        self.kept = self.wanted = 0

    def fit(self, titles: tuple[str, ...], pairs: Iterable[Pair]) -> Iterator[Versions]:
        """Nothing, once it is full."""
        self.wanted += 1
        if self._lines > 0:
            self.kept += 1
            yield Versions(titles, list(map(self._fitted, _stretches(pairs))))

    def _fitted(self, stretch: Stretch) -> Stretch:
        is_long = stretch.is_folded and len(stretch.pairs) > _LONGEST_FOLD
        kept = stretch.pairs[: 0 if is_long else self._lines]
        self._lines -= len(kept)
        return Stretch(kept, stretch.is_folded, len(stretch.pairs) - len(kept))
