"""What the Python interface takes where a command takes several words."""

import os
from collections.abc import Iterable

PathLike = str | os.PathLike[str]
OneOrMore = PathLike | Iterable[PathLike] | None


def listed(given: OneOrMore) -> list[str]:
    items = [given] if isinstance(given, str | os.PathLike) else given or ()
    return [os.fspath(item) for item in items]
