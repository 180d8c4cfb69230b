"""Sorts the lines of a file by the process that printed them, and cleans them."""

import collections
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson

from sotlog.importing.limits import LONGEST_LINE, line_too_long
from sotlog.importing.text.prefix_finder import PrefixFinder
from sotlog.importing.text.prefixes import Mark, time_ns_of
from sotlog.importing.text.source import Chunk
from sotlog.logtext.terminal import drawn_last, without_escapes

_DOCKER_RECORD = re.compile(r'\{(?=.*"log": ?")(?=.*"stream": ?"std(?:out|err)")')
_PADDED = 0.9


class Block(NamedTuple):
    """Whole lines of one process, each with its newline."""

    text: str
    # Of each line in its file.
    numbers: Sequence[int]
    # Of each line, where a prefix has them.
    times_ns: Sequence[int | None] | None = None
    label: tuple[str, ...] = ()
    rank: int | None = None


# A line's number, mark and text. That of a line in pieces is still growing.
_Line = tuple[int, Mark, str | io.StringIO]
# Each process's latest line, of which more may come.
_Held = dict[tuple[str, ...], list[_Line]]


def _from_docker(record: str) -> tuple[Mark, str]:
    """Docker's own log files hold each line in JSON, and a long one in pieces."""
    try:
        fields = orjson.loads(record) if _DOCKER_RECORD.match(record) else None
    except ValueError:
        fields = None
    if not fields or not isinstance(fields.get("log"), str):
        return Mark(), record
    text, time_ns = without_escapes(fields["log"]), time_ns_of(str(fields.get("time")))
    mark = Mark(time_ns=time_ns, is_partial=not text.endswith("\n"))
    return mark, text.removesuffix("\n").replace("\n", " ")


class Cleaner:
    def __init__(self, file_name: str, landmark: re.Pattern[str]) -> None:
        self._file_name, self._landmark = file_name, landmark
        # The first prefix that was taken off, and its line.
        self.prefix: tuple[str, int] | None = None
        # How many lines were `joined` to another or `redrawn` by a progress bar, and the first.
        self.changed: dict[str, list[int]] = collections.defaultdict(lambda: [0, 0])

    def blocks(self, chunks: Iterable[Chunk]) -> Iterator[Block]:
        blocks = (
            Block(self._without_noise(text), range(first, first + count))
            for first, count, text in chunks
        )
        for block in _without_padding(self._without_prefixes(self._unwrapped(blocks))):
            yield self._as_last_seen(block) if "\r" in block.text else block

    @staticmethod
    def _without_noise(text: str) -> str:
        text = without_escapes(text)
        # Files that were joined have a BOM each.
        for noise, rest in (("\0", ""), ("\n\ufeff", "\n")):
            text = text.replace(noise, rest) if noise[-1] in text else text
        return text

    def _unwrapped(self, blocks: Iterator[Block]) -> Iterator[Block]:
        held: _Held = {}
        for index, block in enumerate(blocks):
            # An excerpt's first line may be cut.
            if held or (not index and any(map(_DOCKER_RECORD.match, _lines(block)[:2]))):
                marks, texts = zip(*map(_from_docker, _lines(block)), strict=True)
                yield from self._sorted(block, marks, texts, held)
            else:
                yield block
        yield from map(_block_of, held.values())

    def _without_prefixes(self, blocks: Iterator[Block]) -> Iterator[Block]:
        prefix, finder = None, PrefixFinder(self._landmark)
        held: _Held = {}
        for block in blocks:
            if prefix is None and (prefix := finder.look_at(block.text)):
                lines = _lines(block)
                rests = zip(lines, prefix.split(lines)[1], block.numbers, strict=True)
                self.prefix = next((x.removesuffix(rest), n) for x, rest, n in rests if x != rest)
            if prefix:
                yield from self._sorted(block, *prefix.split(_lines(block)), held)
            else:
                yield block
        yield from map(_block_of, held.values())

    def _sorted(
        self, block: Block, marks: Sequence[Mark], texts: Sequence[str], held: _Held
    ) -> Iterator[Block]:
        if block.times_ns:
            timed = zip(marks, block.times_ns, strict=True)
            marks = [mark._replace(time_ns=mark.time_ns or time_ns) for mark, time_ns in timed]
        touched = set()
        for line in zip(block.numbers, marks, texts, strict=True):
            mark = line[1]
            if (earlier := held.get(mark.label)) is None:
                held[mark.label] = [line]
            elif mark.is_continued or earlier[-1][1].is_partial:
                self._note("joined", line[0])
                earlier[-1] = self._joined(earlier[-1], line)
            else:
                earlier.append(line)
                touched.add(mark.label)
        for lines in [lines for label, lines in held.items() if label in touched]:
            yield _block_of(lines[:-1])
            del lines[:-1]

    def _joined(self, first: _Line, more: _Line) -> _Line:
        number, _, text = first
        if isinstance(text, str):
            text = io.StringIO(text, newline="\n")
            text.seek(0, io.SEEK_END)
        text.write(str(more[2]))
        if text.tell() > LONGEST_LINE:
            raise line_too_long(number, self._file_name)
        return number, more[1], text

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


def _without_padding(blocks: Iterator[Block]) -> Iterator[Block]:
    """Text that is copied from a terminal has its lines filled up with spaces."""
    is_padded = None
    for block in blocks:
        if is_padded is None:
            is_padded = block.text.count(" \n") > _PADDED * len(block.numbers)
        if is_padded:
            block = block._replace(text="".join(f"{line.rstrip(' ')}\n" for line in _lines(block)))
        yield block


def _block_of(lines: list[_Line]) -> Block:
    numbers, marks, texts = zip(*lines, strict=True)
    times = [mark.time_ns for mark in marks]
    text = "\n".join([text if type(text) is str else text.getvalue() for text in texts]) + "\n"
    return Block(text, numbers, times if any(times) else None, marks[0].label, marks[0].rank)
