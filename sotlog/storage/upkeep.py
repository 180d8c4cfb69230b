"""What looks after a store as a whole: checking it, deriving again, and deleting runs."""

import contextlib
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

from sotlog.core.errors import SotlogError
from sotlog.core.text import counted
from sotlog.storage import removal
from sotlog.storage.damage import Damage
from sotlog.storage.derive import derive
from sotlog.storage.engine import connect
from sotlog.storage.runs import OpenRun, StoredRun
from sotlog.storage.selection import Selection
from sotlog.storage.summary import DERIVED_TABLES, describe_tables, replace_summary

Row = dict[str, Any]

_AGE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([hdw])")
_UNIT_HOURS = {"h": 1, "d": 24, "w": 7 * 24}


def _identity(run: StoredRun | None) -> Row:
    return {"run_id": run and run.manifest.run_id, "run": run and run.manifest.run}


def problems(selection: Selection, selectors: Sequence[str]) -> Iterator[Row]:
    def row(run: StoredRun | None, damage: Damage) -> Row:
        return _identity(run) | {"path": str(damage.path), "problem": damage.problem}

    chosen = selection.stored(selectors)
    for stored in chosen:
        run = selection.open(stored)
        for part in run.parts:
            for table in part.summary["tables"]:
                part.whole_file(table)
        yield from (row(stored, damage) for damage in run.damage)
        if lost := run.row()["lost_events"]:
            yield row(stored, Damage(stored.folder, f"lacks {counted(lost, 'event')}."))
    by_folder = {stored.folder: stored for stored in chosen}
    for damage in selection.damaged_manifests:
        if (owner := by_folder.get(damage.path.parent)) or not selectors:
            yield row(owner, damage)


def rebuild(run: OpenRun) -> Row:
    ops = 0
    with connect(run.scratch) as connection:
        for part in run.parts:
            if prints := part.whole_file("ir"):
                ops += derive(connection, prints, part.folder, run.scratch)
                if part.is_vouched_for:
                    derived = describe_tables(part.folder, dict.fromkeys(DERIVED_TABLES, 0))
                    tables = part.summary["tables"] | derived
                    replace_summary(part.folder, part.summary | {"tables": tables})
    return _identity(run.stored) | {"ops": ops}


def _cutoff_ns(age: str) -> int:
    found = _AGE.fullmatch(age.strip().lower())
    if not found:
        raise SotlogError(f"{age!r} is not an age in hours, days or weeks, such as 12h, 30d or 2w.")
    return time.time_ns() - int(float(found[1]) * _UNIT_HOURS[found[2]] * 3600e9)


def _expired(
    selection: Selection, keep_last: int | None, older_than: str | None
) -> list[StoredRun]:
    """What `latest` passes over does not count among those to keep."""
    runs = everything = selection.stored(())
    if older_than is not None:
        cutoff_ns = _cutoff_ns(older_than)
        runs = [run for run in runs if run.manifest.started_ns < cutoff_ns]
    if keep_last is not None and keep_last < 0:
        raise SotlogError("the number of runs to keep cannot be negative.")
    if keep_last and runs:
        kept = (everything[-keep_last:][0], selection.last(keep_last)[0].stored)
        cutoff_ns = min(run.manifest.started_ns for run in kept)
        runs = [run for run in runs if run.manifest.started_ns < cutoff_ns]
    return runs


def to_remove(
    selection: Selection, selectors: Sequence[str], keep_last: int | None, older_than: str | None
) -> list[StoredRun]:
    has_rule = keep_last is not None or older_than is not None
    if bool(selectors) == has_rule:
        raise SotlogError("name the runs to delete, or else give --keep-last or --older-than.")
    return _expired(selection, keep_last, older_than) if has_rule else selection.stored(selectors)


def finish_removals(selection: Selection) -> None:
    with contextlib.suppress(SotlogError):  # Runs that are named by path need no store.
        removal.finish_removals(selection.store)


def remove(runs: list[StoredRun], *, must_all_go: bool, force: bool, dry_run: bool) -> list[Row]:
    running = [] if force else [run for run in runs if removal.is_being_written(run.folder)]
    if running and must_all_go:
        manifest = running[0].manifest
        raise SotlogError(
            f"{manifest.run or manifest.run_id} is running. --force deletes it anyway."
        )
    rows = []
    for run in runs:
        outcome = "kept: running" if run in running else "would delete" if dry_run else "deleted"
        size = 0 if run.folder.is_symlink() else removal.size_of(run.folder)
        rows.append(_identity(run) | {"bytes": size, "outcome": outcome})
        if outcome == "deleted":
            removal.remove_run(run.folder)
    return rows
