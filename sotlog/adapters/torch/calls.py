"""Calls of compiled functions and of their graphs, which torch's trace lacks."""

import functools
import gc
import inspect
import sys
from collections.abc import Callable
from types import CodeType, MethodType
from typing import Any

from sotlog.adapters.compiler import calls
from sotlog.adapters.hooks import Watch, surrounded, watch
from sotlog.adapters.torch import places
from sotlog.adapters.torch.attempt import current
from sotlog.adapters.torch.compiles import compiled_functions
from sotlog.adapters.torch.internals import module
from sotlog.recording.origins import start_of
from sotlog.recording.recorder import Recording, recorder


def install() -> None:
    contexts = module("_dynamo.eval_frame")._TorchDynamoContext
    watch(contexts, "__call__", _watch_decorating, always=True)
    watch(module("_dynamo.output_graph").OutputGraph, "install_global_unsafe", _watch_graph)
    # `sotlog.configure` may switch recording on after functions have been decorated.
    if any(map(callable, module("_dynamo.eval_frame").cached_backends.values())):
        for found in gc.get_objects():
            if issubclass(type(found), contexts) and vars(found).get("callback") is not None:
                found.enter_exit_hooks.append(_shared_timer)


def _watch_decorating(context: Any, target: Any) -> Watch:
    # For a module or a class, the context comes back here with a method.
    is_function = not (inspect.isclass(target) or isinstance(target, module("nn").Module))
    if is_function and context.callback is not None:
        # Dynamo runs these hooks with tracing off, and they add no frame to the user's stack.
        hooks = context.enter_exit_hooks
        others = [hook for hook in hooks if not (type(hook) is _Timer or hook is _shared_timer)]
        is_shared = len(others) < len(hooks)
        hooks[:] = [*others, _shared_timer if is_shared else _Timer(_described(target))]
    yield


def _described(compiled: Any) -> tuple[str, CodeType | None]:
    target = places.target_of(compiled)
    name = getattr(target, "__qualname__", None) or type(target).__name__
    return name, getattr(target, "__code__", None)


def _shared_timer() -> Callable[[], None]:
    """Where one decorator serves several functions, its wrapper's frame tells which is called."""
    try:
        variables = sys._getframe(1).f_locals
        function, layer = variables.get("fn"), module("nn").Module
        # A decorated class of modules has both methods compiled, and one calls the other.
        if function is layer._wrapped_call_impl:
            return _nothing
        if function is layer._call_impl:
            function = MethodType(function, variables["args"][0])
        return _Timer(_described(function))()
    except Exception as error:
        recorder.report_failure("timing a compiled call", error)
        return _nothing


def _nothing() -> None:
    pass


class _Timer:
    """One for each use of torch.compile. Caches are cold when it runs, so it calls little."""

    def __init__(self, known: tuple[str, CodeType | None]) -> None:
        # The function's name and code.
        self.known = known

    def __call__(self) -> Callable[[], None]:
        """Returns what Dynamo calls when the call ends."""
        try:
            recording = recorder.current or recorder.active()
            if recording is None:
                return _nothing
            name, code = self.known
            outer_error, compiled_before = sys.exception(), len(compiled_functions)
            call = calls.enter_call()
        except Exception as error:
            recorder.report_failure("timing a compiled call", error)
            return _nothing

        def leave() -> None:
            try:
                error = None if sys.exception() is outer_error else sys.exception()
                ran_graph = bool(calls.this_thread.finished_subgraphs)
                calls.leave_call(recording, call, {"name": name}, error)
                # torch.utils.swap_tensors refuses a tensor to which there is a weak reference.
                if call[1][0] is None:
                    calls.forget_outputs()
                if code and not (ran_graph or error) and len(compiled_functions) == compiled_before:
                    _check_for_blind_spot(recording, code)
            except Exception as error:
                recorder.report_failure("timing a compiled call", error)

        return leave


def _check_for_blind_spot(recording: Recording, code: CodeType) -> None:
    start = start_of(code)
    if start.function in compiled_functions or not recording.is_first(("blind", id(code))):
        return
    # It was compiled while recording was off, or by another process.
    cache = module()._C._dynamo.eval_frame
    if cache._debug_get_cache_entry_list(code) or cache._debug_get_precompile_entries(code):
        return
    category, reason = "other", "Dynamo skipped it. It does so where it sees no tensor."
    if module("_dynamo.config").disable or module("_dynamo.eval_frame")._stance.stance != "default":
        category, reason = "disabled", "Compiling is switched off, by configuration or by a stance."
    elif module("_dynamo.bytecode_transformation").is_generator(code):
        category, reason = "generator", "Dynamo cannot compile a generator by itself."
    recorder.event("blind_spot", **start.columns(), category=category, reason=reason)


def _watch_graph(output: Any, name: str, compiled: Any) -> Watch:
    """The rewritten function finds its graph in a global variable."""
    if (yield).error is None and name.startswith("__compiled_fn") and current.attempt:
        before = functools.partial(calls.before_subgraph, current.attempt.subgraph)
        timed = surrounded(compiled, before, calls.after_subgraph, "timing a graph")
        output.global_scope[name] = timed
