"""What looks after a store as a whole: checking it, deriving again, and deleting runs."""

import contextlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sotlog.core.errors import SotlogError
from sotlog.core.schema import METRICS
from sotlog.core.text import counted
from sotlog.storage import removal
from sotlog.storage.damage import Damage
from sotlog.storage.derive import OF_IR, derive_metrics, derive_ops
from sotlog.storage.engine import connect
from sotlog.storage.listing import is_being_written
from sotlog.storage.runs import OpenRun
from sotlog.storage.s3 import removal as s3_removal
from sotlog.storage.s3.objects import in_parallel
from sotlog.storage.selection import Selection
from sotlog.storage.stored import StoredRun
from sotlog.storage.summary import vouch_for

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
        run.check()
        yield from (row(stored, damage) for damage in run.damage)
        if lost := run.row()["lost_events"]:
            yield row(stored, Damage(stored.folder, f"lacks {counted(lost, 'event')}."))
    by_folder = {stored.folder: stored for stored in chosen}
    for damage in selection.damaged_manifests:
        if (owner := by_folder.get(os.path.dirname(damage.path))) or not selectors:
            yield row(owner, damage)


def rebuild(selection: Selection, selectors: Sequence[str]) -> list[Row]:
    if pushed := next((run for run in selection.stored(selectors) if run.records), None):
        raise SotlogError(
            f"{pushed.folder} is in a bucket. Rebuild a local copy of it, and push that."
        )
    return list(map(_rebuild, selection.several(selectors)))


def _rebuild(run: OpenRun) -> Row:
    ops = 0
    with connect(run.scratch) as connection:
        for part in run.parts:
            if prints := part.whole_file("ir"):
                ops += derive_ops(connection, prints, part.folder, run.scratch)
                vouch_for(part.folder, OF_IR)
            if METRICS in part.summary["tables"] and (logs := part.whole_file("logs")):
                derive_metrics(connection, logs, part.folder)
                vouch_for(part.folder, [METRICS])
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


def _to_remove(
    selection: Selection, selectors: Sequence[str], keep_last: int | None, older_than: str | None
) -> list[StoredRun]:
    has_rule = keep_last is not None or older_than is not None
    if bool(selectors) == has_rule:
        raise SotlogError("name the runs to delete, or else give --keep-last or --older-than.")
    return _expired(selection, keep_last, older_than) if has_rule else selection.stored(selectors)


def _finish_removals(selection: Selection) -> None:
    with contextlib.suppress(SotlogError):  # Runs that are named by path need no store.
        if isinstance(store := selection.store, Path):
            removal.finish_removals(store)
        else:
            s3_removal.finish_removals(store)


def remove(
    selection: Selection,
    selectors: Sequence[str],
    keep_last: int | None,
    older_than: str | None,
    *,
    force: bool,
    dry_run: bool,
) -> list[Row]:
    if not dry_run:
        _finish_removals(selection)
    runs = _to_remove(selection, selectors, keep_last, older_than)
    running = [] if force else list(filter(is_being_written, runs))
    if running and selectors:
        raise SotlogError(f"{running[0].label} is running. --force deletes it anyway.")
    pushed = [run.folder for run in runs if run.records]
    sizes = dict(zip(pushed, in_parallel(s3_removal.size_of, pushed), strict=True))
    rows = []
    for run in runs:
        outcome = "kept: running" if run in running else "would delete" if dry_run else "deleted"
        size = sizes[run.folder] if run.records else removal.size_of(Path(run.folder))
        rows.append(_identity(run) | {"bytes": size, "outcome": outcome})
        if outcome == "deleted" and not run.records:
            removal.remove_run(Path(run.folder))
    if not dry_run:
        s3_removal.remove_runs(pushed)
    return rows
