"""Calls of `to_static` functions, and the subgraphs that run inside them."""

import itertools
import threading
import time
import weakref
from collections.abc import Iterable
from typing import Any

from sotlog.adapters.hooks import Watch, watch
from sotlog.adapters.paddle import blind_spots
from sotlog.adapters.paddle.internals import module
from sotlog.adapters.paddle.programs import running
from sotlog.adapters.paddle.settings import record_settings
from sotlog.recording.recorder import recorder
from sotlog.recording.session import position, session

_MAX_TRACKED_OUTPUTS = 4096


class _ThreadCounts(threading.local):
    cache_hits = 0


counts = _ThreadCounts()
_call_numbers = itertools.count()
# By the id of a tensor: a reference that shows it is still that tensor, and its subgraph.
_producers: dict[int, tuple[weakref.ref[Any], str]] = {}


def install() -> None:
    watch(module("jit.dy2static.program_translator").StaticFunction, "__call__", _watch_call)


def install_for_sot() -> None:
    wrapper = module("jit.sot.symbolic.compile_cache").FallbackWrapper
    watch(wrapper, "__call__", lambda graph, inputs=(), *_: watch_subgraph(graph.SIR.name, inputs))


def _watch_call(static_function: Any, /, *_: Any, **__: Any) -> Watch:
    recording = recorder.active()
    if recording is None:
        return
    function = static_function._dygraph_function
    name = str(getattr(function, "__qualname__", type(function).__name__))
    code = getattr(function, "__code__", None)
    is_first_call = recording.is_first(("called", id(code)))
    if is_first_call:
        record_settings(recording)
    call, depth = position.get()
    number, hits = next(_call_numbers) if call is None else call, counts.cache_hits
    session.move_to(number, depth + 1)
    started = time.perf_counter_ns()
    error = (yield).error
    duration_ms = (time.perf_counter_ns() - started) / 1e6
    try:
        position.set((number, depth))
        fields = {"name": name, "category": "call", "duration_ms": duration_ms}
        uses_sot = type(static_function).__name__ == "SymbolicStaticFunction"
        if uses_sot:
            fields["cache_hits"] = counts.cache_hits - hits
        if error:
            fields["error"] = type(error).__name__
        elif is_first_call and code:
            blind_spots.check(static_function, code, uses_sot=uses_sot)
        recording.event("span", fields)
    finally:
        session.move_to(call, depth)


def _tensors(value: Any) -> Iterable[Any]:
    items = value if isinstance(value, list | tuple) else (value,)
    return [item for item in items if isinstance(item, module().Tensor)]


def watch_subgraph(name: str, inputs: Any) -> Watch:
    outer, running.subgraph = running.subgraph, name
    started = time.perf_counter_ns()
    outputs = (yield).result
    duration_ms = (time.perf_counter_ns() - started) / 1e6
    running.subgraph = outer
    fields: dict[str, object] = {"subgraph": name, "duration_ms": duration_ms}
    known = [(tensor, _producers.get(id(tensor))) for tensor in _tensors(inputs)]
    if sources := {made[1] for tensor, made in known if made and made[0]() is tensor}:
        fields["inputs_from"] = sorted(sources)
    if len(_producers) > _MAX_TRACKED_OUTPUTS:
        _producers.clear()
    for tensor in _tensors(outputs):
        _producers[id(tensor)] = weakref.ref(tensor), name
    if recording := recorder.active():
        recording.event("subgraph_call", fields)
