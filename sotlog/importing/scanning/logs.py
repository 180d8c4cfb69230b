"""Reads the files of an import, in the order that their formats need."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sotlog.importing.files import LogFile
from sotlog.importing.limits import LONGEST_RECORD, record_too_long
from sotlog.importing.scanning.account import Outcome
from sotlog.importing.scanning.rows import ImportedRun, Spot
from sotlog.importing.scanning.rules import Dump, DumpFormat, Reader
from sotlog.importing.scanning.stream import Grammar, Stream
from sotlog.importing.strays import strays
from sotlog.importing.text.blocks import Block, Cleaner
from sotlog.importing.text.source import NotTextError, Source
from sotlog.recording.values import shortened

_HANDED_OVER_AT = 1 << 20
_ADDED_UP = (
    "several processes have the same rank, or none, so their compiles are added up. They may be "
    "different jobs, ranks that the log does not name, or one log twice"
)
# A system's journal has a label for each short-lived program, and a process costs files.
_MOST_PLAIN_PROCESSES = 64
_CHANGES = {
    "joined": (Outcome.READ, "pieces of long lines"),
    "redrawn": (Outcome.NOTE, "a line was redrawn, and only its last state is kept"),
}


class Formats(NamedTuple):
    readers: Sequence[type[Reader]]
    dumps: Sequence[DumpFormat]
    # Given a file's beginning: whether others only repeat what it says, and so must come after.
    goes_first: Callable[[str], bool]


class LogReader:
    def __init__(
        self,
        run: ImportedRun,
        formats: Formats,
        encoding: str,
        hand_over: Callable[[LogFile, int | None], None],
    ) -> None:
        """Now and then `hand_over` gets the file being read, and how many bytes have been."""
        self._run, self._formats, self._encoding = run, formats, encoding
        self._grammar, self._hand_over = Grammar(formats.readers), hand_over
        self._unsent = 0
        self._sources: dict[LogFile, Source] = {}

    def read(self, files: Sequence[LogFile]) -> None:
        first: list[LogFile] = []
        later: list[LogFile] = []
        dumps: dict[DumpFormat, dict[Dump, LogFile]] = {kind: {} for kind in self._formats.dumps}
        left_out = strays(files)
        for file in files:
            if file in left_out:
                self._note(file, f"left out, since {left_out[file]}")
                continue
            if (head := self._head(file)) is None:
                continue
            if kind := next((kind for kind in dumps if kind.claims(file.path, head)), None):
                self._sources[file].make_rereadable()
                text = functools.partial(self._dump_text, file, kind)
                dumps[kind][Dump(file.name, file.rank, text)] = file
            else:
                (first if self._formats.goes_first(head) else later).append(file)
        for file in (*first, *later):
            self._read_log(file, self._grammar)
        for kind, claimed in dumps.items():
            for dump in kind.read(self._run, list(claimed)) if claimed else ():
                self._run.account.entry(dump.log_file, Outcome.READ, kind.what, 1).count = 0
                self._run.warn(f"it looks like {kind.what}, and is not", Spot(dump.log_file, 1))
                self._read_log(claimed[dump], Grammar(()))
        self._warn_of_added_processes()

    def _warn_of_added_processes(self) -> None:
        ranks = set()
        for process in self._run.processes:
            if process.first_compile and process.rank in ranks:
                self._run.warn(_ADDED_UP, process.first_compile)
            elif process.first_compile:
                ranks.add(process.rank)

    def _head(self, file: LogFile) -> str | None:
        """None for a file that is no log."""
        source = self._sources[file] = Source(file, self._encoding)
        try:
            head = source.head()
        except NotTextError:
            if file.is_named:
                raise
            self._note(file, "left out, since it is not text, or needs another --encoding")
            return None
        chunk = 1, head.count("\n") + 1, head + "\n"
        return "".join(
            block.text for block in Cleaner(file.name, self._grammar.landmark).blocks([chunk])
        )

    def _note(self, file: LogFile, what: str, line: int | None = None) -> None:
        self._run.account.entry(file.name, Outcome.NOTE, what, line).count = 1

    def _blocks(self, file: LogFile) -> Iterator[Block]:
        source, cleaner = self._sources[file], Cleaner(file.name, self._grammar.landmark)
        for block in cleaner.blocks(source.chunks()):
            yield block
            self._unsent += len(block.text)
            if self._unsent >= _HANDED_OVER_AT:
                self._unsent = 0
                self._hand_over(file, source.bytes_read)
        for change, (count, first) in cleaner.changed.items():
            self._run.account.entry(file.name, *_CHANGES[change], first).count = count
        if cleaner.prefix:
            what = f"a prefix such as {shortened(cleaner.prefix[0])!r} was taken off the lines"
            self._note(file, what, cleaner.prefix[1])

    def _read_log(self, file: LogFile, grammar: Grammar) -> None:
        streams: dict[tuple[str, ...], Stream] = {}
        for block in self._blocks(file):
            if block.label not in streams:
                rank = file.rank if block.rank is None else block.rank
                is_one_of_many = rank is None and len(streams) >= _MOST_PLAIN_PROCESSES
                host = next(iter(streams.values())) if is_one_of_many else None
                streams[block.label] = Stream(self._run, grammar, file.name, rank, host)
            streams[block.label].feed(block)
        for stream in streams.values():
            stream.finish()

    def _dump_text(self, file: LogFile, kind: DumpFormat) -> str:
        pieces, size = [], 0
        for block in self._blocks(file):
            pieces.append(block.text)
            if (size := size + len(block.text)) > LONGEST_RECORD:
                raise record_too_long(1, file.name)
        text = "".join(pieces)
        self._run.account.entry(file.name, Outcome.READ, kind.what, 1).count = text.count("\n")
        return text
