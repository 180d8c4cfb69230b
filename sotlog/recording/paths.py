"""Source file names as they are stored."""

import functools
import os
import sys
from collections.abc import Iterable

# Taken when recording starts, because programs change directory.
try:
    START_DIRECTORY = os.getcwd()
except OSError:
    START_DIRECTORY = os.sep
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_PACKAGE_FOLDERS = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")


def script_directory() -> str:
    script = getattr(sys.modules.get("__main__"), "__file__", None) or ""
    return os.path.dirname(os.path.join(START_DIRECTORY, script))


def is_installed(filename: str) -> bool:
    return any(folder in filename for folder in _PACKAGE_FOLDERS)


def is_standard_library(filename: str) -> bool:
    inside = filename.startswith((STANDARD_LIBRARY, "<frozen "))
    return inside and not is_installed(filename)


@functools.lru_cache(maxsize=4096)
def stored_path(filename: str) -> str:
    """The name without the part that differs between checkouts and virtual environments."""
    if filename.startswith("<"):
        return filename
    path = os.path.normpath(os.path.join(START_DIRECTORY, filename))
    return without_roots(path, (STANDARD_LIBRARY, START_DIRECTORY, script_directory()))


def without_roots(path: str, roots: Iterable[str]) -> str:
    for folder in _PACKAGE_FOLDERS:
        if folder in path:
            return path.rpartition(folder)[2]
    for root in roots:
        prefix = os.path.normpath(root) + os.sep
        if path.startswith(prefix):
            return path.removeprefix(prefix)
    return path
