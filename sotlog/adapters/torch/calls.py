"""Calls of compiled functions and of their graphs, which torch's trace lacks."""

import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from sotlog.adapters.compiler import calls
from sotlog.adapters.hooks import Watch, surrounded, watch
from sotlog.adapters.torch import places, trace_log
from sotlog.adapters.torch.attempt import current
from sotlog.adapters.torch.compiles import compiled_functions
from sotlog.adapters.torch.internals import module
from sotlog.recording.origins import start_of
from sotlog.recording.recorder import Recording, recorder
from sotlog.recording.session import position


def install() -> None:
    # Dynamo runs a context's hooks with tracing off, and they add no frame to the user's stack.
    watch(module("_dynamo.eval_frame")._TorchDynamoContext, "__init__", _watch_context, always=True)
    watch(module("_dynamo.output_graph").OutputGraph, "install_global_unsafe", _watch_graph)


def _watch_context(context: Any, /, *_: Any, **__: Any) -> Watch:
    if (yield).error is None and context.callback is not None:
        context.enter_exit_hooks.append(_enter)


def _nothing() -> None:
    pass


def _compiled_callable() -> Any:
    caller = sys._getframe(2)
    if caller.f_code.co_name == "<listcomp>" and caller.f_back:
        caller = caller.f_back
    return caller.f_locals.get("fn")


def _enter() -> Callable[[], None]:
    """Returns what Dynamo calls when the call ends."""
    try:
        recording = recorder.current or recorder.active()
        if recording is None:
            return _nothing
        trace_log.attach()
        target = places.target_of(_compiled_callable())
        name = getattr(target, "__qualname__", None) or type(target).__name__
        code, outer_error = getattr(target, "__code__", None), sys.exception()
        compiled_before, call = len(compiled_functions), calls.enter_call()
    except Exception as error:
        recorder.report_failure("timing a compiled call", error)
        return _nothing

    def leave() -> None:
        try:
            error = None if sys.exception() is outer_error else sys.exception()
            ran_graph = bool(calls.this_thread.finished_subgraphs)
            calls.leave_call(recording, call, {"name": name}, error)
            # torch.utils.swap_tensors refuses a tensor to which there is a weak reference.
            if position.get()[0] is None:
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
    category, reason = "other", "Dynamo skipped it. It does so where it sees no tensor."
    if module("_dynamo.config").disable or module("_dynamo.eval_frame")._stance.stance != "default":
        category, reason = "disabled", "Compiling is switched off, by configuration or by a stance."
    elif module("_dynamo.bytecode_transformation").is_generator(code):
        category, reason = "generator", "Dynamo cannot compile a generator by itself."
    recorder.event("blind_spot", **start.columns(), category=category, reason=reason)


def _watch_graph(output: Any, name: str, compiled: Any) -> Watch:
    """The rewritten function finds its graph in a global variable."""
    if (yield).error is None and name.startswith("__compiled_fn") and current.attempt:
        subgraph, tensor = current.attempt.subgraph, module().Tensor

        def before(*inputs: Any) -> Any:
            return calls.before_subgraph(subgraph, inputs)

        def after(state: Any, outputs: Any, error: BaseException | None) -> None:
            tensors = [item for item in outputs or () if type(item) is tensor]
            calls.after_subgraph(state, tensors, error)

        output.global_scope[name] = surrounded(compiled, before, after, "timing a graph")
