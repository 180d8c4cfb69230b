"""The source files that one process's log has named so far."""

from collections.abc import Callable

from sotlog.logtext.torch.guards import path_ending_in
from sotlog.logtext.torch.records import with_paths


class KnownFiles:
    def __init__(self, stored_path: Callable[[str], str]) -> None:
        self._stored_path = stored_path
        self._stored: dict[str, str] = {}
        self._by_ending: dict[str | None, str | None] = {}

    def stored(self, path: str) -> str:
        if path not in self._stored:
            self._stored[path] = self._stored_path(path)
            self._by_ending.clear()
        return self._stored[path]

    def with_stored_paths(self, graph: str) -> str:
        return with_paths(graph, self.stored)

    def full_path(self, ending: str | None) -> str | None:
        """The stored path of a file that a guard names. None for torch's own machinery."""
        if ending not in self._by_ending:
            found = path_ending_in(ending, self._stored)
            self._by_ending[ending] = found and self._stored[found]
        return self._by_ending[ending]
