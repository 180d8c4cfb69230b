"""Finds the store, and the folders in it that are runs."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from sotlog.core import layout
from sotlog.core.errors import SotlogError
from sotlog.core.settings import DEFAULT_STORE
from sotlog.storage.damage import Damage
from sotlog.storage.summary import read_summary

HOW_TO_RECORD = "Record a run with `SOTLOG=1 python train.py`."


def find_store(given: str | os.PathLike[str] | None) -> Path:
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


def stored_runs(
    store: Path, on_damage: Callable[[Damage], object]
) -> list[tuple[str, layout.Manifest]]:
    """Each run's folder and manifest, newest first. No run is opened, so none is sealed."""
    # Folders are strings, since a thousand Paths cost milliseconds.
    root, found = str(store), []
    for folder in [root, *(os.path.join(root, name) for name in os.listdir(root))]:
        try:
            if manifest := manifest_of(folder, on_damage):
                found.append((folder, manifest))
        except layout.NewerFormatError as error:
            on_damage(Damage(Path(folder), f"is passed over: {error}"))
    # A copy of a run is that run. The one in its own place is the original.
    found.sort(key=lambda run: run[0].endswith(run[1].run_id))
    unique = {manifest: (folder, manifest) for folder, manifest in found}
    return sorted(unique.values(), key=lambda run: run[1].started_ns, reverse=True)
