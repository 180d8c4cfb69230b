"""Keeps sotlog's own calls inside a `to_static` function from breaking its graph.

Such a call is taken out of the trace and added to SOT's side effects, which the generated code
replays after the subgraph on every call. It adds no guard and no output to the graph.
"""

import copy
import functools
import sys
from collections.abc import Callable
from typing import Any

from sotlog.adapters.hooks import contained
from sotlog.adapters.paddle import readers
from sotlog.adapters.paddle.internals import (
    EXECUTOR,
    hide_sotlog,
    instruction_of,
    module,
    position_of,
    simulated_stack,
)
from sotlog.adapters.paddle.readers import Reader, reader_of
from sotlog.core.interruptions import pass_on
from sotlog.recording import deferred
from sotlog.recording.deferred import Caller

_UNAVAILABLE = "<unavailable in compiled code>"


def install() -> None:
    hide_sotlog()
    readers.install()
    variables = module(f"{EXECUTOR}.variables")
    original = variables.UserDefinedFunctionVariable.handle_psdb_function

    # SOT asks this method first about each call that it is about to inline.
    def handle_psdb_function(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not deferred.is_registered(function.value):
            return original(function, *args, **kwargs)
        with contained("taking a sotlog call out of the trace"):
            if (result := _take_out(function, args, kwargs)) is not None:
                return result
        return variables.ConstantVariable.wrap_literal(None, function.graph)

    variables.UserDefinedFunctionVariable.handle_psdb_function = handle_psdb_function


def _take_out(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    variables, arguments = module(f"{EXECUTOR}.variables"), _arguments(args, kwargs)
    if function.value in deferred.constants:
        values = {name: variable.get_py_value() for name, variable in kwargs.items()}
        result = function.value(*(variable.get_py_value() for variable in args), **values)
        return variables.ConstantVariable.wrap_literal(result, function.graph)
    if function.value in deferred.factories:
        # SOT remembers an object's attributes, and so its bound methods, by its id.
        blank = copy.copy(deferred.factories[function.value])
        make = functools.partial(_call, function.value, arguments)
        return variables.VariableFactory.from_value(blank, function.graph, _tracker_of(make, blank))
    caller = Caller(position_of(simulated_stack()[-1]), traced=arguments.goes_stale)
    function.graph.add_print_variables(_Replay(function.value, caller, arguments))
    return None


def _unpacked_dict(name: str, variable: Any) -> Any:
    """The input that `**` took this keyword from. Its keys may differ on the next call."""
    container = getattr(variable.tracker, "container", None)
    is_unpacking = instruction_of(simulated_stack()[-1]).opname == "CALL_FUNCTION_EX"
    if is_unpacking and container is not None and variable.tracker.key == name:
        return container if container.tracker.is_traceable() else None
    return None


def _safe_reader(variable: Any) -> Reader:
    """No guard stands behind a reader, so what it reads may be gone."""
    try:
        reader = reader_of(variable)
    except Exception as error:  # One argument is not worth the whole call.
        pass_on(error)
        return Reader(lambda frame: _UNAVAILABLE)

    def read(frame: Any) -> Any:
        try:
            return reader.read(frame)
        except Exception as error:
            pass_on(error)
            return _UNAVAILABLE

    return reader._replace(read=read)


def _arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Reader:
    """Reads (args, kwargs)."""
    sources = {name: _unpacked_dict(name, variable) for name, variable in kwargs.items()}
    unpacked = list({id(found): found for found in sources.values() if found is not None}.values())
    names = [name for name in kwargs if sources[name] is None]

    def assemble(*values: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
        keywords = dict(zip(names, values[len(args) :], strict=False))
        for mapping in values[len(args) + len(names) :]:
            keywords |= mapping if isinstance(mapping, dict) else {}
        return values[: len(args)], keywords

    variables = (*args, *(kwargs[name] for name in names), *unpacked)
    return readers.combined(assemble, list(map(_safe_reader, variables)))


def _call(function: Callable[..., Any], arguments: Reader, frame: Any) -> Any:
    args, kwargs = arguments.read(frame)
    return function(*args, **kwargs)


def _generate_call(codegen: Any, function: Callable[[Any], Any]) -> None:
    """Makes the generated code call the function with its own frame."""

    def call() -> Any:
        return function(sys._getframe(1))

    codegen.gen_load_object(call, f"___sotlog_{id(call)}")
    codegen.gen_call_function(0)


def _tracker_of(make: Callable[[Any], Any], blank: object) -> Any:
    """Tells SOT how to get a value that is made anew on each call, and needs no guard."""
    tracker = module(f"{EXECUTOR}.tracker").ConstTracker(blank)
    name, expression = f"sotlog_{id(make)}", module(f"{EXECUTOR}.guard").StringifiedExpression
    tracker.trace_value_from_frame = lambda: expression(f"{name}(frame)", [], {name: make})
    tracker.gen_instructions = lambda codegen: _generate_call(codegen, make)
    return tracker


class _Replay:
    """Has the two methods that SOT calls on a delayed `print`."""

    def __init__(self, function: Callable[..., Any], caller: Caller, arguments: Reader) -> None:
        self._function, self._caller, self._arguments = function, caller, arguments
        self._has_run = False

    def flatten_inner_vars(self) -> list[Any]:
        return []

    def reconstruct(self, codegen: Any, *_: Any, **__: Any) -> None:
        _generate_call(codegen, self._run)
        codegen.gen_pop_top()

    def _run(self, frame: Any) -> None:
        # The first run is the call that was traced.
        is_stale, self._has_run = self._arguments.goes_stale and self._has_run, True
        with contained("a sotlog call in a compiled function"):
            if not is_stale:
                deliver = functools.partial(deferred.deliverers[self._function], self._caller)
                _call(deliver, self._arguments, frame)
            elif instead := deferred.when_stale.get(self._function):
                instead()
