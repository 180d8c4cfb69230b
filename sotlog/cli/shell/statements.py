"""Parts the shell's input. SQL ends at a semicolon, and anything else also with its line."""

import enum
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import duckdb

from sotlog.analysis import phrases
from sotlog.core.errors import SotlogError

_BETWEEN = re.compile(r"(?:[\s;\ufeff]+|--[^\n]*|/\*.*?\*/)*", re.DOTALL)
_LINE = re.compile(r".*")
_PHRASE = re.compile(r".*?(?=;|--|$)", re.MULTILINE)


class Kind(enum.Enum):
    DOT_COMMAND = enum.auto()
    PHRASE = enum.auto()
    SQL = enum.auto()


class Statement(NamedTuple):
    kind: Kind
    text: str
    start: int
    # SQL whose semicolon is still to come.
    is_open: bool = False


def _is_sql(line: str, folders: Sequence[str]) -> bool:
    try:
        return phrases.resolve(line + "\n", folders) is None
    except (SotlogError, OSError):  # Answering it will say what is wrong.
        return False


def _length_of_sql(text: str) -> int | None:
    """Up to the first semicolon outside strings and comments."""
    # DuckDB counts bytes. What is not UTF-8 keeps its length, and is refused later.
    encoded = text.encode(errors="replace")
    for offset, _ in duckdb.tokenize(encoded.decode()):
        if encoded[offset : offset + 1] == b";":
            return len(encoded[:offset].decode())
    return None


def _matched(pattern: re.Pattern[str], text: str, start: int) -> str:
    match = pattern.match(text, start)
    return match[0] if match else ""


def split(text: str, folders: Sequence[str]) -> Iterator[Statement]:
    """`folders` hold the user's own queries, whose phrases may begin like SQL."""
    start = 0
    while (start := start + len(_matched(_BETWEEN, text, start))) < len(text):
        if text[start] == ".":
            statement = Statement(Kind.DOT_COMMAND, _matched(_LINE, text, start), start)
        elif not _is_sql(phrase := _matched(_PHRASE, text, start), folders):
            statement = Statement(Kind.PHRASE, phrase, start)
        else:
            length = _length_of_sql(text[start:])
            statement = Statement(Kind.SQL, text[start:][:length], start, is_open=length is None)
        yield statement
        start += len(statement.text)


def read_script(lines: Iterable[str], folders: Sequence[str]) -> Iterator[Statement]:
    """Each statement as soon as it is whole. The last needs no semicolon."""
    pending = ""
    for line in lines:
        if pending and ";" not in line:
            pending += line
            continue
        statements = list(split(pending + line, folders))
        pending = statements.pop().text if statements and statements[-1].is_open else ""
        yield from statements
    yield from split(pending, folders)
