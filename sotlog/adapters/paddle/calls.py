"""Calls of `to_static` functions and of SOT's subgraphs. These run every step."""

import threading
from typing import Any

from sotlog.adapters.compiler.calls import after_subgraph, before_subgraph, enter_call, leave_call
from sotlog.adapters.hooks import surround
from sotlog.adapters.paddle import blind_spots
from sotlog.adapters.paddle.internals import module
from sotlog.adapters.paddle.settings import record_settings
from sotlog.core.untraced import Untraced
from sotlog.recording.recorder import recorder


class _Cache(threading.local):
    hits = 0


sot_cache = _Cache()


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
    name = getattr(function, "__qualname__", None) or type(function).__name__
    return recording, static_function, name, is_first and code, sot_cache.hits, enter_call()


def _after_call(state: Any, result: Any, error: BaseException | None) -> None:
    recording, static_function, name, first_code, hits, call = state
    fields = {"name": name}
    uses_sot = type(static_function).__name__ == "SymbolicStaticFunction"
    if uses_sot:
        fields["cache_hits"] = sot_cache.hits - hits
    leave_call(recording, call, fields, error)
    if first_code and not error:
        with Untraced():
            blind_spots.check(static_function, first_code, uses_sot=uses_sot)


def _before_sot_subgraph(graph: Any, inputs: Any = (), /, *_: Any, **__: Any) -> Any:
    return before_subgraph(graph.SIR.name, *inputs)
