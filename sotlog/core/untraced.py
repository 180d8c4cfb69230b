"""Keeps sotlog's own work out of a compiler's sight.

A JIT's frame hook skips sotlog's files, but would still translate whatever they call:
a `repr`, a library function, a module being imported.
"""

import functools
import weakref
from collections.abc import Callable

# Each function installs a frame hook and returns the previous one. None turns the hook off.
frame_hook_setters: list[Callable[[object], object]] = []


class Untraced:
    """A block in which no registered compiler traces this thread."""

    __slots__ = ("_previous",)

    # Both methods need their `try`. SOT leaves a frame that has one alone. Any other that it
    # has seen ten times it runs with the hook off, and then puts the hook back as it was.
    def __enter__(self) -> None:
        self._previous = []
        try:
            for set_hook in frame_hook_setters:
                self._previous.append((set_hook, set_hook(None)))
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        try:
            for set_hook, hook in self._previous:
                set_hook(hook)
        finally:
            self._previous = []


class WeakMarks:
    """A weak set. The standard one runs Python code of its own, which would be traced."""

    def __init__(self) -> None:
        self._references: dict[int, weakref.ref[object]] = {}

    def add(self, item: object) -> None:
        key = id(item)
        # Not a Python function, in which Ctrl-C could arrive and would be ignored.
        self._references[key] = weakref.ref(item, functools.partial(self._references.pop, key))

    def discard(self, item: object) -> None:
        self._references.pop(id(item), None)

    def __contains__(self, item: object) -> bool:
        return id(item) in self._references
