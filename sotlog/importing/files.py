"""The files that an import is asked for, and the rank that each one's path tells."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sotlog.core import layout
from sotlog.core.errors import SotlogError
from sotlog.core.text import storable

STDIN = "-"
# Paddle's launcher, msrun, torchrun's --log-dir, and whatever has `rank` in its name.
_RANK = re.compile(
    r"(?:^|/)(?:workerlog\.|worker_|attempt_\d+/)(\d{1,6})(?![^\W_])"
    r"|(?<![^\W_])(?<!lora.)rank[_.=-]?(\d{1,6})(?![^\W_])"
)


class LogFile(NamedTuple):
    path: str
    # As rows name it.
    name: str
    rank: int | None
    # False for one that was found in a folder, where other things lie beside logs.
    is_named: bool

    @property
    def can_be_reread(self) -> bool:
        return self.path != STDIN and os.path.isfile(self.path)


def _file(path: str, top: str, *, is_named: bool) -> LogFile:
    # Folders above the one that was given say nothing: ~/rank_8/ may be a LoRA experiment.
    ranks = _RANK.findall(Path(os.path.relpath(path, os.path.dirname(top) or ".")).as_posix())
    rank = int("".join(ranks[-1])) if ranks else None
    return LogFile(path, storable(path), rank, is_named)


def _in_number_order(name: str) -> list[str]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _refuse(error: OSError) -> None:
    raise error


def _walk(top: str) -> Iterator[LogFile]:
    seen = set()
    for folder, folders, names in os.walk(top, onerror=_refuse, followlinks=True):
        if os.path.realpath(folder) in seen:
            folders.clear()
            continue
        seen.add(os.path.realpath(folder))
        if layout.MANIFEST in names and {layout.TABLES, layout.JOURNAL} & {*folders}:
            if folder == top:
                raise SotlogError(f"{top} is a run already. Commands take its path as it is.")
            folders.clear()
            continue
        folders[:] = sorted((n for n in folders if not n.startswith(".")), key=_in_number_order)
        for name in sorted(names, key=_in_number_order):
            path = os.path.join(folder, name)
            if not name.startswith("."):
                yield _file(os.path.normpath(path), os.path.abspath(top), is_named=False)


def find_files(paths: Iterable[str]) -> list[LogFile]:
    """Each once, however often it is named."""
    found: dict[str, LogFile] = {}
    for path in paths:
        if path == STDIN:
            files = [LogFile(STDIN, "<stdin>", None, is_named=True)]
        elif os.path.isdir(path):
            files = list(_walk(path))
        elif os.path.exists(path):
            # A shell expands logs/rank_*/out.txt, so the folders that were typed count.
            top = os.path.dirname(path) if os.path.isabs(path) else Path(path).parts[0]
            files = [_file(os.path.normpath(path), top, is_named=True)]
        else:
            raise SotlogError(f"there is no file or folder {path}.")
        if not files:
            raise SotlogError(f"the folder {path} has no files.")
        for file in files:
            found.setdefault(os.path.realpath(file.path), file)
    if not found:
        raise SotlogError("name a file or folder to import, or - for stdin.")
    return list(found.values())
