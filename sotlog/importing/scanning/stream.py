"""Cuts the lines of one process in one file into records, and hands each to its format."""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence

from sotlog.importing.limits import LONGEST_RECORD, record_too_long
from sotlog.importing.scanning import buried
from sotlog.importing.scanning.account import Entry, Outcome
from sotlog.importing.scanning.rows import ImportedRun, LogSite, Process, Spot, new_spot
from sotlog.importing.scanning.rules import MALFORMED, Loop, Reader
from sotlog.importing.text.blocks import Block
from sotlog.logtext.terminal import ends_of_bars
from sotlog.recording.line_masking import LineMasker

CONSOLE = LogSite("console")
PLAIN_TEXT = "other text"
# What a pattern may look at beyond its match.
_LOOKAHEAD = 16 << 10


class Grammar:
    """The rules of all formats."""

    def __init__(self, readers: Sequence[type[Reader]]) -> None:
        self.rules = [(reader, rule) for reader in readers for rule in reader.RULES]
        # The group that tells the rule comes last, where it does not slow the search.
        starts = "|".join(f"{rule.start}()" for _, rule in self.rules) or "(?!)"
        self.start = re.compile(starts)
        self.next_start = re.compile(f"\n(?:{starts})")
        self.landmark = re.compile("|".join(reader.LANDMARK for reader in readers) or "(?!)")
        assert self.start.groups == len(self.rules), "a rule's start has a group or a bare |"


