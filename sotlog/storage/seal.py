"""Replaces closed journal segments by Parquet. Safe to interrupt, and to run twice at once.

A recording process runs this module when it ends: `python -m sotlog.storage.seal RUN_FOLDER`.
"""

import os
import random
import shutil
import sys
from pathlib import Path

from sotlog.core import layout
from sotlog.journal.filesystem import sync
from sotlog.journal.liveness import is_live
from sotlog.storage.convert import convert


def seal_segment(folder: Path, segment: str) -> bool:
    """The segment must be closed. Its tables appear in one rename, and only then does it go.

    Returns False for a damaged one, which stays: what a network has withheld may still arrive.
    """
    journal, tables = layout.journal_path(folder, segment), folder / layout.TABLES
    sealed = tables / segment
    if not sealed.exists():
        # Never a reader's stand-in for it, since the run's name is written into each row.
        manifest = layout.read_manifest(folder)
        # Beside the journal, where a glob over the tables does not find it.
        draft = journal.with_name(f".{segment}.draft-{os.urandom(4).hex()}")
        tables.mkdir(exist_ok=True)
        draft.mkdir()
        try:
            if not convert(journal, layout.writer_of(segment), manifest, draft):
                for path in (*draft.iterdir(), draft):
                    sync(path)
                draft.rename(sealed)
        except Exception:
            if not sealed.exists():  # Otherwise another sealer was quicker.
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        if not sealed.exists():
            return False
    sync(tables)
    for leftover in journal.parent.glob(f".{segment}.draft-*"):
        shutil.rmtree(leftover, ignore_errors=True)
    journal.unlink(missing_ok=True)
    return True


def seal_run(folder: Path) -> None:
    segments = layout.list_segments(folder, layout.JOURNAL)
    # Ranks that end together each start a sealer. In different orders they share the work.
    random.shuffle(segments)
    for segment in segments:
        try:
            if not is_live(layout.journal_path(folder, segment), layout.writer_of(segment).pid):
                seal_segment(folder, segment)
        except FileNotFoundError:  # Another sealer has just finished it.
            continue


if __name__ == "__main__":
    seal_run(Path(sys.argv[1]))
