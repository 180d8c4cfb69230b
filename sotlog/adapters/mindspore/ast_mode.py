"""`jit(capture_mode="ast")` and GRAPH_MODE, which compile a whole function or raise."""

import contextlib
import inspect
import threading
from collections.abc import Iterator
from typing import Any

from sotlog.adapters.compiler import secrets
from sotlog.adapters.compiler.calls import after_subgraph, before_subgraph, enter_call, leave_call
from sotlog.adapters.compiler.signatures import Fact, Signature, facts, record_retrace
from sotlog.adapters.hooks import Watch, contained, surround, watch
from sotlog.adapters.mindspore import cache, graphs, logs, parsed, passes
from sotlog.adapters.mindspore.compiles import MindSporeCompile
from sotlog.adapters.mindspore.internals import code_of, function_of, module
from sotlog.adapters.mindspore.settings import record_settings
from sotlog.core.untraced import Untraced
from sotlog.logtext.mindspore.records import Record
from sotlog.recording.arrays import dtype_name
from sotlog.recording.masking import masker
from sotlog.recording.origins import Origin
from sotlog.recording.recorder import recorder


class _ThisThread(threading.local):
    # Of the jitted function that was called last: its executor, and the key of its graph.
    executor: Any = None
    phase = ""


_this_thread = _ThisThread()
# By the code that MindSpore compiled, and the user's code behind that.
_signatures: dict[tuple[Any, ...], list[Signature]] = {}
_span_names: dict[Any, str] = {}


def install() -> None:
    api, native = module("graph.api"), module("_c_expression")
    surround(api._JitExecutor, "__call__", _before_jit_call, _after_call)
    surround(module("nn").Cell, "compile_and_run", _before_cell_call, _after_call)
    surround(api._JitExecutor, "compile", _before_lookup, _after_lookup)
    surround(api._PyNativeExecutor, "grad_jit", _before_jit_graph, _after_graph)
    for executor in (native.JitExecutor_, native.GraphExecutor_):
        watch(executor, "compile", _watch_compile)
        surround(executor, "__call__", _before_graph, _after_graph)


def _span_name(target: Any, key: Any) -> str:
    name = _span_names.get(key)
    if name is None:
        with Untraced():
            code = code_of(target)
            name = Origin(code, None).function if code else type(target).__name__
        # One gradient wrapper serves all functions.
        if getattr(key, "co_name", None) != "after_grad":
            _span_names[key] = name
    return name


def _before_call(target: Any, key: Any) -> Any:
    recording = recorder.current or recorder.active()
    if recording is None:
        return None
    if log := logs.opened():
        log.read()
    return recording, _span_name(target, key), enter_call()


def _before_jit_call(executor: Any, /, *_: Any, **__: Any) -> Any:
    return _before_call(executor.fn, executor.fn.__code__)


def _before_cell_call(cell: Any, /, *_: Any, **__: Any) -> Any:
    return _before_call(cell, type(cell))


def _after_call(state: Any, result: Any, error: BaseException | None) -> None:
    recording, name, call = state
    try:
        if logs.current:
            logs.current.read()
    finally:
        leave_call(recording, call, {"name": name}, error)


def _before_lookup(executor: Any, /, *_: Any, **__: Any) -> bool:
    _this_thread.executor = executor
    return True


def _after_lookup(_: Any, phase: str, error: BaseException | None) -> None:
    _this_thread.executor, _this_thread.phase = None, phase


def _before_jit_graph(_: Any, /, *inputs: Any) -> Any:
    return _before_graph(None, inputs, _this_thread.phase)


def _before_graph(_: Any, inputs: Any, phase: str = "", /) -> Any:
    name = graphs.names.get(phase)
    return name and before_subgraph(name, *inputs)


def _after_graph(state: Any, result: Any, error: BaseException | None) -> None:
    outputs = result if type(result) is tuple else (result,)
    after_subgraph(state, [item for item in outputs if hasattr(item, "asnumpy")], error)


