"""Turns a variable of SOT's simulation into a function that gets its value on any later call.

SOT would pin the value with a guard, and recompile when it changes. A reader works it out again
from the frame's inputs instead.
"""

import functools
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sotlog.adapters.hooks import Watch, watch
from sotlog.adapters.paddle.internals import EXECUTOR, module
from sotlog.recording import deferred
from sotlog.recording.arrays import TracedTensor

_PURE_BUILTINS = (abs, bool, float, format, int, len, max, min, repr, round, str, str.format)
_CONVERSIONS: tuple[Callable[[Any], Any], ...] = (lambda value: value, str, repr, ascii)
_HAS_FORMAT_SPEC = 4


class Reader(NamedTuple):
    # Takes the running frame, whose locals are still the function's inputs.
    read: Callable[[Any], Any]
    # It gives what it was while tracing, which holds only for the call that was traced.
    goes_stale: bool = False


# How simulated Python values were computed: the function and the variables it was given.
_recipes: weakref.WeakKeyDictionary[Any, tuple[Any, Sequence[Any]]] = weakref.WeakKeyDictionary()


def install() -> None:
    """SOT keeps the inputs of a computed value, but not the operation."""
    executor = module(f"{EXECUTOR}.opcode_executor").OpcodeExecutorBase
    watch(_variables().BuiltinVariable, "call_function", _watch_builtin, always=True)
    watch(executor, "FORMAT_VALUE", _watch_formatting, always=True)
    # From Python 3.13, that instruction is three.
    for name, count in (("FORMAT_SIMPLE", 1), ("FORMAT_WITH_SPEC", 2), ("CONVERT_VALUE", 1)):
        if hasattr(executor, name):
            watch(executor, name, functools.partial(_watch_format_step, count), always=True)
    watch(executor, "BUILD_STRING", _watch_joining, always=True)


def _variables() -> Any:
    return module(f"{EXECUTOR}.variables")


def _is_scalar(variable: Any) -> bool:
    return isinstance(variable, _variables().ConstantVariable | _variables().SymbolicVariable)


def _is_immutable(variable: Any) -> bool:
    if isinstance(variable, _variables().TupleVariable):
        return all(map(_is_immutable, variable.get_wrapped_items()))
    return _is_scalar(variable)


def _is_operator(function: Any) -> bool:
    own = module(f"{EXECUTOR}.dispatch_functions")
    is_membership = function is own.operator_in or function is own.operator_not_in
    return is_membership or getattr(function, "__module__", None) == "_operator"


def _note(result: Any, function: Any, inputs: Sequence[Any]) -> None:
    if _is_scalar(result) and not any(result is given for given in inputs):
        _recipes.setdefault(result, (function, inputs))


def _watch_builtin(builtin: Any, /, *args: Any, **kwargs: Any) -> Watch:
    function = builtin.value
    if not kwargs and (_is_operator(function) or any(function is pure for pure in _PURE_BUILTINS)):
        result = (yield).result
        if (
            function is len
            or all(map(_is_immutable, args))
            or (function is operator.mod and _is_scalar(args[0]))
        ):
            _note(result, function, args)


def _watch_formatting(executor: Any, instruction: Any) -> Watch:
    inputs = list(executor.stack)[-2 if instruction.arg & _HAS_FORMAT_SPEC else -1 :]
    convert = _CONVERSIONS[instruction.arg & 3]
    if (yield).error is None:
        _note(executor.stack.top, lambda value, spec="": format(convert(value), spec), inputs)


def _watch_format_step(count: int, executor: Any, instruction: Any) -> Watch:
    inputs = list(executor.stack)[-count:]
    is_conversion = instruction.opname == "CONVERT_VALUE"
    if (yield).error is None:
        _note(
            executor.stack.top, _CONVERSIONS[instruction.arg] if is_conversion else format, inputs
        )


def _watch_joining(executor: Any, instruction: Any) -> Watch:
    pieces = list(executor.stack)[-instruction.arg :]
    if (yield).error is None:
        _note(executor.stack.top, lambda *texts: "".join(texts), pieces)


def _fixed(value: object, goes_stale: bool = False) -> Reader:
    return Reader(lambda frame: value, goes_stale)


def combined(function: Callable[..., Any], parts: Sequence[Reader]) -> Reader:
    return Reader(
        lambda frame: function(*[part.read(frame) for part in parts]),
        any(part.goes_stale for part in parts),
    )


def _is_in_frame(variable: Any) -> bool:
    """False for a container that the traced code has made or changed."""
    is_changed = isinstance(variable, _variables().ContainerVariable) and getattr(
        getattr(variable, "proxy", None), "has_changed", False
    )
    return bool(variable.tracker.is_traceable()) and not is_changed


def reader_of(variable: Any) -> Reader:
    kinds = _variables()
    # A literal needs no expression, and Paddle cannot make one of a string with braces.
    if _is_in_frame(variable) and (variable.tracker.need_guard() or not _is_scalar(variable)):
        expression = variable.tracker.trace_value_from_frame()
        return Reader(eval(f"lambda frame: {expression.inlined_expr}", dict(expression.free_vars)))
    if recipe := _recipes.get(variable):
        function, inputs = recipe
        # A container may have been changed since it was measured.
        if function is not len or _is_in_frame(inputs[0]):
            computed = combined(function, [reader_of(given) for given in inputs])
            if not computed.goes_stale:
                return computed
    if isinstance(variable, kinds.SymbolicVariable):
        return _fixed(None)  # A size that only the running graph knows.
    if isinstance(variable, kinds.TensorVariable):
        meta = getattr(variable.meta, "meta", variable.meta)
        return _fixed(TracedTensor(meta.shape, meta.dtype))
    if isinstance(variable, kinds.DictVariable):
        members = variable.get_wrapped_items()
        keys, parts = list(members), [reader_of(member) for member in members.values()]
        return combined(lambda *values: dict(zip(keys, values, strict=True)), parts)
    if isinstance(variable, kinds.ListVariable | kinds.TupleVariable):
        container = list if isinstance(variable, kinds.ListVariable) else tuple
        parts = [reader_of(member) for member in variable.get_wrapped_items()]
        return combined(lambda *values: container(values), parts)
    if isinstance(variable, kinds.ConstantVariable):
        # What comes from a tensor is its shape or type, which have guards anyway.
        sources = kinds.find_traceable_vars([variable])
        is_guarded = all(isinstance(source, kinds.TensorVariable) for source in sources)
        return _fixed(variable.value, goes_stale=not is_guarded)
    # A logger in something that the function made, such as a `functools.partial`.
    if type(held := vars(variable).get("value")) in map(type, deferred.factories.values()):
        return _fixed(held, goes_stale=True)
    # Such as a lambda, whose closure holds simulated variables.
    return _fixed(f"<{type(variable).__name__.removesuffix('Variable')} made while compiling>")
