"""What a format tells the scanner."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from sotlog.importing.scanning.rows import ImportedRun, Spot

if TYPE_CHECKING:
    from sotlog.importing.scanning.stream import Stream

# What a reader raises for a record that is not as its format should be.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)


class PassedOver(NamedTuple):
    """A record leaves no row, because others say the same."""

    what: str


@dataclass(frozen=True)
class Rule:
    """One kind of record. The first rule whose `start` matches gets the line."""

    # Its name in the account.
    what: str
    # How its first line begins. It has no groups, and a literal first character is quickest.
    start: str
    # All of it, with its last newline if it has one. Where this fails, the line is plain text.
    # A log may be cut anywhere, so an end mark must be optional. A pattern that takes a run of
    # records must bound their number, since a match is held until its end has been seen.
    pattern: str
    # A method of the reader. It stores the record's text, or says why not. If it raises
    # one of MALFORMED, the lines are kept as plain text.
    read: Callable[[Any, re.Match[str], Spot], PassedOver | None]

    @functools.cached_property
    def match(self) -> Callable[[str, int], re.Match[str] | None]:
        return re.compile(self.pattern).match


class Loop(NamedTuple):
    """In place of a rule, for a format that fills whole files and cannot afford a match each."""

    start: str
    # A method of the reader, given a text, a position and a horizon. It takes the records that
    # end before the horizon, calls `Stream.advance` for each, and returns where it stopped.
    take: Callable[[Any, str, int, int], int]


class Reader:
    """Reads one format in one stream. It is made when the first of its records turns up."""

    RULES: ClassVar[Sequence[Rule | Loop]]
    # A pattern without groups for telltale text that only ever begins a line. It shows prefixes.
    LANDMARK: ClassVar[str]

    # Whether all its rows are of `logs`.
    ONLY_LOGS: ClassVar[bool] = False

    def __init__(self, stream: "Stream") -> None:
        self.stream, self.run = stream, stream.run

    def finish(self) -> None:
        """The stream has ended, perhaps in the middle of something."""


class Dump(NamedTuple):
    """A file that is one record."""

    log_file: str
    rank: int | None
    # Reads it, cleaned like any log.
    text: Callable[[], str]


class DumpFormat(NamedTuple):
    what: str
    # Given a file's path and its first few thousand characters.
    claims: Callable[[str, str], bool]
    # Gets all that it claimed, once the logs have been read. It returns those that it cannot
    # read, which become plain text.
    read: Callable[[ImportedRun, list[Dump]], list[Dump]]
