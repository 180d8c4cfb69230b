"""An imported run appears whole, or not at all."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from sotlog.core import layout
from sotlog.core.layout import Manifest
from sotlog.journal import filesystem

_DRAFT = ".import-"
_LOCK = "lock"


def _remove_abandoned(store: Path) -> None:
    """What an import left when it was killed outright."""
    for lock in store.glob(f"{_DRAFT}*/{_LOCK}"):
        with contextlib.suppress(OSError), lock.open("rb") as file:
            # It is written to once it is held. On a shared disk a lock may not show.
            was_held = file.read() and filesystem.is_local(lock)
            if was_held and filesystem.is_locked(file.fileno()) is False:
                shutil.rmtree(lock.parent)


@contextlib.contextmanager
def drafted_run(store: Path, manifest: Manifest) -> Iterator[Path]:
    """A folder to fill, which then becomes the run. Readers do not look where it lies."""
    layout.create_store(store)
    _remove_abandoned(store)
    draft = store / f"{_DRAFT}{manifest.run_id}"
    folder = draft / manifest.run_id
    folder.mkdir(parents=True)
    try:
        with (draft / _LOCK).open("wb", buffering=0) as lock:
            if filesystem.hold_lock(lock.fileno()):
                lock.write(b"held\n")
            yield folder
            layout.write_manifest(folder, manifest)
            for path in (*folder.rglob("*"), folder):
                filesystem.sync(path)
            folder.rename(layout.run_folder(store, manifest.run_id))
            filesystem.sync(store)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
