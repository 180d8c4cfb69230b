"""`sotlog.span`, `verbosity` and `backward`, which apply to a block or a function."""

import contextlib
import functools
import inspect
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, cast

from sotlog.adapters.hooks import contained
from sotlog.core.errors import notify_once
from sotlog.core.untraced import Untraced
from sotlog.recording.deferred import Function
from sotlog.recording.objects import described
from sotlog.recording.recorder import recorder
from sotlog.recording.session import position, session
from sotlog.recording.values import plain


class Span:
    def __init__(self, name: str, fields: dict[str, object]) -> None:
        self._name = name
        self._fields = fields
        self._entries: list[tuple[tuple[int | None, int], object, int]] = []

    def __enter__(self) -> None:
        call, depth = outside = position.get()
        fields = None
        if self._fields and session.run:
            with Untraced():
                fields = plain(self._fields)
        self._entries.append((outside, fields, time.perf_counter_ns()))
        # Last here and first on the way out, so that Ctrl-C leaves the depth as it should be.
        position.set((call, depth + 1))

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        outside, fields, started = self._entries.pop()
        position.set(outside)
        stopped, ended_ns = time.perf_counter_ns(), time.time_ns()
        try:
            if recording := recorder.active():
                duration_ms = (stopped - started) / 1e6
                row = {"name": self._name, "category": "user", "duration_ms": duration_ms}
                if error_type:
                    row["error"] = error_type.__name__
                if fields is not None:
                    row["fields"] = fields
                recording.event("span", row, ended_ns)
        except Exception as error:
            recorder.report_failure("a span", error)

    def __call__(self, function: Function) -> Function:
        # A span of its own for each call, because calls may overlap in threads and tasks.
        fresh: Callable[[], Span] = functools.partial(Span, self._name, self._fields)

        async def run_coroutine(*args: Any, **kwargs: Any) -> Any:
            with fresh():
                return await function(*args, **kwargs)

        def run(*args: Any, **kwargs: Any) -> Any:
            with fresh():
                return function(*args, **kwargs)

        wrapper = run_coroutine if inspect.iscoroutinefunction(function) else run
        return cast(Function, functools.wraps(function)(wrapper))


def span(name: Any, /, **fields: object) -> Any:
    """Time a block, or each call of a function. The events inside are one level deeper."""
    if callable(name):  # Used as @sotlog.span, without a name.
        return Span(getattr(name, "__qualname__", type(name).__name__), fields)(name)
    return Span(name if type(name) is str else described(name, str), fields)


def verbosity(level: int) -> AbstractContextManager[None]:
    """Set the verbosity inside a block, for this thread or task."""
    if not hasattr(level, "__index__"):
        notify_once(f"sotlog.verbosity takes a whole number, not {type(level).__name__}.")
        return contextlib.nullcontext()
    return session.verbosity(level)


@contextlib.contextmanager
def backward(verbosity: int | None = None) -> Iterator[None]:
    """Record the backward graph of the ops in this block, and from now on of no others.

    With `verbosity`, the framework's C++ log is recorded at that level while those nodes run.
    """
    with contextlib.ExitStack() as stack:
        if session.run and "paddle" in sys.modules:
            with Untraced(), contained("sotlog.backward"):
                from sotlog.adapters.paddle.backward import block

                stack.enter_context(block(verbosity))
        yield