def _value_facts(value: Any) -> Signature | None:
    mindspore = module()
    # With `dynamic=1`, a bare C++ tensor stands for all of its sizes.
    if isinstance(value, module("_c_expression").TensorPy):
        shape = Fact("shape", str(list(value.shape)))
        found = {"dtype": Fact("dtype", dtype_name(value.dtype)), "shape": shape}
        is_parameter = isinstance(value, mindspore.Parameter)
        return found | {"data": Fact("object", hex(id(value)))} if is_parameter else found
    if isinstance(value, int | float) and hasattr(value, "__ms_mutable__"):
        return {"__class__": Fact("dtype", "int" if isinstance(value, int) else "float")}
    return None


def _named_arguments(function: Any, skipped: int, args: Any, kwargs: Any) -> dict[str, Any]:
    positional = inspect.getfullargspec(function).args[skipped:] if function else []
    names = [*positional, *(f"args[{index}]" for index in range(len(args)))]
    return {**dict(zip(names, args, strict=False)), **kwargs}


def _signature(executor: Any, owner: Any, arguments: dict[str, Any]) -> Signature:
    signature = {
        subject: fact
        for name, value in arguments.items()
        for subject, fact in facts(name, value, _value_facts)
    }
    if isinstance(owner, module("nn").Cell):
        signature["self.phase"] = Fact("mode", repr(owner.phase))
    if owner is not None:
        signature["self"] = Fact("object", f"{id(owner)} {getattr(owner, 'create_time', '')}")
    elif executor:
        signature["<the jitted function>"] = Fact("object", str(executor._create_time))
    requires_grad = module("graph.api")._pynative_executor.requires_grad()
    return signature | {"<recording gradients>": Fact("mode", str(requires_grad))}


@contextlib.contextmanager
def _collected_records() -> Iterator[list[Record]]:
    records: list[Record] = []
    log = logs.opened()
    if log is None:
        yield records
        return
    log.stand_by()
    is_muted = passes.are_wanted()
    log.mute() if is_muted else log.read()
    logs.listeners.append(records.extend)
    try:
        yield records
    finally:
        log.unmute() if is_muted else log.read()
        logs.listeners.remove(records.extend)


def _watch_compile(
    _: Any, target: Any, args: Any, kwargs: Any, phase: str, jit_config: Any = None, /
) -> Watch:
    recording, executor = recorder.active(), _this_thread.executor
    owner = None if inspect.isroutine(target) else target
    compiled = executor.fn if executor else getattr(owner, "construct", target)
    function = function_of(compiled)
    if recording is None or function is None:
        return
    record_settings(recording, jit_config or {})
    is_method = owner is not None or "self" in function.__code__.co_varnames[:1]
    arguments = _named_arguments(function, is_method, args, kwargs)
    code = function.__code__
    compile = MindSporeCompile(recording, Origin(code, code.co_firstlineno))
    secrets.learn_callable(function)
    secrets.learn({"self": owner, **arguments})
    signature = _signature(executor, owner, arguments)
    for subject, fact in signature.items():
        masker.concealed(subject, fact.value)  # It learns those that the graph may quote.
    earlier = _signatures.setdefault((id(getattr(compiled, "__code__", code)), id(code), code), [])
    with _collected_records() as records, parsed.collected() as functions:
        compile.begin("mindspore", "ast")
        if earlier:
            with contained("finding the cause of a recompile"):
                record_retrace(compile, earlier, signature)
        outcome = yield
        duration_ms = compile.stop_clock()
    with contained("recording an AST compile"):
        parsed.record_inlines(compile, functions, inlined=not outcome.error)
        cache.record_lookup(compile, records, compile.started_ns)
        if not outcome.error:
            earlier.append(signature)
            graphs.record_graph(compile, phase)
        passes.record_times(compile, records)
    compile.end("failed" if outcome.error else "compiled", duration_ms, outcome.error)
