"""A file that a command writes for the user. It appears whole, or not at all."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from sotlog.core import layout
from sotlog.core.errors import SotlogError


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file to fill, which takes the place of `path` if the block ends without an error.

    A link stays a link. A pipe or a device, which cannot be replaced, is written directly.
    """
    given = Path(path).expanduser()
    if given.is_dir() or os.fspath(path).endswith(os.sep):
        raise SotlogError(f"{os.fspath(path) or '.'} is a folder. Name a file to write.")
    if _is_stream(given):
        # Appending keeps what a shell's `>>` was meant to keep.
        with given.open("ab") as stream:
            yield stream
        return
    target = Path(os.path.realpath(given))
    _check_folder(given, target.parent)
    draft = target.with_name(f".sotlog-draft-{os.urandom(4).hex()}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise SotlogError(f"cannot write {given}: {error.strerror or error}.") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _is_stream(path: Path) -> bool:
    """Also a descriptor's name: `/dev/stdout` may lead to a file that the shell holds open."""
    is_descriptor = str(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/"))
    return is_descriptor or (path.exists() and not path.is_file())


def _check_folder(given: Path, folder: Path) -> None:
    if not folder.is_dir():
        raise SotlogError(f"cannot write {given}: there is no folder {folder}.")
    for above in (folder, *folder.parents):
        parts = (above / layout.JOURNAL, above / layout.TABLES)
        if os.path.isfile(above / layout.MANIFEST) and any(map(os.path.isdir, parts)):
            raise SotlogError(f"{given} is inside the run {above}. Name a file outside it.")
