"""What was typed, kept in the user's state folder. The store may be shared or read-only."""

import os
from pathlib import Path

from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from sotlog.core.errors import notify_once
from sotlog.core.text import printable, storable


def _say_not_saved(error: Exception) -> None:
    notify_once(printable(f"the history is not saved: {error}"), topic="history")


def _make_private(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600)) as file:
        if path.is_file():  # A link to /dev/null is how users switch a history off.
            os.fchmod(file.fileno(), 0o600)


class _PrivateHistory(FileHistory):
    def __init__(self, path: Path) -> None:
        _make_private(path)
        super().__init__(path)
        self._path = path

    def store_string(self, string: str) -> None:
        try:
            _make_private(self._path)  # It may have been deleted since.
            super().store_string(storable(string))
        except OSError as error:
            _say_not_saved(error)


def open_history() -> History:
    try:
        state = Path(os.environ.get("XDG_STATE_HOME", ""))
        state = state if state.is_absolute() else Path.home() / ".local" / "state"
        return _PrivateHistory(state / "sotlog" / "history")
    except (OSError, RuntimeError) as error:  # The latter where the user has no home.
        _say_not_saved(error)
        return InMemoryHistory()
