"""What became of each line of an import: the table `imports`."""

import enum
from dataclasses import dataclass


class Outcome(enum.StrEnum):
    # The first three share out the lines of a file.
    READ = "read"
    PASSED_OVER = "passed over"
    UNREADABLE = "unreadable"
    NOTE = "note"
    WARNING = "warning"


@dataclass(slots=True)
class Entry:
    log_file: str
    outcome: Outcome
    what: str
    # The first such line.
    log_line: int | None
    # Lines, or for a note or a warning, how often it was given.
    count: int = 0


class Account:
    def __init__(self) -> None:
        self._entries: dict[tuple[str, Outcome, str], Entry] = {}

    def entry(self, log_file: str, outcome: Outcome, what: str, log_line: int | None) -> Entry:
        key = log_file, outcome, what
        if key not in self._entries:
            self._entries[key] = Entry(log_file, outcome, what, log_line)
        return self._entries[key]

    def entries(self) -> list[Entry]:
        return [entry for entry in self._entries.values() if entry.count]
