"""Tells whether the lines of a file have a prefix, and which."""

import re
from collections.abc import Iterator

from sotlog.importing.text.prefixes import DOUBTFUL, KNOWN, Prefix, without_groups
from sotlog.importing.text.unknown_prefixes import learnt_layers

_LONGEST_PREFIX = 200
_MOST_LAYERS = 5
_FEWEST_LINES = 3
_SAMPLED_LINES, _RUN = 1_500, 50
_TAIL, _TAIL_LINES = 4 << 10, 12
# The search is slow. So many characters get all of it, and so many a sample.
_SEARCHED, _SAMPLED = 2 << 20, 32 << 20
_SLICE = 1 << 10
_CONVINCING = 4


def _coverage(layer: re.Pattern[str], lines: list[str], share: float = 0.5) -> int:
    """How many lines have it, if more than that share do. A header or a footer need not."""
    having = [index for index, line in enumerate(lines) if layer.match(line)]
    is_common = having and len(having) > share * (having[-1] - having[0])
    return len(having) if is_common and len(having) >= min(len(lines), _FEWEST_LINES) else 0


def _is_beyond_doubt(layer: re.Pattern[str], lines: list[str], landmark: re.Pattern[str]) -> bool:
    matches = list(filter(None, map(layer.match, lines)))
    revealed = sum(landmark.match(found.string[found.end() :]) is not None for found in matches)
    if revealed or any(map(landmark.match, lines)):
        return revealed > sum(landmark.match(line) is not None for line in lines) / 4
    # A number that never comes again counts lines or epochs, and not ranks.
    names = {found[1] for found in matches}
    return 2 * len(names) <= len(matches) and 2 * _coverage(layer, lines, 0.9) > len(lines)


def _layers(lines: list[str], landmark: re.Pattern[str]) -> Iterator[re.Pattern[str]]:
    for _ in range(_MOST_LAYERS):
        doubtful = (
            d for d in DOUBTFUL if _coverage(d, lines) and _is_beyond_doubt(d, lines, landmark)
        )
        layer = max((*KNOWN, *doubtful), key=lambda known: _coverage(known, lines))
        if not _coverage(layer, lines):
            break
        yield layer
        lines = list(filter(None, Prefix([layer]).split(lines)[1]))
    if sum(landmark.match(line) is not None for line in lines) > _FEWEST_LINES + len(lines) / 50:
        return
    # Any other prefix shows where a line's known beginning stands further right.
    found = list(filter(None, (landmark.search(line, 0, 2 * _LONGEST_PREFIX) for line in lines)))
    examples = [at.string[: at.start()] for at in found if 0 < at.start() <= _LONGEST_PREFIX]
    if 2 * len(examples) > len(found) and (layers := learnt_layers(examples, lines)):
        any_of_them = re.compile("|".join(without_groups(layer) for layer in layers))
        covered = _coverage(any_of_them, lines)
        # In an excerpt of an indented block, one line that was run into is no sign.
        is_whole = examples[0].strip() and covered == len(lines)
        if covered and (len(examples) >= _FEWEST_LINES or is_whole):
            yield from layers


class PrefixFinder:
    """A long header may come first, so it goes on looking until the framework's lines are seen."""

    def __init__(self, landmark: re.Pattern[str]) -> None:
        """`landmark` matches text that frameworks only ever print at the start of a line."""
        self._landmark = landmark
        self._seen = 0
        # How many blocks have ended in lines of a framework's that had no prefix.
        self._without = 0

    def look_at(self, block: str) -> Prefix | None:
        if self._without >= _CONVINCING:
            return None
        is_first, tail = not self._seen, block[-_TAIL:].split("\n")[1:][-_TAIL_LINES:]
        self._seen += len(block)
        self._without += any(map(self._landmark.match, tail))
        if (is_first or self._in(tail)) and (prefix := self._in(_sample(block))):
            return prefix
        if not self._without and self._seen < _SAMPLED and (found := self._search(block)):
            start = block.rfind("\n", 0, found.start()) + 1
            return self._in(block[start : start + 8 * _TAIL].split("\n")[:-1])
        return None

    def _search(self, block: str) -> re.Match[str] | None:
        if self._seen < _SEARCHED:
            return self._landmark.search(block)
        starts = range(0, len(block), 16 * _SLICE)
        return next(
            filter(None, (self._landmark.search(block, at, at + _SLICE) for at in starts)), None
        )

    def _in(self, lines: list[str]) -> Prefix | None:
        layers = list(_layers([line for line in lines if line.strip()], self._landmark))
        return Prefix(layers) if layers else None


def _sample(block: str) -> list[str]:
    """In runs, since every other line would be of one process."""
    lines = block.split("\n")
    step = _RUN * (len(lines) // _SAMPLED_LINES + 1)
    return [line for start in range(0, len(lines), step) for line in lines[start : start + _RUN]]
