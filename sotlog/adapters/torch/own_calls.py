"""Keeps sotlog's own calls inside a compiled function from breaking its graph.

Such a call is taken out of the trace, and the rewritten function makes it on every call, just
before it runs the graph. That adds no guard, and no input or output to the graph.
"""

import functools
from collections.abc import Callable
from typing import Any

from sotlog.adapters.hooks import contained
from sotlog.adapters.torch.arguments import Arguments, Made
from sotlog.adapters.torch.internals import hide_sotlog, module
from sotlog.core.untraced import Untraced
from sotlog.recording import deferred
from sotlog.recording.deferred import Caller
from sotlog.recording.origins import Origin
from sotlog.recording.recorder import recorder


def install() -> None:
    hide_sotlog()
    variables = module("_dynamo.variables")
    # Dynamo takes a function in a skipped file for the one, and any method for the other.
    _intercept(variables.SkipFunctionVariable, lambda variable: (variable.value, []))
    _intercept(variables.UserMethodVariable, lambda variable: (variable.fn, [variable.obj]))


def _intercept(owner: Any, callee_of: Callable[[Any], tuple[Any, list[Any]]]) -> None:
    original = owner.call_function

    @functools.wraps(original)
    def call_function(variable: Any, tx: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        function, bound = callee_of(variable)
        if not deferred.is_registered(function):
            return original(variable, tx, args, kwargs)
        result = None
        if function in deferred.constants:
            values = {name: value.as_python_constant() for name, value in kwargs.items()}
            result = function(*(value.as_python_constant() for value in args), **values)
        elif function in deferred.factories:
            return _made_object(function, [*bound, *args], kwargs)
        else:
            with contained("taking a sotlog call out of the trace"):
                _take_out(tx, function, [*bound, *args], kwargs)
        return module("_dynamo.variables").ConstantVariable.create(result)

    owner.call_function = call_function


def _made_object(function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """A logger that is made inside the function, and so anew on each call."""
    variable = _made_variable_type()(deferred.factories[function])
    variable.made = Made(function, args, kwargs)
    return variable


@functools.cache
def _made_variable_type() -> Any:
    base = module("_dynamo.variables").UserDefinedObjectVariable

    def reconstruct(variable: Any, codegen: Any) -> None:
        arguments = Arguments(codegen.tx)
        _generate_call(codegen, arguments.read(variable), arguments.inputs)

    members = {"reconstruct": reconstruct, "_nonvar_fields": {"made", *base._nonvar_fields}}
    return type("MadeBySotlog", (base,), members)


def _generate_call(codegen: Any, function: Callable[[Any], Any], inputs: list[Any]) -> None:
    """Makes the rewritten function call `function` with a tuple of the inputs."""

    def call(*values: Any) -> Any:
        with Untraced():
            return function(values)

    name = codegen.tx.output.install_global("__sotlog", call)
    codegen.extend_output(codegen.load_function_name(name, True))
    codegen.foreach(inputs)
    codegen.call_function(len(inputs), False)


def _always_runs(tx: Any) -> bool:
    """Both branches of a `cond` are traced, whichever is taken."""
    tracer = tx.output.current_tracer
    while tracer.parent and "checkpoint" in str(tracer.description):
        tracer = tracer.parent
    return tracer.parent is None


def _take_out(tx: Any, function: Any, args: list[Any], kwargs: dict[str, Any]) -> None:
    output, arguments = tx.output, Arguments(tx)
    caller = Caller(Origin(tx.f_code, tx.lineno), traced=output.export or not _always_runs(tx))
    arguments.may_use_graph = not caller.traced
    deliver = functools.partial(deferred.deliverers[function], caller)
    read_and_deliver = arguments.call(deliver, args, kwargs)
    remaining = 1 if caller.traced else -1

    def replay(values: Any) -> None:
        nonlocal remaining
        try:
            if remaining:
                remaining -= caller.traced
                read_and_deliver(values)
        except Exception as error:
            recorder.report_failure("a sotlog call in a compiled function", error)

    if output.export:  # The rewritten function is thrown away.
        replay(list(map(output.resolve_source_value, arguments.inputs)))
    elif arguments.uses_graph or output.root_tx.debug_locals:
        _replay_after_graph(output, replay, arguments.inputs)
    else:
        codegen = module("_dynamo.codegen").PyCodegen(output.root_tx)
        _generate_call(codegen, replay, arguments.inputs)
        codegen.pop_top()
        output.pregraph_bytecode.extend(codegen.get_instructions())


def _replay_after_graph(output: Any, replay: Callable[[Any], None], inputs: list[Any]) -> None:
    """For a number that the graph computes, and for the calls that follow such a one."""

    def call(*values: Any) -> None:
        with Untraced():
            replay(values)

    source = module("_dynamo.source").GlobalSource(output.install_global("__sotlog", call))
    output.root_tx.debug_locals.append((source, inputs))
