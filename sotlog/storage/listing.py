"""Finds the store, the runs in it, and the segments of a run."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from sotlog.core import layout
from sotlog.core.errors import SotlogError
from sotlog.core.settings import DEFAULT_STORE, is_url
from sotlog.journal.liveness import is_live
from sotlog.storage.damage import Damage
from sotlog.storage.stored import StoredRun
from sotlog.storage.summary import read_summary

HOW_TO_RECORD = "Record a run with `SOTLOG=1 python train.py`."


def find_store(given: str | os.PathLike[str] | None) -> Path | str:
    """A folder, or the URL of a store in a bucket."""
    if is_url(name := layout.store_name(given)):
        from sotlog.storage.s3.objects import checked_url

        return checked_url(name)
    if store := layout.named_store(given):
        if not store.is_dir():
            raise SotlogError(f"there is no store at {store}. {HOW_TO_RECORD}")
        return store
    if store := layout.nearest_store():
        return store
    raise SotlogError(
        f"there is no {DEFAULT_STORE} store here or above. {HOW_TO_RECORD} "
        "Or name a store with --store."
    )


def _recovered_manifest(folder: Path) -> layout.Manifest | None:
    """None if the folder is not a run. Each sealed segment has a copy."""
    if os.path.lexists(folder / layout.TOMBSTONE):
        return None
    sealed = layout.list_segments(folder, layout.TABLES)
    for summary in filter(None, (read_summary(folder / layout.TABLES / name) for name in sealed)):
        return layout.Manifest(*summary["manifest"])
    if sealed or layout.list_segments(folder, layout.JOURNAL):
        return layout.Manifest(folder.name, None, folder.stat().st_mtime_ns)
    return None


def manifest_of(folder: str, report: Callable[[Damage], object]) -> layout.Manifest | None:
    """None for what is not a run, or cannot be read as one."""
    try:
        return layout.read_manifest(folder)
    except NotADirectoryError:
        return None
    except layout.NewerFormatError:
        raise
    except (SotlogError, OSError) as error:
        is_missing, recovered = isinstance(error, FileNotFoundError), None
    with contextlib.suppress(OSError):
        recovered = _recovered_manifest(Path(folder))
    if is_missing and recovered and os.path.exists(Path(folder, layout.MANIFEST)):
        return manifest_of(folder, report)  # The run has begun meanwhile.
    if recovered or not is_missing:
        outcome = "The run is read without it." if recovered else "Its folder is passed over."
        problem = f"{'is missing' if is_missing else 'is damaged or unreadable'}. {outcome}"
        report(Damage(Path(folder, layout.MANIFEST), problem))
    return recovered


def _local_runs(root: str, on_damage: Callable[[Damage], object]) -> list[StoredRun]:
    found = []
    for folder in [root, *(f"{root}{os.sep}{name}" for name in os.listdir(root))]:
        try:
            if manifest := manifest_of(folder, on_damage):
                found.append(StoredRun(folder, manifest))
        except layout.NewerFormatError as error:
            on_damage(Damage(Path(folder), f"is passed over: {error}"))
    # A copy of a run is that run. The one in its own place is the original.
    found.sort(key=lambda run: run.folder.endswith(run.manifest.run_id))
    return list({run.manifest: run for run in found}.values())


def stored_runs(store: Path | str, on_damage: Callable[[Damage], object]) -> list[StoredRun]:
    """Newest first. No run is opened, so none is sealed."""
    if isinstance(store, Path):
        runs = _local_runs(str(store), on_damage)
    else:
        from sotlog.storage.s3.index import Index

        runs = Index(store).runs(on_damage)
    return sorted(runs, key=lambda run: run.manifest.started_ns, reverse=True)


def visit_segments(folder: Path, visit: Callable[[str, bool], bool]) -> bool:
    """`visit` is told whether each has a journal, and says whether it is live. Is any?

    Writers and sealers go on meanwhile, so the folder is listed until nothing is new. Newest
    first, what is seen of a process has no gap. What follows a live segment is left out.
    """
    seen: set[str] = set()
    live: dict[str, str] = {}
    while True:
        journals = set(layout.list_segments(folder, layout.JOURNAL))
        # Listed second, because a segment's tables appear before its journal goes.
        names = journals.union(layout.list_segments(folder, layout.TABLES)) - seen
        unseen = [name for name in names if name <= live.get(layout.writer_of(name).process, name)]
        if not unseen:
            return bool(live)
        for name in sorted(unseen, reverse=True):
            if visit(name, name in journals):
                live[layout.writer_of(name).process] = name
        seen.update(unseen)


def is_being_written(run: StoredRun) -> bool:
    def visit(segment: str, has_journal: bool) -> bool:
        journal = layout.journal_path(Path(run.folder), segment)
        with contextlib.suppress(FileNotFoundError):  # It has just been sealed.
            return has_journal and is_live(journal, layout.writer_of(segment).pid)
        return False

    return not run.records and visit_segments(Path(run.folder), visit)
