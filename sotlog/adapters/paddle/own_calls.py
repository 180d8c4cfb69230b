"""Keeps sotlog's own calls inside a `to_static` function from breaking its graph.

Such a call is taken out of the trace and added to SOT's side effects, which the generated code
replays after the subgraph on every call. It adds no guard and no output to the graph.
"""

import functools
from collections.abc import Callable
from typing import Any

from sotlog.adapters.paddle.internals import (
    EXECUTOR,
    hide_sotlog,
    module,
    position_of,
    simulated_stack,
)
from sotlog.recording import deferred
from sotlog.recording.deferred import Caller
from sotlog.recording.recorder import recorder
from sotlog.recording.values import tensor_description


def install() -> None:
    hide_sotlog()
    function_variable = module(f"{EXECUTOR}.variables").UserDefinedFunctionVariable
    original = function_variable.handle_psdb_function

    # SOT asks this method first about each call that it is about to inline.
    def handle_psdb_function(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            if function.value in deferred.deliverers or function.value in deferred.constants:
                return _take_out(function, args, kwargs)
        except Exception as error:
            recorder.report_failure("taking a sotlog call out of the trace", error)
        return original(function, *args, **kwargs)

    function_variable.handle_psdb_function = handle_psdb_function


def _take_out(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    result = None
    if function.value in deferred.constants:
        values = {name: variable.get_py_value() for name, variable in kwargs.items()}
        result = function.value(*(variable.get_py_value() for variable in args), **values)
    else:
        caller = Caller(position_of(simulated_stack()[-1]))
        replay = _Replay(deferred.deliverers[function.value], caller, args, kwargs)
        function.graph.add_print_variables(replay)
    return module(f"{EXECUTOR}.variables").ConstantVariable.wrap_literal(result, function.graph)


class _Argument:
    """An argument as the generated code can get it again without a guard."""

    def __init__(self, variable: Any) -> None:
        variables = module(f"{EXECUTOR}.variables")
        # Values that the generated code reads from the frame, in the order that `build` takes.
        self.inputs: list[Any] = []
        # Whether it was computed from inputs that may differ on the next call.
        self.may_go_stale = False
        self.build: Callable[[Any], object] = next
        if isinstance(variable, variables.TensorVariable) and not variable.tracker.is_traceable():
            meta = getattr(variable.meta, "meta", variable.meta)
            description = tensor_description(meta.shape, meta.dtype)
            self.build = lambda _: description
        elif isinstance(variable, variables.DictVariable) and _is_new(variable):
            members = variable.get_wrapped_items()
            self._combine(
                list(members.values()), lambda items: dict(zip(members, items, strict=True))
            )
        elif isinstance(variable, variables.ListVariable) and _is_new(variable):
            self._combine(list(variable.get_wrapped_items()), list)
        elif isinstance(variable, variables.TupleVariable) and _is_new(variable):
            self._combine(list(variable.get_wrapped_items()), tuple)
        elif variable.tracker.is_traceable():
            self.inputs = [variable]
        else:
            value = _value_while_tracing(variable)
            self.build = lambda _: value
            sources = module(f"{EXECUTOR}.variables").find_traceable_vars([variable])
            self.may_go_stale = bool(sources)

    def _combine(self, members: list[Any], container: Callable[[list[object]], object]) -> None:
        parts = [_Argument(member) for member in members]
        self.inputs = [variable for part in parts for variable in part.inputs]
        self.may_go_stale = any(part.may_go_stale for part in parts)
        self.build = lambda values: container([part.build(values) for part in parts])


def _is_new(container: Any) -> bool:
    """Whether the traced code made or changed it, so that the frame does not hold it as it is."""
    return not container.tracker.is_traceable() or container.proxy.has_changed


def _value_while_tracing(variable: Any) -> object:
    # `get_py_value` would pin a symbolic size, and refuses arrays and tensors.
    if hasattr(variable, "get_example_value"):
        return variable.get_example_value()
    if isinstance(variable, module(f"{EXECUTOR}.variables").ConstantVariable):
        return variable.value
    return getattr(variable, "value", None) or f"<{type(variable).__name__}>"


class _Replay:
    """Has the two methods that SOT calls on a delayed `print`."""

    def __init__(
        self,
        deliver: Callable[..., None],
        caller: Caller,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> None:
        self._deliver, self._caller = deliver, caller
        self._arguments = [_Argument(variable) for variable in (*args, *kwargs.values())]
        self._names = list(kwargs)

    def flatten_inner_vars(self) -> list[Any]:
        return []

    def reconstruct(self, codegen: Any, *_: Any, **__: Any) -> None:
        inputs = [variable for argument in self._arguments for variable in argument.inputs]
        builders = [argument.build for argument in self._arguments]
        if any(argument.may_go_stale for argument in self._arguments):
            caller = self._caller._replace(traced=True)
            values = map(_value_while_tracing, inputs)
            _replay(self._deliver, caller, builders, self._names, *values)
            return
        replay = functools.partial(_replay, self._deliver, self._caller, builders, self._names)
        codegen.gen_load_object(replay, f"___sotlog_{id(replay)}")
        for variable in inputs:
            variable.tracker.gen_instructions(codegen)
        codegen.gen_call_function(len(inputs))
        codegen.gen_pop_top()


def _replay(
    deliver: Callable[..., None],
    caller: Caller,
    builders: list[Callable[[Any], object]],
    names: list[str],
    *inputs: object,
) -> None:
    remaining = iter(inputs)
    values = [build(remaining) for build in builders]
    positional = len(values) - len(names)
    deliver(caller, *values[:positional], **dict(zip(names, values[positional:], strict=True)))
