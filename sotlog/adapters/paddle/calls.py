"""Calls of `to_static` functions, and the subgraphs that run inside them. These run every step."""

import itertools
import threading
from time import perf_counter_ns, time_ns
from typing import Any
from weakref import ref

from sotlog.adapters.hooks import surround
from sotlog.adapters.paddle import blind_spots
from sotlog.adapters.paddle.internals import module
from sotlog.adapters.paddle.settings import record_settings
from sotlog.core.untraced import Untraced
from sotlog.recording.recorder import Recording, recorder
from sotlog.recording.session import position, session

_MAX_TRACKED_OUTPUTS = 512


class _ThisThread(threading.local):
    cache_hits = 0
    # The subgraph being called. Its passes run lazily, inside its first call.
    subgraph: str | None = None

    def __init__(self) -> None:
        # Written when the call ends. Between subgraphs the caches are cold, and each write
        # would take ten times as long.
        self.finished_subgraphs: list[tuple[int, str, float, list[str]]] = []


this_thread = _ThisThread()
_call_numbers = itertools.count()
# By the id of a tensor: a reference that shows it is still that tensor, and its subgraph.
_producers: dict[int, tuple[ref[Any], str]] = {}


def install() -> None:
    static_function = module("jit.dy2static.program_translator").StaticFunction
    surround(static_function, "__call__", _before_call, _after_call)


def install_for_sot() -> None:
    wrapper = module("jit.sot.symbolic.compile_cache").FallbackWrapper
    surround(wrapper, "__call__", _before_sot_subgraph, after_subgraph)


def _before_call(static_function: Any, /, *_: Any, **__: Any) -> Any:
    recording = recorder.current or recorder.active()
    if recording is None:
        return None
    function = static_function._dygraph_function
    code = getattr(function, "__code__", None)
    is_first = recording.is_first(id(code))
    if is_first:
        with Untraced():
            record_settings(recording)
    call, depth = outside = position.get()
    number = next(_call_numbers) if call is None else call
    session.move_to(number, depth + 1)
    hits = this_thread.cache_hits
    return recording, static_function, is_first and code, number, outside, hits, perf_counter_ns()


def _after_call(state: Any, result: Any, error: BaseException | None) -> None:
    recording, static_function, first_code, number, outside, hits, started = state
    duration_ms = (perf_counter_ns() - started) / 1e6
    try:
        _write_subgraph_calls(recording)
        position.set((number, outside[1]))
        function = static_function._dygraph_function
        name = getattr(function, "__qualname__", None) or type(function).__name__
        fields = {"name": name, "category": "call", "duration_ms": duration_ms}
        uses_sot = type(static_function).__name__ == "SymbolicStaticFunction"
        if uses_sot:
            fields["cache_hits"] = this_thread.cache_hits - hits
        if error:
            fields["error"] = type(error).__name__
        elif first_code:
            with Untraced():
                blind_spots.check(static_function, first_code, uses_sot=uses_sot)
        recording.event("span", fields)
    finally:
        session.move_to(*outside)


def _before_sot_subgraph(graph: Any, inputs: Any = (), /, *_: Any, **__: Any) -> Any:
    return before_subgraph(graph.SIR.name, inputs)


def before_subgraph(name: str, tensors: Any) -> Any:
    sources = []
    for tensor in tensors:
        made = _producers.get(id(tensor))
        if made and made[0]() is tensor and made[1] not in sources:
            sources.append(made[1])
    outer, this_thread.subgraph = this_thread.subgraph, name
    return name, sources, outer, perf_counter_ns()


def after_subgraph(state: Any, tensors: Any, error: BaseException | None) -> None:
    name, sources, this_thread.subgraph, started = state
    duration_ms = (perf_counter_ns() - started) / 1e6
    for tensor in tensors or ():
        _producers[id(tensor)] = ref(tensor), name
    this_thread.finished_subgraphs.append((time_ns(), name, duration_ms, sources))
    # SOT can also be entered without `to_static`, and then no call ends.
    if position.get()[0] is None and (recording := recorder.current):
        _write_subgraph_calls(recording)


def _write_subgraph_calls(recording: Recording) -> None:
    if len(_producers) > _MAX_TRACKED_OUTPUTS:
        for key, (tensor, _) in list(_producers.items()):
            if tensor() is None:
                _producers.pop(key, None)
    finished, this_thread.finished_subgraphs = this_thread.finished_subgraphs, []
    for ended_ns, name, duration_ms, sources in finished:
        fields = {"subgraph": name, "duration_ms": duration_ms, "inputs_from": sources}
        recording.event("subgraph_call", fields, ended_ns)
