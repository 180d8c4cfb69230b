"""`sotlog verify`, `rebuild`, `rm` and `push`."""

import sys
from collections.abc import Sequence
from typing import Annotated, Any

from sotlog.cli import formats
from sotlog.cli.formats import Format
from sotlog.cli.options import RUN_HELP, FormatOption, Help, StoreOption
from sotlog.core.errors import say
from sotlog.core.text import printable
from sotlog.store import Store

RunsArgument = Annotated[list[str] | None, Help(f"{RUN_HELP} Default: all runs.", "RUN")]
_PUSH_STATUS = {"damaged": 1, "id taken": 2}


def _write(columns: Sequence[str], rows: list[dict[str, Any]], format: Format) -> None:
    formats.write_rows(columns, [[row[name] for name in columns] for row in rows], format)


def verify(
    run: RunsArgument = None, *, store: StoreOption = None, format: FormatOption = Format.TABLE
) -> None:
    """Check every stored byte, and list what is damaged or lost. Exit with 1 if anything is."""
    rows = Store(store).verify(run or ())
    if format is not Format.TABLE:
        _write(("run_id", "run", "path", "problem"), rows, format)
    elif not rows:
        print("No damage found.")
    else:
        for row in rows:
            print(
                printable(f"{row['run'] or row['run_id'] or '?'}: {row['path']} {row['problem']}")
            )
    if rows:
        sys.exit(1)


def rebuild(
    run: RunsArgument = None, *, store: StoreOption = None, format: FormatOption = Format.TABLE
) -> None:
    """Derive ops, fingerprints and metrics again from the events."""
    _write(("run_id", "run", "ops"), Store(store).rebuild(run or ()), format)


def rm(
    run: Annotated[list[str] | None, Help(RUN_HELP, "RUN")] = None,
    *,
    keep_last: Annotated[int | None, Help("Delete all but the latest N runs.", "N")] = None,
    older_than: Annotated[
        str | None, Help("Delete runs that began longer ago than 12h, 30d or 2w.", "AGE")
    ] = None,
    dry_run: Annotated[bool, Help("Only list what would be deleted.")] = False,
    force: Annotated[bool, Help("Also delete runs that are running.")] = False,
    store: StoreOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Delete runs: those named, or those that every given rule selects."""
    rows = Store(store).remove(
        run or (), keep_last=keep_last, older_than=older_than, force=force, dry_run=dry_run
    )
    if rows or format is not Format.TABLE:
        _write(("run_id", "run", "bytes", "outcome"), rows, format)
    else:
        say("No run is that old.")


def push(
    url: Annotated[str, Help("Where to: s3://bucket/prefix.", "URL")],
    run: Annotated[
        list[str] | None, Help(f"{RUN_HELP} Default: all that have ended.", "RUN")
    ] = None,
    *,
    check: Annotated[bool, Help("Also read back what is there, and mend what differs.")] = False,
    dry_run: Annotated[bool, Help("Only list what would be sent.")] = False,
    store: StoreOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Copy runs to S3. Only what is missing is sent, and a run shows once it is whole."""
    from sotlog.storage.s3.pushing import COLUMNS

    rows = Store(store).push(url, run or (), check=check, dry_run=dry_run)
    if rows or format is not Format.TABLE:
        _write(COLUMNS[:-2] if format is Format.TABLE else COLUMNS, rows, format)
    else:
        say("The store has no runs.")
    sys.stdout.flush()
    for row in rows:
        if row["reason"]:
            name = row["run"] or row["run_id"] or "a folder"
            say(printable(f"sotlog: {name} is not pushed: {row['reason']}"))
    if status := max((_PUSH_STATUS.get(row["outcome"], 0) for row in rows), default=0):
        sys.exit(status)
