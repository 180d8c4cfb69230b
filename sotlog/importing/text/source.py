"""Reads a file, compressed or not, as pieces of whole lines."""

import contextlib
import io
import itertools
import re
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
_SAMPLE = 64 << 10
_NULS = re.compile("\0+")
_WORD = re.compile(r"[^\W\d]+")

# The number of its first line, the number of its lines, and those, each with a newline.
Chunk = tuple[int, int, str]


class NotTextError(SotlogError):
    pass


def _ends_lines_in_cr(sample: str) -> bool:
    """The states of a progress bar have the same words, and the lines of a log do not."""
    lines, parts = sample.count("\n"), sample.replace("\r\n", "\n").split("\r")
    if len(parts) <= 4 * lines:
        return False
    wordings = {
        tuple(_WORD.findall(part)) for part in parts if "%|" not in part and "/s" not in part
    }
    return len(wordings - {()}) > 3 * lines + 1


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
        for chunk in self._whole_lines():
            if chunk is None:
                raise line_too_long(number, self._file.name)
            yield number, (count := chunk.count("\n")), chunk
            number += count

    def _whole_lines(self) -> Iterator[str | None]:
        """None in place of a line that is too long."""
        rest: list[str] = []
        with self._opened() as text:
            piece = text.read(CHUNK)
            ends_in_cr = _ends_lines_in_cr(self._checked(piece[:_HEAD]) + piece[_HEAD:_SAMPLE])
            while piece:
                piece = piece.replace("\r\n", "\n").replace("\r", "\n") if ends_in_cr else piece
                if end := piece.rfind("\n") + 1:
                    yield "".join([*rest, piece[:end]])
                    rest = [piece[end:]]
                elif "\r" in piece:  # A bar that is drawn for days. Its prefix and its end matter.
                    first, *states = "".join([*rest, piece]).split("\r")
                    rest = ["\r".join([first, *states[-3:]])]
                else:
                    rest.append(piece)
                if sum(map(len, rest)) > LONGEST_LINE:
                    yield None
                piece = text.read(CHUNK)
        if any(rest):
            yield "".join([*rest, "\n"])

    def _checked(self, head: str) -> str:
        # A log that was truncated under its writer has a run of NULs, and is still text.
        if len(_NULS.findall(head)) > 2:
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
            except EOFError:
                raise SotlogError(
                    f"{self._file.name} is cut short. To import what is there, unpack it into a "
                    "pipe: zcat FILE | sotlog import -"
                ) from None
            except Exception as error:  # Each decompressor has errors of its own.
                raise SotlogError(f"cannot read {self._file.name}: {error}") from None
