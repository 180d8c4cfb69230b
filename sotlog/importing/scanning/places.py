"""The source files that a log names, which may be on another machine."""

import functools
import re

from sotlog.recording.paths import without_roots

_STANDARD_LIBRARY = re.compile(r".*/lib(?:64)?/python\d\.\d+/(?!.*(?:site|dist)-packages/)")
_FRAMEWORK = re.compile(r"(?:^|-packages/)(?:paddle|torch|mindspore)/|^<frozen ")


class Places:
    def __init__(self, root: str) -> None:
        self.stored_path = functools.lru_cache(maxsize=4096)(self._stored_path)
        self._root = root

    def _stored_path(self, path: str) -> str:
        """As a recording that began in `root` would have it."""
        library = _STANDARD_LIBRARY.match(path)
        return without_roots(path, [library[0] if library else self._root])


@functools.lru_cache(maxsize=4096)
def is_user_file(path: str) -> bool:
    """A model library counts as the user's. Frameworks and Python itself do not."""
    return not (_FRAMEWORK.search(path) or _STANDARD_LIBRARY.match(path))
