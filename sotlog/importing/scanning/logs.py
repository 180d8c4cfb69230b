"""Reads the files of an import, in the order that their formats need."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sotlog.core.errors import SotlogError
from sotlog.importing.files import LogFile
from sotlog.importing.limits import LONGEST_RECORD
from sotlog.importing.scanning.account import Outcome
from sotlog.importing.scanning.rows import ImportedRun
from sotlog.importing.scanning.rules import Dump, DumpFormat, Reader
from sotlog.importing.scanning.stream import Grammar, Stream
from sotlog.importing.text.blocks import Block, Cleaner
from sotlog.importing.text.source import NotTextError, Source

_CHANGES = {
    "joined": (Outcome.READ, "pieces of long lines"),
    "redrawn": (Outcome.WARNING, "a line was redrawn, and only its last state is kept"),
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
        after_block: Callable[[LogFile, int | None], None],
    ) -> None:
        """`after_block` gets the file that is being read, and how many of its bytes have been."""
        self._run, self._formats, self._encoding = run, formats, encoding
        self._grammar, self._after_block = Grammar(formats.readers), after_block

    def read(self, files: Sequence[LogFile]) -> None:
        first: list[LogFile] = []
        later: list[LogFile] = []
        dumps: dict[DumpFormat, dict[Dump, LogFile]] = {kind: {} for kind in self._formats.dumps}
        for file in files:
            if (head := self._head(file)) is None:
                continue
            if kind := next((kind for kind in dumps if kind.claims(file.path, head)), None):
                text = functools.partial(self._dump_text, file, kind)
                dumps[kind][Dump(file.name, file.rank, text)] = file
            else:
                (first if self._formats.goes_first(head) else later).append(file)
        for file in (*first, *later):
            self._read_log(file, self._grammar)
        for kind, claimed in dumps.items():
            for dump in kind.read(self._run, list(claimed)) if claimed else ():
                self._run.account.entry(dump.log_file, Outcome.READ, kind.what, 1).count = 0
                self._run.account.entry(
                    dump.log_file, Outcome.WARNING, f"it looks like {kind.what}, and is not", 1
                ).count = 1
                self._read_log(claimed[dump], Grammar(()))

    def _head(self, file: LogFile) -> str | None:
        """None for a file that is no log."""
        if not file.can_be_reread:
            return ""
        try:
            head = Source(file, self._encoding).head()
        except NotTextError:
            if file.is_named:
                raise
            what = "it is not text, and was left out"
            self._run.account.entry(file.name, Outcome.WARNING, what, None).count = 1
            return None
        chunk = 1, head.count("\n") + 1, head + "\n"
        return "".join(block.text for block in Cleaner(self._grammar.landmark).blocks([chunk]))

    def _blocks(self, file: LogFile) -> Iterator[Block]:
        source, cleaner = Source(file, self._encoding), Cleaner(self._grammar.landmark)
        for block in cleaner.blocks(source.chunks()):
            yield block
            self._after_block(file, source.bytes_read)
        for change, (count, first) in cleaner.changed.items():
            self._run.account.entry(file.name, *_CHANGES[change], first).count = count

    def _read_log(self, file: LogFile, grammar: Grammar) -> None:
        streams: dict[tuple[str, ...], Stream] = {}
        for block in self._blocks(file):
            if block.label not in streams:
                rank = file.rank if block.rank is None else block.rank
                streams[block.label] = Stream(self._run, grammar, file.name, rank)
            streams[block.label].feed(block)
        for stream in streams.values():
            stream.finish()

    def _dump_text(self, file: LogFile, kind: DumpFormat) -> str:
        pieces, size = [], 0
        for block in self._blocks(file):
            pieces.append(block.text)
            if (size := size + len(block.text)) > LONGEST_RECORD:
                raise SotlogError(
                    f"{file.name} is longer than the limit of {LONGEST_RECORD:,} characters."
                )
        text = "".join(pieces)
        self._run.account.entry(file.name, Outcome.READ, kind.what, 1).count = text.count("\n")
        return text