class Stream:
    def __init__(
        self,
        run: ImportedRun,
        grammar: Grammar,
        log_file: str,
        rank: int | None,
        host: "Stream | None",
    ) -> None:
        """The process of `host` gets its log rows, until a compiler's record turns up."""
        self._host, self._masker = host, LineMasker()
        self.run, self.log_file, self.rank = run, log_file, rank
        self._grammar = grammar
        self._readers: dict[type[Reader], Reader] = {}
        self._entries: dict[tuple[Outcome, str], Entry] = {}
        self._buried = buried.BuriedMessages(grammar.landmark)
        self._text = ""
        self._numbers: Sequence[int] = ()
        self._times: Sequence[int | None] | None = None
        # The line that the current record begins in.
        self._index = 0
        # Where the next line begins that a rule may take.
        self._plain_end = 0
        self._enough = _LOOKAHEAD

    @functools.cached_property
    def process(self) -> Process:
        """The one that the lines belong to, unless a record names its own."""
        return self._host.process if self._host else self.run.new_process(self.rank)

    def reader(self, kind: type[Reader]) -> Reader:
        if kind not in self._readers:
            if self._host and not kind.ONLY_LOGS:
                self._host, self.process = None, self.run.new_process(self.rank)
            self._readers[kind] = kind(self)
        return self._readers[kind]

    def spot(self, offset: int) -> Spot:
        """Of the line so many below the current record's first."""
        index = self._index + offset
        time_ns = self._times[index] if self._times else None
        return new_spot((self.log_file, self._numbers[index], time_ns))

    def numbers_of(self, records: Iterable[str]) -> list[int]:
        """The line of each part of the current record. The parts lack their last newline."""
        numbers, index = self._numbers, self._index - 1
        return [
            numbers[(index := index + (more := part.count("\n")) + 1) - more] for part in records
        ]

    def log_lines(self, site: LogSite, text: str) -> None:
        """Store the current record, or its beginning, as a row for each line that is not blank."""
        lines = self._masker.masked_lines(text.removesuffix("\n"))
        span = slice(self._index, self._index + len(lines))
        numbers: Iterable[int] = self._numbers[span]
        times: Iterable[int | None] | None = self._times and self._times[span]
        if not all(is_text := list(map(str.strip, lines))):
            lines = list(itertools.compress(lines, is_text))
            numbers = itertools.compress(numbers, is_text)
            times = times and itertools.compress(times, is_text)
        if lines:
            self.process.logs(site, lines, self.log_file, numbers, times)

    def check_for_landmarks(self, text: str) -> None:
        """For text that is kept as it is, and begins at the current line."""
        if (start := self._buried.first_in(text)) is not None:
            self._warn_of_buried(text, start)

    def _warn_of_buried(self, text: str, start: int) -> None:
        self.run.warn(buried.WARNING, self.spot(text.count("\n", 0, start)))
        self._buried.stop_looking()

    def _before_buried(self, plain: str) -> str:
        """Up to a record that can be read from where it begins."""
        if (start := self._buried.first_in(plain)) is None:
            return plain
        is_rare = self._buried.are_rare(self.spot(0).log_line)
        if self._readers and is_rare and self._grammar.start.match(plain, start):
            return plain[:start]
        self._warn_of_buried(plain, start)
        return plain

    def keep(self, text: str, outcome: Outcome, what: str) -> None:
        """Store the next lines as plain text, and go past them."""
        self.log_lines(CONSOLE, text)
        self.advance(outcome, what, text.count("\n"))

    def advance(self, outcome: Outcome, what: str, lines: int) -> None:
        """Go past so many lines, and account for them."""
        entry = self._entries.get((outcome, what))
        if entry is None:
            entry = self.run.account.entry(self.log_file, outcome, what, self._numbers[self._index])
            self._entries[outcome, what] = entry
        entry.count += lines
        self._index += lines

    def feed(self, block: Block) -> None:
        held, new = self._numbers, block.numbers
        if self._times or block.times_ns:
            self._times = [
                *(self._times or [None] * len(held)),
                *(block.times_ns or [None] * len(new)),
            ]
        if isinstance(held, range) and isinstance(new, range) and held.stop == new.start:
            self._numbers = range(held.start, new.stop)
        else:
            self._numbers = [*held, *new] if held else new
        self._text += block.text
        if len(self._text) >= self._enough:
            self._scan(len(self._text) - _LOOKAHEAD)

    def finish(self) -> None:
        self._scan(len(self._text) + 1)
        for reader in list(self._readers.values()):
            reader.finish()

    def _scan(self, horizon: int) -> None:
        """Take the records that end before `horizon`. More of the others may come."""
        text, position, self._plain_end = self._text, 0, 0
        while position < horizon and position < len(text):
            end = self._take(text, position, horizon)
            if end == position:
                break
            position = end
        self._text, self._numbers = text[position:], self._numbers[self._index :]
        self._times, self._index = self._times and self._times[self._index :], 0
        if len(self._text) > LONGEST_RECORD:
            raise record_too_long(self._numbers[0], self.log_file)
        # A long record is not matched anew for each block.
        self._enough = min(2 * len(self._text), LONGEST_RECORD) + _LOOKAHEAD

    def _take(self, text: str, position: int, horizon: int) -> int:
        """Returns where the next record begins, which is `position` if this one must wait."""
        if start := self._grammar.start.match(text, position):
            kind, rule = self._grammar.rules[start.lastindex - 1]  # type: ignore[operator]
            if isinstance(rule, Loop):
                return rule.take(self.reader(kind), text, position, horizon)
            if (record := rule.match(text, position)) and (end := record.end()) > position:
                if end >= horizon:
                    return position
                try:
                    passed_over = rule.read(self.reader(kind), record, self.spot(0))
                except MALFORMED:
                    self.keep(record[0], Outcome.UNREADABLE, rule.what)
                    return end
                outcome = Outcome.PASSED_OVER if passed_over else Outcome.READ
                self.advance(outcome, (passed_over or rule).what, text.count("\n", position, end))
                return end
        if self._plain_end <= position:
            following = self._grammar.next_start.search(text, position)
            self._plain_end = following.start() + 1 if following else len(text)
        # A launcher may have made line ends of a bar's carriage returns.
        bars = ends_of_bars(text, position, self._plain_end)
        end = next((at for at in bars if self._grammar.start.match(text, at)), self._plain_end)
        plain = self._before_buried(text[position:end])
        self.keep(plain, Outcome.READ, PLAIN_TEXT)
        return position + len(plain)
