"""Reads the outcome of a look-up in the compile cache."""

from collections.abc import Iterable
from typing import NamedTuple

from sotlog.logtext.mindspore.records import Record

EMPTY = "The cache is empty."
SOURCE_CHANGED = "The source files changed."
_HIT = "Use the compilation cache"
_MISSES = {
    "Open the hash file": EMPTY,
    "The compilation dependency files are changed": SOURCE_CHANGED,
    "Failed to find cache file": "The cache has no entry for this graph.",
    "Open the compilation cache file": "The cache has no entry for this graph.",
    "Failed to load the compilation cache file": "The entry could not be loaded.",
    # Every graph gets this one, and only the first of a process is told why.
    "Check the consistency of dependency files hash failed": None,
}


class Lookup(NamedTuple):
    hit: bool
    # None for a hit, and for a miss with the same reason as the one before.
    reason: str | None
    time_ns: int


def is_about_lookup(record: Record) -> bool:
    return record.body.startswith((_HIT, *_MISSES))


def ends_lookup(record: Record) -> bool:
    """A miss takes two records: its cause, and what follows from that."""
    return record.body.startswith((_HIT, "Failed to load the", "Check the consistency"))


def parse_lookup(records: Iterable[Record]) -> Lookup | None:
    """From the records of one graph's compile."""
    for record in records:
        if record.body.startswith(_HIT):
            return Lookup(True, None, record.time_ns)
        for start, reason in _MISSES.items():
            if record.body.startswith(start):
                return Lookup(False, reason, record.time_ns)
    return None
