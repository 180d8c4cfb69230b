"""`sotlog logs`."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any

from sotlog.analysis.log_rows import COLUMNS
from sotlog.analysis.log_text import clock, message_lines
from sotlog.cli import formats
from sotlog.cli.formats import Format
from sotlog.cli.options import RUN_HELP, FormatOption, Help, StoreOption
from sotlog.core.text import printable
from sotlog.store import Store

_DEEPEST_INDENT = 20


def logs(
    run: Annotated[str, Help(RUN_HELP)] = "latest",
    *,
    follow: Annotated[bool, Help("Go on printing until the run ends.", short="-f")] = False,
    tail: Annotated[int | None, Help("Begin with the last N rows.", "N", "-n")] = None,
    level: Annotated[str | None, Help("This level and graver ones.", "LEVEL")] = None,
    verbosity: Annotated[int | None, Help("At most this verbosity.", "N")] = None,
    rank: Annotated[list[int] | None, Help("Only this rank. May be repeated.", "N")] = None,
    step: Annotated[str | None, Help("A step or a range: 7, 10-20 or 100-.", "STEPS")] = None,
    source: Annotated[
        list[str] | None, Help("A source or a logger. May be repeated.", "NAME")
    ] = None,
    text: Annotated[
        str | None, Help("Text in the message or the fields, in any case.", "TEXT")
    ] = None,
    store: StoreOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Print a run's log, or follow it across its processes."""
    if follow:
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    rows = Store(store).logs(
        run,
        level=level,
        verbosity=verbosity,
        rank=rank or (),
        step=step,
        source=source or (),
        text=text,
        tail=tail,
        follow=follow,
    )
    if format is Format.TABLE:
        formats.write_lines(printable("\n".join(_lines(row))) for row in rows)
    else:
        formats.write_rows(COLUMNS, (list(row.values()) for row in rows), format)


def _lines(row: dict[str, Any]) -> Iterator[str]:
    """All but the first are indented, so a message cannot pass for another row."""
    rank = "" if row["rank"] is None else f"r{row['rank']:<2} "
    head = f"{clock(row):12} {rank}{row['level'] or '':8} {row['source'] or '':9} "
    head += "  " * min(row["depth"] or 0, _DEEPEST_INDENT)
    first, *more = message_lines(row)
    yield (head + first).rstrip()
    yield from (" " * len(head) + line for line in more)
