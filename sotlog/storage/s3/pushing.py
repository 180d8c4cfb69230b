"""`sotlog push`: which runs go, and how each has fared."""

import contextlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from sotlog.core import layout
from sotlog.core.errors import SotlogError
from sotlog.storage.listing import is_being_written
from sotlog.storage.runs import OpenRun
from sotlog.storage.s3 import objects, removal
from sotlog.storage.s3.index import Index
from sotlog.storage.s3.progress import Progress
from sotlog.storage.s3.transfer import File, Refusal, Transfer, refuse_damaged
from sotlog.storage.selection import Selection
from sotlog.storage.stored import StoredRun

Row = dict[str, Any]

COLUMNS = ("run_id", "run", "outcome", "files", "bytes", "url", "reason")
_RUNS_AT_ONCE = 8
_RUNNING = "it is running."


def _row(run: StoredRun | None, outcome: str, **details: object) -> Row:
    identity = {"run_id": run.manifest.run_id, "run": run.manifest.run} if run else {}
    return dict.fromkeys(COLUMNS) | identity | {"outcome": outcome} | details


def _open(selection: Selection, stored: StoredRun) -> OpenRun:
    try:
        # Asked first, since opening a running run converts its journals.
        if is_being_written(stored):
            raise Refusal("running", _RUNNING)
        run = selection.open(stored)
    except OSError as error:
        raise Refusal("damaged", f"{stored.folder} cannot be read: {error}") from None
    if any(part.live for part in run.parts):
        raise Refusal("running", _RUNNING)
    for damage in selection.damaged_manifests:
        if os.path.dirname(damage.path) == stored.folder:
            raise Refusal("damaged", f"{damage.path} {damage.problem}")
    run.add_metrics()  # Readers of a bucket could not keep them.
    refuse_damaged(run)
    if not run.parts:  # It may be about to write its first event.
        raise Refusal("empty", "it has no events.")
    return run


def push(
    selection: Selection, url: str, selectors: Sequence[str], *, check: bool, dry_run: bool
) -> list[Row]:
    store = objects.checked_url(url)
    if not selectors and selection.store == store:
        raise SotlogError(f"the runs would be read from {store} itself. Name a store with --store.")
    chosen = selection.stored(selectors)
    if running := next(filter(is_being_written, chosen if selectors else ()), None):
        raise SotlogError(f"{running.label} is running. Push it when it has ended.")
    # Before any sealing, so that wrong keys show at once.
    index = Index(store)
    if index.being_removed and not dry_run:
        removal.finish_removals(store)
        index = Index(store)
    rows: dict[StoredRun, Row] = {}
    ended = {}
    for stored in chosen:
        try:
            ended[stored] = _open(selection, stored)
        except Refusal as refusal:
            rows[stored] = _row(stored, refusal.outcome, reason=str(refusal))
    with contextlib.closing(_Push(store, index, len(ended), check, dry_run)) as job:
        rows |= job.of_all(ended)
    folders = {stored.folder for stored in chosen}
    unlisted = [
        _row(None, "damaged", reason=f"{damage.path} {damage.problem}")
        for damage in selection.damaged_manifests
        if not selectors and os.path.dirname(damage.path) not in folders
    ]
    return [rows[stored] for stored in chosen] + unlisted


class _Push:
    """Several runs go at once, and each becomes visible as soon as it is whole."""

    def __init__(self, store: str, index: Index, runs: int, check: bool, dry_run: bool) -> None:
        self._store, self._index, self._check, self._dry_run = store, index, check, dry_run
        self._progress = Progress(runs)
        self._runs = ThreadPoolExecutor(_RUNS_AT_ONCE)
        self._files = ThreadPoolExecutor(objects.REQUESTS_AT_ONCE)

    def close(self) -> None:
        """After an error or Ctrl-C, only the requests under way are waited for."""
        for pool in (self._runs, self._files):
            pool.shutdown(wait=False, cancel_futures=True)
        for pool in (self._runs, self._files):
            pool.shutdown()
        self._progress.close()

    def of_all(self, runs: dict[StoredRun, OpenRun]) -> dict[StoredRun, Row]:
        jobs = {self._runs.submit(self._of_one, run): stored for stored, run in runs.items()}
        rows = {}
        for job in as_completed(jobs):
            try:
                rows[jobs[job]] = job.result()
            except Refusal as refusal:
                rows[jobs[job]] = _row(jobs[job], refusal.outcome, reason=str(refusal))
            except SotlogError as error:
                raise SotlogError(f"{error} Another push goes on from there.") from None
            self._progress.add(runs=1)
        return rows

    def _each(self, job: Callable[[File], bool], files: list[File]) -> list[bool]:
        return list(self._files.map(job, files))

    def _of_one(self, run: OpenRun) -> Row:
        manifest = run.stored.manifest
        folder = f"{self._store}/{layout.run_folder(Path(), manifest.run_id)}"
        records = () if folder in self._index.being_removed else self._index.records[folder]
        target = StoredRun(folder, manifest, records)
        transfer = Transfer(run, target, self._each, check=self._check)
        if not transfer.is_needed:
            outcome = "up to date"
        elif self._dry_run:
            outcome = "would push" if transfer.is_new else "would update"
        else:
            transfer.carry_out(lambda size: self._progress.add(files=1, size=size))
            outcome = "pushed" if transfer.is_new else "updated"
        sizes = [file.size for file in transfer.missing]
        return _row(target, outcome, files=len(sizes), bytes=sum(sizes), url=folder)
