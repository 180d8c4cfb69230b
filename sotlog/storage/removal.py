"""Deletes runs, and nothing else. A run is gone in one step, whenever this is interrupted."""

import contextlib
import os
import shutil
from pathlib import Path

from sotlog.core import layout


def size_of(folder: Path) -> int:
    if folder.is_symlink():
        return 0
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                size += os.lstat(os.path.join(parent, name)).st_size
    return size


def remove_run(folder: Path) -> None:
    """Of a link to a run, only the link goes. What the user has put into a run's folder stays."""
    if folder.is_symlink():
        folder.unlink()
        return
    with contextlib.suppress(FileNotFoundError):  # Someone else was quicker.
        (folder / layout.MANIFEST).replace(folder / layout.TOMBSTONE)
    _clear(folder)


def finish_removals(store: Path) -> None:
    for tombstone in store.glob(f"*/{layout.TOMBSTONE}"):
        # The id may have been used again since.
        is_gone = not (tombstone.parent / layout.MANIFEST).exists()
        if is_gone and not tombstone.parent.is_symlink():
            _clear(tombstone.parent)


def _clear(folder: Path) -> None:
    for part in (folder / layout.JOURNAL, folder / layout.TABLES):
        if part.is_symlink():
            part.unlink()
            continue
        for entry in part.glob("*"):
            if layout.belongs_to_segment(entry.name):
                _delete(entry)
        with contextlib.suppress(OSError):
            part.rmdir()
    for draft in folder.glob(f"{layout.MANIFEST_DRAFT}*"):
        _delete(draft)
    _delete(folder / layout.TOMBSTONE)
    with contextlib.suppress(OSError):
        folder.rmdir()


def _delete(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
