"""AST mode (`full_graph=True`), which rewrites a function's source and traces it whole."""

import inspect
import itertools
import threading
import weakref
from types import CodeType
from typing import Any

from sotlog.adapters.compiler import secrets
from sotlog.adapters.compiler.calls import after_subgraph, before_subgraph
from sotlog.adapters.compiler.compiles import Compile, record_print
from sotlog.adapters.compiler.signatures import Fact, Signature, facts, record_retrace
from sotlog.adapters.compiler.user_code import is_user_code
from sotlog.adapters.hooks import Watch, contained, watch
from sotlog.adapters.paddle import programs
from sotlog.adapters.paddle.internals import module
from sotlog.adapters.paddle.translation import begin_compile, current
from sotlog.logtext.paddle.prints import TRANSFORMED
from sotlog.recording import origins
from sotlog.recording.arrays import dtype_name
from sotlog.recording.recorder import recorder
from sotlog.recording.sources import record_source


class _Converting(threading.local):
    # The sources that were rewritten for the compile in progress.
    sources: list[str] | None = None


_converting = _Converting()
_program_numbers = itertools.count()
_signatures: weakref.WeakKeyDictionary[Any, list[Signature]] = weakref.WeakKeyDictionary()
_names: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


def install() -> None:
    translator = module("jit.dy2static.program_translator")
    watch(translator.ProgramCache, "_build_once", _watch_build)
    watch(translator, "ast_to_func", _watch_conversion)
    watch(module("jit.dy2static.pir_partial_program").PartialProgramLayer, "__call__", _watch_run)


def _tensor_facts(value: Any) -> Signature | None:
    if not isinstance(value, module("static").InputSpec):
        return None
    return {
        "shape": Fact("shape", str(list(value.shape))),
        "dtype": Fact("dtype", dtype_name(value.dtype)),
        "stop_gradient": Fact("mode", str(value.stop_gradient)),
    }


def _signature(key: Any) -> Signature:
    names = list(key.function_spec.args_name)
    if key.class_instance is not None and names[:1] == ["self"]:
        names = names[1:]
    names += [f"args[{index}]" for index in range(len(key.input_args_with_spec))]
    arguments = dict(zip(names, key.input_args_with_spec, strict=False))
    signature = {"training": Fact("mode", str(key.kwargs.get("is_train")))}
    for name, value in (arguments | dict(key.input_kwargs_with_spec or {})).items():
        signature.update(facts(name, value, _tensor_facts))
    return signature


def _code_of(function: Any) -> CodeType | None:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code if isinstance(code, CodeType) else None


def _watch_build(cache: Any, cache_key: Any) -> Watch:
    code = _code_of(cache_key.function_spec.dygraph_function)
    # SOT builds its own programs through this cache too.
    if current.translation or code is None or "/jit/sot/" in code.co_filename.replace("\\", "/"):
        return
    recording = recorder.active()
    if recording is None:
        return
    secrets.learn_callable(inspect.unwrap(cache_key.function_spec.dygraph_function))
    secrets.learn_callable(cache_key.class_instance)
    compile = Compile(recording, origins.start_of(code))
    begin_compile(compile, "ast")
    with contained("finding the cause of a retrace"):
        earlier, signature = _signatures.setdefault(cache, []), _signature(cache_key)
        if earlier:
            record_retrace(compile, earlier, signature)
        earlier.append(signature)
    outer, sources = _converting.sources, list[str]()
    _converting.sources = sources
    built, error = yield
    duration_ms = compile.stop_clock()
    _converting.sources = outer
    if error is None:
        name = _names[built[1]] = f"AST_{next(_program_numbers)}"
        if sources:
            record_print(recording, name, TRANSFORMED, "python", "\n".join(sources))
        program = built[0].main_program
        programs.record_subgraph(
            recording,
            program,
            programs.place_from_callstack,
            name=name,
            compile_id=compile.compile_id,
            **compile.start.columns(),
        )
    compile.end("failed" if error else "compiled", duration_ms, error)


def _watch_conversion(tree: Any, function: Any, /, *_: Any, **__: Any) -> Watch:
    converted, error = yield
    code = _code_of(function)
    if error or code is None:
        return
    line_map = module("jit.dy2static.origin_info").global_origin_info_map

    def true_line(line: int) -> int | None:
        known = line_map.get((converted[1], line))
        return int(known.location.lineno) if known else None

    origins.register_rewritten(converted[1], code, true_line)
    if _converting.sources is not None and is_user_code(code) and (recording := recorder.active()):
        record_source(recording, code)
        _converting.sources.append(module("jit.dy2static.utils").ast_to_source_code(tree))


def _tensors(value: Any) -> list[Any]:
    items = value if isinstance(value, list | tuple) else (value,)
    return [item for item in items if isinstance(item, module().Tensor)]


def _watch_run(layer: Any, inputs: Any) -> Watch:
    if name := _names.get(layer):
        state = before_subgraph(name, *_tensors(inputs))
        outputs, error = yield
        after_subgraph(state, _tensors(outputs), error)
