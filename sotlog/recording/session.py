"""What this process is recording, and where in the program it currently is."""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from contextvars import ContextVar

from sotlog.core.settings import Settings
from sotlog.recording.identity import Run

# The index of the outermost compiled call in progress, and the number of open spans.
position: ContextVar[tuple[int | None, int]] = ContextVar("sotlog_position", default=(None, 0))
_block_verbosity: ContextVar[int | None] = ContextVar("sotlog_verbosity", default=None)
_thread_numbers = itertools.count()


class _ThisThread(threading.local):
    def __init__(self) -> None:
        # Shorter than Python's thread id, and never given to a later thread.
        self.number = next(_thread_numbers)


this_thread = _ThisThread()


class Session:
    __slots__ = ("_block_levels", "ceiling", "run", "settings", "step")

    def __init__(self) -> None:
        self.settings = Settings()
        # None while recording is off.
        self.run: Run | None = None
        self.step: int | None = None
        # No thread is more verbose than this, so one comparison turns most calls away.
        self.ceiling = -1
        self._block_levels: list[int] = []

    def switch(self, settings: Settings, run: Run | None) -> None:
        if run != self.run:
            self.step = None
        self.settings, self.run = settings, run
        self._update_ceiling()

    def enabled(self, level: int) -> bool:
        if level > self.ceiling:
            return False
        block = _block_verbosity.get()
        return level <= ((self.settings.level or 0) if block is None else block)

    @property
    def has_chosen_verbosity(self) -> bool:
        return self.settings.level is not None or _block_verbosity.get() is not None

    @contextlib.contextmanager
    def verbosity(self, level: int) -> Iterator[None]:
        previous = _block_verbosity.get()
        _block_verbosity.set(level)
        self._block_levels.append(level)
        self._update_ceiling()
        try:
            yield
        finally:
            # Not `reset`, which raises if a generator is closed in another context.
            _block_verbosity.set(previous)
            self._block_levels.remove(level)
            self._update_ceiling()

    def _update_ceiling(self) -> None:
        self.ceiling = max([self.settings.level or 0, *self._block_levels]) if self.run else -1


session = Session()
