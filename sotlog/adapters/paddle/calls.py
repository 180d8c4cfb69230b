"""Calls of `to_static` functions, and the subgraphs that run inside them."""

import itertools
import threading
import time
from typing import Any

from sotlog.adapters.hooks import Watch, watch
from sotlog.adapters.paddle.internals import hide_sotlog, module
from sotlog.adapters.paddle.settings import current_settings
from sotlog.core.untraced import Untraced
from sotlog.recording.recorder import Recording, recorder
from sotlog.recording.session import position


class _ThreadCounts(threading.local):
    cache_hits = 0
    # Whether SOT looked at a frame at all. In AST mode it does not, and hits are unknown.
    frames = 0


counts = _ThreadCounts()
_call_numbers = itertools.count()


def install() -> None:
    hide_sotlog()
    watch(module("jit.dy2static.program_translator").StaticFunction, "__call__", _watch_call)


def install_for_sot() -> None:
    watch(module("jit.sot.symbolic.compile_cache").FallbackWrapper, "__call__", _watch_subgraph)


def record_settings(recording: Recording) -> None:
    with Untraced():
        recording.settings(current_settings())


def _function_name(static_function: Any) -> str:
    function = static_function._dygraph_function
    return str(getattr(function, "__qualname__", type(function).__name__))


def _watch_call(static_function: Any, /, *_: Any, **__: Any) -> Watch:
    recording = recorder.active()
    if recording is None:
        return
    if recording.is_first("paddle settings"):
        record_settings(recording)
    call, depth = position.get()
    number = next(_call_numbers) if call is None else call
    name, hits, frames = _function_name(static_function), counts.cache_hits, counts.frames
    position.set((number, depth + 1))
    started = time.perf_counter_ns()
    error = (yield).error
    fields = {
        "name": name,
        "category": "call",
        "duration_ms": (time.perf_counter_ns() - started) / 1e6,
    }
    if counts.frames != frames:
        fields["cache_hits"] = counts.cache_hits - hits
    if error:
        fields["error"] = type(error).__name__
    try:
        position.set((number, depth))
        recording.event("span", fields)
    finally:
        position.set((call, depth))


def _watch_subgraph(wrapper: Any, /, *_: Any, **__: Any) -> Watch:
    started = time.perf_counter_ns()
    yield
    duration_ms = (time.perf_counter_ns() - started) / 1e6
    if recording := recorder.active():
        recording.event("subgraph_call", {"subgraph": wrapper.SIR.name, "duration_ms": duration_ms})
