"""Keeps sotlog's own calls inside a compiled function from breaking its graph.

Such a call is taken out of the trace, and the rewritten function makes it on every call, just
before it runs the graph. That adds no guard, and no input or output to the graph.
"""

import functools
from collections.abc import Callable
from types import MethodType
from typing import Any

from sotlog.adapters.hooks import contained, surround
from sotlog.adapters.torch import templates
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
    # Dynamo's variables for a function in a skipped file, a method, and a method bound earlier.
    _intercept(variables.SkipFunctionVariable, lambda variable, tx: (variable.value, []))
    _intercept(
        variables.UserMethodVariable, lambda variable, tx: (variable.fn, variable.self_args())
    )
    _intercept(variables.UserDefinedObjectVariable, _bound_earlier)
    _keep_methods_of_made_objects(variables.UserMethodVariable)
    graphs = module("_dynamo.output_graph").OutputGraph
    surround(graphs, "codegen_suffix", _hand_over, lambda *_: None, always=True)
    templates.install()


def _intercept(owner: Any, callee_of: Callable[[Any, Any], tuple[Any, list[Any]]]) -> None:
    original = owner.call_function

    @functools.wraps(original)
    def call_function(variable: Any, tx: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        function = result = None
        with contained("recognising a sotlog call"):
            function, bound = callee_of(variable, tx)
        if deferred.is_registered(function):
            result = _registered_call(tx, function, [*bound, *args], kwargs)
        return original(variable, tx, args, kwargs) if result is None else result

    owner.call_function = call_function


def _bound_earlier(variable: Any, tx: Any) -> tuple[Any, list[Any]]:
    """Such as `info = log.info` outside the function."""
    method, source = variable.value, variable.source
    if type(method) is not MethodType or not source or not deferred.is_registered(method.__func__):
        return None, []
    guards, attribute = module("_dynamo.guards"), module("_dynamo.source").AttrSource
    # By identity, because the methods of all levels have the same code.
    guards.install_guard(attribute(source, "__func__").make_guard(guards.GuardBuilder.ID_MATCH))
    build = module("_dynamo.variables").VariableTracker.build
    return method.__func__, [build(tx, method.__self__, attribute(source, "__self__"))]


def _registered_call(tx: Any, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if function in deferred.constants:
        return _answer(function, args, kwargs)
    if function in deferred.factories:
        return _made_object(deferred.factories[function], function, args, kwargs)
    with contained("taking a sotlog call out of the trace"):
        _take_out(tx, function, args, kwargs)
    return module("_dynamo.variables").ConstantVariable.create(None)


def _answer(function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """The result as a constant. None if an argument is not one, even with a guard."""
    variables, fixed = module("_dynamo.variables"), module("_dynamo.utils").guard_if_dyn
    positional, named = list(map(fixed, args)), {name: fixed(v) for name, v in kwargs.items()}
    if any(isinstance(v, variables.VariableTracker) for v in (*positional, *named.values())):
        return None
    return variables.ConstantVariable.create(function(*positional, **named))


def _made_object(blank: object, function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    """A logger that is made inside the function, and so anew on each call."""
    variable = _made_variable_type()(blank)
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


def _keep_methods_of_made_objects(methods: Any) -> None:
    """Such as `log.bind(n=n).info`, which waits while one of its arguments breaks the graph."""
    original = methods.reconstruct

    @functools.wraps(original)
    def reconstruct(method: Any, codegen: Any) -> Any:
        if type(method.im_self) is not _made_variable_type():
            return original(method, codegen)
        arguments = Arguments(codegen.tx)
        bind = arguments.call(functools.partial(MethodType, method.fn), [method.im_self], {})
        return _generate_call(codegen, bind, arguments.inputs)

    methods.reconstruct = reconstruct


def _install(output: Any, function: Callable[..., Any]) -> Any:
    """Gives the rewritten function a global variable, and returns its name."""
    # Another process would load the code from the precompile cache without that variable.
    if output.package:
        output.package.bypass_current_compile()
        output.package = None
    return output.install_global("__sotlog", function)


def _generate_call(codegen: Any, function: Callable[[Any], Any], inputs: list[Any]) -> None:
    """Makes the rewritten function call `function` with a tuple of the inputs."""

    def call(*values: Any) -> Any:
        with Untraced():
            return function(values)

    name = _install(codegen.tx.output, call)
    codegen.extend_output(codegen.load_function_name(name, True))
    codegen.foreach(inputs)
    codegen.call_function(len(inputs), False)


def _always_runs(tx: Any) -> bool:
    """Both branches of a `cond` are traced, whichever is taken."""
    tracer = tx.output.current_tracer
    while tracer.parent and ("checkpoint" in str(tracer.description) or _is_forward(tracer)):
        tracer = tracer.parent
    return tracer.parent is None


def _is_forward(tracer: Any) -> bool:
    """The backward of an `autograd.Function` is traced inside its forward."""
    return bool(tracer.source_target == "autograd.Function" != tracer.parent.source_target)


def _is_ahead_of_time(output: Any) -> bool:
    """The rewritten function is then thrown away, or saved for a process without its globals."""
    return output.export or getattr(output.compiler_fn, "__name__", "") == "fullgraph_compiler"


def _asks_for_exception(function: Any, kwargs: dict[str, Any]) -> bool:
    if (flag := kwargs.get("exc_info")) is not None:
        return bool(flag.is_python_constant() and flag.as_python_constant() is True)
    return any(
        function is getattr(type(blank), "exception", None) for blank in deferred.factories.values()
    )


def _take_out(tx: Any, function: Any, args: list[Any], kwargs: dict[str, Any]) -> None:
    output, arguments = tx.output, Arguments(tx)
    is_ahead = _is_ahead_of_time(output)
    caller = Caller(Origin(tx.f_code, tx.lineno), traced=is_ahead or not _always_runs(tx))
    # A number that a nested graph computes is not visible outside it.
    arguments.may_use_graph = not is_ahead and output.current_tracer.parent is None
    deliver = functools.partial(deferred.deliverers[function], caller)
    # An exception that is caught in the trace is never raised when the function runs.
    if len(tx.exn_vt_stack) and _asks_for_exception(function, kwargs):
        kwargs = {**kwargs, "exc_info": tx.exn_vt_stack[-1]}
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

    if is_ahead:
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

    source = module("_dynamo.source").GlobalSource(_install(output, call))
    output.root_tx.debug_locals.append((source, inputs))


def _hand_over(output: Any, tx: Any, *_: Any, **__: Any) -> None:
    """With `nested_graph_breaks`, Dynamo replays only the calls of the frame that ends a graph."""
    if tx is not output.root_tx:
        # The callee of each of ours is a source, and that of Dynamo's own a variable.
        source = module("_dynamo.source").GlobalSource
        ours = [call for call in output.root_tx.debug_locals if type(call[0]) is source]
        others = [call for call in tx.debug_locals if type(call[0]) is not source]
        tx.debug_locals = others + ours
