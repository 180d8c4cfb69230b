"""Leads from the names and paths in torch's texts to the user's code."""

import functools
import inspect
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from sotlog.adapters.hooks import Watch, watch
from sotlog.adapters.torch.internals import module
from sotlog.logtext.torch.breaks import Frame
from sotlog.logtext.torch.guards import path_ending_in
from sotlog.recording.origins import Origin, line_table, register_generated
from sotlog.recording.paths import stored_path

# Every file that Dynamo has traced.
_files: set[str] = set()


def install() -> None:
    builder = module("_dynamo.comprehension_graph_break")
    watch(builder, "_build_comprehension_fn", _watch_comprehension)


def _watch_comprehension(tx: Any, /, *_: Any, **__: Any) -> Watch:
    """Dynamo moves a comprehension with a break into a function of its own, which runs eagerly."""
    result, error = yield
    if not error:
        register_generated(result[0], source_of(tx.f_code), line_table(result[0]))


def note_file(file: str) -> None:
    if file not in _files:
        _files.add(file)
        full_path.cache_clear()


@functools.cache
def full_path(ending: str | None) -> str | None:
    """The stored path of a file that a guard names. None for torch's own machinery."""
    found = path_ending_in(ending, _files)
    return found and stored_path(found)


def source_of(code: CodeType) -> CodeType:
    """The function that a continuation is the rest of."""
    generated = module("_dynamo.resume_execution").ContinueExecutionCache.generated_code_metadata
    while code in generated:
        code = generated[code].code
    return code


def target_of(compiled: Any) -> Any:
    """The function that a user means by what they gave to torch.compile."""
    layer = module("nn").Module
    function = inspect.unwrap(compiled)
    owner = getattr(function, "__self__", function)
    if isinstance(owner, layer) and (owner is function or "_call_impl" in function.__name__):
        return inspect.unwrap(owner.forward)
    if isinstance(function, functools.partial):
        return target_of(function.func)
    call = inspect.getattr_static(type(function), "__call__", None)
    return inspect.unwrap(call) if type(call) is FunctionType else function


def _candidates(frame: Any) -> Iterator[Any]:
    """What a decorator's wrapper may be calling."""
    # torch's own wrapper takes anything that can be called.
    is_torchs = frame.f_code.co_qualname == "wrap_inline.<locals>.inner"
    for name in frame.f_code.co_freevars:
        value = frame.f_locals.get(name)
        is_layer = issubclass(type(value), module("nn").Module)
        if is_torchs or is_layer or type(value) in (FunctionType, functools.partial):
            yield value


def function_behind(frame: Any) -> CodeType:
    """The code of the frame, or if that is a decorator's wrapper, of what it wraps."""
    code: CodeType = frame.f_code
    if "<locals>" in code.co_qualname and code.co_flags & inspect.CO_VARARGS:
        targets = [getattr(target_of(value), "__code__", None) for value in _candidates(frame)]
        if len(targets) == 1 and targets[0]:
            code = targets[0]
    return code


def user_line(stack: list[dict[str, Any]] | None) -> dict[str, object]:
    """The columns for the innermost frame of a record's `user_stack`."""
    if not stack:
        return {}
    files = {index: file for file, index in module("_logging.structured").INTERN_TABLE.items()}
    file = files.get(stack[-1]["filename"])
    return {"file": file and stored_path(file), "line": stack[-1]["line"]}


def is_at(frame: Frame, origin: Origin) -> bool:
    return (frame.file, frame.line) == (origin.code.co_filename, origin.line)


def is_in(frame: Frame, code: CodeType) -> bool:
    is_named = (frame.file, frame.name) == (code.co_filename, code.co_name)
    return is_named and any(line == frame.line for _, _, line in code.co_lines())
