"""Paddle's EventGuard regions, which it can send only to NVTX. `spans[N]` records them."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from sotlog.adapters.hooks import Watch, as_steps, contained, surrounded
from sotlog.adapters.paddle.internals import rebind
from sotlog.recording.recorder import recorder
from sotlog.recording.session import position, session

_NO_REGION = contextlib.nullcontext()
_installed: set[object] = set()


def _is_wanted(level: int) -> bool:
    return session.collects("spans") and level <= session.collected_level("spans")


@contextlib.contextmanager
def _region(name: str, level: int) -> Iterator[None]:
    call, depth = position.get()
    position.set((call, depth + 1))
    started = time.perf_counter_ns()
    try:
        yield
    finally:
        stopped, ended_ns = time.perf_counter_ns(), time.time_ns()
        position.set((call, depth))
        with contained("recording a Paddle region"):
            if recording := recorder.active():
                fields = {"name": name, "category": "framework", "verbosity": level}
                fields["duration_ms"] = (stopped - started) / 1e6
                recording.event("span", fields, ended_ns)


class _Guard:
    """A class, because a generator's frames would show in the tracebacks that pass through."""

    def __init__(self, paddles: Any, ours: Any) -> None:
        self._paddles, self._ours = paddles, ours

    def __enter__(self) -> None:
        self._paddles.__enter__()
        self._ours.__enter__()

    def __exit__(self, *error: Any) -> Any:
        self._ours.__exit__(None, None, None)
        return self._paddles.__exit__(*error)


def install() -> None:
    """Call it before and after SOT is imported, since the module has moved between versions."""
    profiler: Any = sys.modules.get("paddle.jit.profiler") or sys.modules.get(
        "paddle.jit.sot.profiler.profiler"
    )
    if profiler is None or profiler in _installed:
        return
    _installed.add(profiler)
    paddles_guard, paddles_register = profiler.EventGuard, profiler.event_register
    nvtx_level = profiler.ENV_SOT_EVENT_LEVEL.get

    def event_guard(event_name: str, event_level: int = 1) -> Any:
        is_for_nvtx = event_level <= nvtx_level()
        guard = paddles_guard(event_name, event_level) if is_for_nvtx else _NO_REGION
        return _Guard(guard, _region(event_name, event_level)) if _is_wanted(event_level) else guard

    # Paddle decides when a function is defined whether to wrap it, so this must come first.
    def event_register(name: Any, event_level: int = 1) -> Callable[[Any], Any]:
        def watcher(*args: Any, **kwargs: Any) -> Watch:
            if _is_wanted(event_level):
                with _region(name(*args, **kwargs) if callable(name) else name, event_level):
                    yield

        paddles = paddles_register(name, event_level)
        # Otherwise Paddle sends the function through EventGuard itself.
        if paddles.__name__ != "do_nothing" or not session.collects("spans"):
            return paddles  # type: ignore[no-any-return]
        return lambda function: surrounded(function, *as_steps(watcher), "recording a region")

    rebind(paddles_guard, event_guard)
    rebind(paddles_register, event_register)
