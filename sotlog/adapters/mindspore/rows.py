"""Where a record of MindSpore's C++ log goes: to the console, and into `logs`."""

import contextlib
from collections.abc import Iterable

from sotlog.journal.format import Site, Stamp
from sotlog.logtext.mindspore.console import Verbosity
from sotlog.logtext.mindspore.records import Record, stored_level
from sotlog.logtext.mindspore.values import without_values
from sotlog.recording.recorder import Recording


def decoded(data: bytes) -> str:
    """In a way that can be printed again byte for byte."""
    return data.decode("utf-8", "surrogateescape")


def show(records: Iterable[Record], verbosity: Verbosity) -> None:
    if text := "".join(record.printed for record in records if verbosity.shows(record)):
        with contextlib.suppress(OSError), open(2, "wb", closefd=False) as console:
            console.write(text.encode("utf-8", "surrogateescape"))


def store(
    recording: Recording, records: Iterable[Record], step: int | None, call: int | None, depth: int
) -> None:
    for record in records:
        place = record.file, record.line, record.function
        site = Site("native", record.module, stored_level(record.level), record.verbosity, *place)
        stamp = Stamp(record.time_ns, None, step, call, depth)
        recording.log_at(stamp, site, without_values(record.body).strip())
