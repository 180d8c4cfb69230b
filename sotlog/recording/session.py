"""What this process is recording, and where in the program it currently is."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from sotlog.core.settings import Settings
from sotlog.core.untraced import Untraced
from sotlog.recording.identity import Run

# The index of the outermost compiled call in progress, and the number of open spans.
# That number also carries the flag IN_BACKWARD.
position: ContextVar[tuple[int | None, int]] = ContextVar("sotlog_position", default=(None, 0))
_block_verbosity: ContextVar[int | None] = ContextVar("sotlog_verbosity", default=None)
_thread_numbers = itertools.count()


class _ThisThread(threading.local):
    def __init__(self) -> None:
        # Shorter than Python's thread id, and never given to a later thread.
        self.number = next(_thread_numbers)


this_thread = _ThisThread()


class Session:
    __slots__ = (
        *("_block_levels", "ceiling", "command", "run", "settings", "step"),
        *("on_end", "on_move", "on_switch"),
    )

    def __init__(self) -> None:
        self.settings = Settings()
        # None while recording is off.
        self.run: Run | None = None
        self.step: int | None = None
        # No thread is more verbose than this, so one comparison turns most calls away.
        self.ceiling = -1
        self._block_levels: list[int] = []
        # What the run is a recording of, if that is not this process.
        self.command: list[str] | None = None
        # Called after the settings change, before the run ends, and after the step or call changes.
        self.on_switch: list[Callable[[], None]] = []
        self.on_end: list[Callable[[], None]] = []
        self.on_move: list[Callable[[], None]] = []

    def switch(self, settings: Settings, run: Run | None) -> None:
        if run != self.run:
            self.step = None
        self.settings, self.run = settings, run
        self._update_ceiling()
        for listener in self.on_switch:
            listener()

    def move_to(self, call: int | None, depth: int) -> None:
        position.set((call, depth))
        if self.on_move:
            with Untraced():
                for listener in self.on_move:
                    listener()

    def collects(self, extra: str, option: str | None = None) -> bool:
        options = self.settings.collect.get(extra) if self.run else None
        return options is not None and (option is None or option in options)

    def collected_level(self, extra: str, default: int = 1) -> int:
        """The N of `extra[N]`. It is -1 if the extra is not asked for."""
        options = self.settings.collect.get(extra)
        return -1 if options is None else max(map(int, options), default=default)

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
        # Another thread may enter a block between the reading and the assignment.
        while True:
            self.ceiling = ceiling = self._highest_level()
            if ceiling == self._highest_level():
                return

    def _highest_level(self) -> int:
        return max([self.settings.level or 0, *self._block_levels]) if self.run else -1


session = Session()
