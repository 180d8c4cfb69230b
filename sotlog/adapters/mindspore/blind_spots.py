"""Functions that are marked with `jit`, and that the compiler never gets to see."""

import functools
import inspect
import os
from collections.abc import Callable
from types import CodeType
from typing import Any

from sotlog.adapters.compiler.user_code import is_user_code
from sotlog.adapters.hooks import Watch, as_steps, surrounded, watch
from sotlog.adapters.mindspore import states
from sotlog.adapters.mindspore.internals import code_of, module
from sotlog.adapters.mindspore.settings import record_settings
from sotlog.recording.origins import Origin
from sotlog.recording.recorder import recorder

_GENERATOR = "Bytecode capture leaves generators and coroutines as they are."
_LIBRARY = "Bytecode capture leaves MindSpore's own layers and functions as they are."
_DISABLED = "MS_JIT=0 is in effect."
_TRACE = 'sotlog does not see into capture_mode="trace".'
_PASSED_OVER = "Bytecode capture passed over this function without tracing it."
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def install() -> None:
    watch(module("graph._utils.pijit_context").PIJitCaptureContext, "__call__", _watch_bytecode)
    _watch_decorators("_jit_ast", _watch_ast)
    _watch_decorators("_jit_trace", _watch_trace)


def _watch_decorators(factory_name: str, watcher: Callable[..., Watch]) -> None:
    api = module("graph.api")
    factory, what = getattr(api, factory_name), f"the hook on {factory_name}"

    @functools.wraps(factory)
    def make_decorator(*args: Any, **kwargs: Any) -> Any:
        return surrounded(factory(*args, **kwargs), *as_steps(watcher), what)

    setattr(api, factory_name, make_decorator)


def _record(code: CodeType, category: str, reason: str) -> None:
    recording = recorder.active()
    if recording and recording.is_first(("blind spot", code)):
        record_settings(recording, {})
        place = Origin(code, code.co_firstlineno).columns()
        recorder.event("blind_spot", **place, category=category, reason=reason)


def _watch_bytecode(_: Any, target: Any) -> Watch:
    """What it returns unwrapped gives no sign when it is called."""
    outcome = yield
    if outcome.result is target and inspect.isfunction(target):
        is_generator = target.__code__.co_flags & _SUSPENDS
        _record(
            target.__code__, *(("generator", _GENERATOR) if is_generator else ("partial", _LIBRARY))
        )


def _watch_ast(target: Any) -> Watch:
    if os.environ.get("MS_JIT") == "0" and (code := code_of(target)) and is_user_code(code):
        _record(code, "disabled", _DISABLED)
    yield


def _watch_trace(target: Any) -> Watch:
    if code := code_of(getattr(target, "construct", target)):
        _record(code, "other", _TRACE)
    yield


def check_bytecode(code: CodeType) -> None:
    """After its first call."""
    if not states.is_known(code) and states.state_of(code).get("stat") != "GRAPH_CALLABLE":
        _record(code, "other", _PASSED_OVER)
