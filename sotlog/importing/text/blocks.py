"""Sorts the lines of a file by the process that printed them, and cleans them."""

import collections
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson

from sotlog.importing.text.prefixes import Line, find_prefix, time_ns_of
from sotlog.importing.text.source import Chunk
from sotlog.logtext.terminal import drawn_last, without_escapes

_DOCKER_RECORD = re.compile(r'\{"log":".*","stream":"std(?:out|err)",')
_FIRST_SAMPLE = 2_000
_LATER_SAMPLE = 200


class Block(NamedTuple):
    """Whole lines of one process, each with its newline."""

    text: str
    # Of each line in its file.
    numbers: Sequence[int]
    # Of each line, where a prefix has them.
    times_ns: Sequence[int | None] | None = None
    label: tuple[str, ...] = ()
    rank: int | None = None


def _from_docker(record: str) -> Line:
    """Docker's own log files hold each line in JSON, and a long one in pieces."""
    if not _DOCKER_RECORD.match(record):
        return Line(record)
    try:
        fields = orjson.loads(record)
    except ValueError:
        return Line(record)
    text, time_ns = without_escapes(fields["log"]), time_ns_of(str(fields.get("time")))
    is_partial = not text.endswith("\n")
    return Line(text.removesuffix("\n").replace("\n", " "), (), None, time_ns, is_partial)


class Cleaner:
    def __init__(self, landmark: re.Pattern[str]) -> None:
        self._landmark = landmark
        # The first prefix that was taken off, and its line.
        self.prefix: tuple[str, int] | None = None
        # How many lines were `joined` to another or `redrawn` by a progress bar, and the first.
        self.changed: dict[str, list[int]] = collections.defaultdict(lambda: [0, 0])

    def blocks(self, chunks: Iterable[Chunk]) -> Iterator[Block]:
        blocks = (
            Block(self._without_noise(text), range(first, first + count))
            for first, count, text in chunks
        )
        for block in self._without_prefixes(self._unwrapped(blocks)):
            yield self._as_last_seen(block) if "\r" in block.text else block

    @staticmethod
    def _without_noise(text: str) -> str:
        text = without_escapes(text)
        # Files that were joined have a BOM each.
        for noise, rest in (("\0", ""), ("\n\ufeff", "\n")):
            text = text.replace(noise, rest) if noise[-1] in text else text
        return text

    def _unwrapped(self, blocks: Iterator[Block]) -> Iterator[Block]:
        held: dict[tuple[str, ...], tuple[int, Line]] = {}
        for block in blocks:
            first_lines = block.text[:100_000].split("\n", 2)[:2]
            if held or any(map(_DOCKER_RECORD.match, first_lines)):
                yield from self._sorted(block, map(_from_docker, _lines(block)), held)
            else:
                yield block
        yield from _last_lines(held)

    def _without_prefixes(self, blocks: Iterator[Block]) -> Iterator[Block]:
        prefix = None
        held: dict[tuple[str, ...], tuple[int, Line]] = {}
        for index, block in enumerate(blocks):
            # A long header may come first. Looking ever more rarely keeps that cheap.
            if prefix is None and not index & (index - 1):
                lines = _lines(block)
                step = len(lines) // (_LATER_SAMPLE if index else _FIRST_SAMPLE) + 1
                prefix = find_prefix(lines[::step], self._landmark)
                for line, number in zip(lines, block.numbers, strict=True) if prefix else ():
                    if prefix and (rest := prefix.strip(line).text) != line:
                        self.prefix = line.removesuffix(rest), number
                        break
            if prefix:
                yield from self._sorted(block, map(prefix.strip, _lines(block)), held)
            else:
                yield block
        yield from _last_lines(held)

    def _sorted(
        self, block: Block, lines: Iterable[Line], held: dict[tuple[str, ...], tuple[int, Line]]
    ) -> Iterator[Block]:
        """`held` has each process's latest line, of which more may come."""
        complete = collections.defaultdict(list)
        for index, (number, line) in enumerate(zip(block.numbers, lines, strict=True)):
            if block.times_ns and not line.time_ns:
                line = line._replace(time_ns=block.times_ns[index])
            if before := held.get(line.label):
                if before[1].is_partial or line.is_continued:
                    self._note("joined", number)
                    number, line = before[0], line._replace(text=before[1].text + line.text)
                else:
                    complete[line.label].append(before)
            held[line.label] = number, line
        return map(_block_of, complete.values())

    def _as_last_seen(self, block: Block) -> Block:
        lines = _lines(block)
        for index, line in enumerate(lines):
            if "\r" in line:
                lines[index] = drawn_last(line)
                self._note("redrawn", block.numbers[index])
        return block._replace(text="\n".join(lines) + "\n")

    def _note(self, change: str, number: int) -> None:
        count, first = self.changed[change]
        self.changed[change] = [count + 1, first or number]


def _lines(block: Block) -> list[str]:
    return block.text[:-1].split("\n")


def _block_of(numbered: list[tuple[int, Line]]) -> Block:
    numbers, lines = zip(*numbered, strict=True)
    texts, labels, ranks, times, _, _ = zip(*lines, strict=True)
    return Block(
        "\n".join(texts) + "\n", numbers, times if any(times) else None, labels[0], ranks[0]
    )


def _last_lines(held: dict[tuple[str, ...], tuple[int, Line]]) -> Iterator[Block]:
    return (_block_of([last]) for last in held.values())
