"""Reads a file, compressed or not, as pieces of whole lines."""

import contextlib
import io
import itertools
import sys
from collections.abc import Iterable, Iterator
from typing import IO

from xopen import xopen

from sotlog.core.errors import SotlogError
from sotlog.importing.files import STDIN, LogFile
from sotlog.importing.limits import LONGEST_LINE, LONGEST_RECORD, line_too_long

# Small enough to stay in the processor's cache while it is copied and searched.
CHUNK = 256 << 10
_HEAD = 4096

# The number of its first line, the number of its lines, and those, each with a newline.
Chunk = tuple[int, int, str]


class NotTextError(SotlogError):
    pass


class Source:
    def __init__(self, file: LogFile, encoding: str) -> None:
        self._file, self._encoding = file, encoding
        self._raw: IO[bytes] | None = None
        self._piped: Iterable[Chunk] | None = None

    @property
    def bytes_read(self) -> int | None:
        """Of the file as it is stored. None for a pipe."""
        is_open = self._raw and not self._raw.closed and self._raw.seekable()
        return self._raw.tell() if self._raw and is_open else None

    def head(self) -> str:
        if self._file.can_be_reread:
            with self._opened() as text:
                return self._checked(text.read(_HEAD))
        chunks = self._read()
        first = list(itertools.islice(chunks, 1))
        self._piped = itertools.chain(first, chunks)
        return first[0][2][:_HEAD] if first else ""

    def make_rereadable(self) -> None:
        """A pipe is then held in memory, up to just past the size that is refused."""
        if self._piped is not None:
            self._piped = list(itertools.islice(self._piped, LONGEST_RECORD // CHUNK + 1))

    def chunks(self) -> Iterable[Chunk]:
        return self._read() if self._piped is None else self._piped

    def _read(self) -> Iterator[Chunk]:
        number = 1
        with self._opened() as text:
            while chunk := text.read(CHUNK):
                if number == 1:
                    self._checked(chunk[:_HEAD])
                if not chunk.endswith("\n"):
                    chunk += text.readline(LONGEST_LINE + 1)
                if number == 1 and "\n" not in chunk:  # Then a carriage return ends a line.
                    chunk = chunk.replace("\r", "\n")
                count = chunk.count("\n")
                if len(chunk) - chunk.rfind("\n", 0, -1) > LONGEST_LINE + 2:
                    raise line_too_long(number + chunk.count("\n", 0, -1), self._file.name)
                if not chunk.endswith("\n"):
                    chunk, count = chunk + "\n", count + 1
                yield number, count, chunk
                number += count

    def _checked(self, head: str) -> str:
        # A log that was truncated under its writer begins with a run of NULs, and is still text.
        if head.lstrip("\0").count("\0") > 2:
            raise NotTextError(
                f"{self._file.name} is not {self._encoding.removesuffix('-sig').upper()} text. "
                "If it is an archive, unpack it. If PowerShell wrote it, pass --encoding utf-16."
            )
        return head

    @contextlib.contextmanager
    def _opened(self) -> Iterator[IO[str]]:
        path = sys.stdin.fileno() if self._file.path == STDIN else self._file.path
        # By its descriptor, so that the content tells the compression and the name does not.
        with (
            open(path, "rb", buffering=0, closefd=path is self._file.path) as named,
            io.BufferedReader(io.FileIO(named.fileno(), closefd=False)) as self._raw,
        ):
            try:
                yield xopen(
                    self._raw,
                    "rt",
                    threads=0,
                    encoding=self._encoding,
                    errors="backslashreplace",
                    newline="\n",
                )
            except SotlogError:
                raise
            except Exception as error:  # Each decompressor has errors of its own.
                raise SotlogError(f"cannot read {self._file.name}: {error}") from None
