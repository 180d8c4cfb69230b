"""One import, from the paths given to a run in the store."""

import codecs
import contextlib
import dataclasses
import os
import shlex
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sotlog.core.arguments import PathLike, listed
from sotlog.core.errors import SotlogError
from sotlog.core.layout import Manifest, named_store, nearest_store
from sotlog.core.settings import DEFAULT_STORE, LATEST
from sotlog.core.text import storable
from sotlog.importing.files import LogFile, find_files
from sotlog.importing.progress import Progress
from sotlog.importing.scanning.rows import ImportedRun
from sotlog.importing.writer.link import Ending, Writer
from sotlog.recording.masking import masker


def _checked_encoding(name: str) -> str:
    try:
        "".encode(name := codecs.lookup(name).name)
    except LookupError:
        raise SotlogError(f"there is no text encoding {name!r}.") from None
    return "utf-8-sig" if name == "utf-8" else name


def import_logs(
    paths: PathLike | Iterable[PathLike],
    *,
    name: str | None = None,
    store: PathLike | None = None,
    root: PathLike = ".",
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Make one run of log files and folders, as `sotlog import` does.

    Returns its `run_id` and `run`, the `rows` of each table, and the `account` of its lines.
    """
    given = listed(paths)
    if name and LATEST.fullmatch(name):
        raise SotlogError("a run cannot be named latest or latest~N, which select runs by age.")
    files, encoding = find_files(given), _checked_encoding(encoding)
    folder = named_store(store) or nearest_store() or Path(DEFAULT_STORE).absolute()
    name = masker.mask(storable(name)) if name else None
    manifest = Manifest(os.urandom(6).hex(), name, time.time_ns())
    with (
        contextlib.closing(Writer(folder, manifest)) as writer,
        contextlib.closing(Progress(files)) as progress,
    ):
        # Loaded while the writer starts.
        from sotlog.importing.formats import FORMATS
        from sotlog.importing.scanning.logs import LogReader

        run = ImportedRun(os.path.abspath(root))

        def hand_over(file: LogFile, bytes_read: int | None) -> None:
            writer.send(run.take_batches())
            progress.update(file, bytes_read, writer.rows_sent)

        LogReader(run, FORMATS, encoding, hand_over).read(files)
        writer.send(run.take_batches())
        account = [
            dataclasses.asdict(entry) | {"outcome": entry.outcome.value}
            for entry in run.account.entries()
        ]
        if not writer.rows_sent:
            raise SotlogError(f"there is no text to import in {shlex.join(given)}.")
        command = shlex.join(masker.mask_arguments(["sotlog", "import", *given]))
        rows = writer.finish(Ending(command, sorted(run.reports), account))
    return {"run_id": manifest.run_id, "run": manifest.run, "rows": rows, "account": account}
