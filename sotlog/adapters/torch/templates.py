"""Lets Dynamo trace a t-string among the arguments of a sotlog call.

Dynamo does not know the two instructions that build one, and would run the whole function eagerly.
Any other t-string is left to it.
"""

import dis
import functools
import importlib
import itertools
from collections.abc import Callable, Iterator
from types import MethodType
from typing import Any

from sotlog.adapters.hooks import contained
from sotlog.adapters.torch.arguments import Made
from sotlog.adapters.torch.internals import module
from sotlog.recording import deferred

_LIBRARY = "string.templatelib"
_CONVERSIONS = (None, "s", "r", "a")
Handler = Callable[[Any, Any], None]


def install() -> None:
    handlers = {"BUILD_INTERPOLATION": _build_interpolation, "BUILD_TEMPLATE": _build_template}
    for tracer in _family(module("_dynamo.symbolic_convert").InstructionTranslatorBase):
        for name, handler in handlers.items():
            if name in dis.opmap and not hasattr(tracer, name):
                table, opcode = tracer.dispatch_table, dis.opmap[name]
                table[opcode] = functools.partial(_dispatch, handler, table[opcode])


def _family(tracer: Any) -> Iterator[Any]:
    """Each subclass has a table of its own."""
    yield tracer
    for subclass in tracer.__subclasses__():
        yield from _family(subclass)


def _dispatch(own: Handler, dynamos: Handler, tx: Any, instruction: Any) -> None:
    handler = dynamos
    with contained("recognising a sotlog call"):
        if any(map(_is_sotlog_function, tx.stack)):
            handler = own
    handler(tx, instruction)


def _is_sotlog_function(variable: Any) -> bool:
    """A callee waits on the stack while its arguments are built. Asking adds no guard."""
    if not variable.is_realized():
        value = variable.original_value()
    elif isinstance(variable := variable.unwrap(), module("_dynamo.variables").UserMethodVariable):
        value = variable.fn
    else:
        value = vars(variable).get("value")
    return deferred.is_registered(value.__func__ if type(value) is MethodType else value)


def _build_interpolation(tx: Any, instruction: Any) -> None:
    format_spec = tx.popn(instruction.arg & 1)
    conversion = module("_dynamo.variables").ConstantVariable.create(
        _CONVERSIONS[instruction.arg >> 2]
    )
    tx.push(_built("Interpolation", [*tx.popn(2), conversion, *format_spec]))


def _build_template(tx: Any, instruction: Any) -> None:
    strings, interpolations = (part.unpack_var_sequence(tx) for part in tx.popn(2))
    parts = itertools.chain.from_iterable(zip(strings, interpolations, strict=False))
    tx.push(_built("Template", [*parts, strings[-1]]))


def _built(class_name: str, parts: list[Any]) -> Any:
    variable = _variable_type()()
    variable.kind = kind = getattr(importlib.import_module(_LIBRARY), class_name)
    # `Template` refuses even an empty `**`.
    variable.made = Made(lambda *values: kind(*values), parts, {})
    # Dynamo looks here for the values that must outlive a break.
    variable.parts = parts
    return variable


@functools.cache
def _variable_type() -> Any:
    """Dynamo can do nothing with one, so any use but logging it is a break."""
    base = module("_dynamo.variables").VariableTracker

    def reconstruct(variable: Any, codegen: Any) -> None:
        codegen.add_push_null(lambda: codegen.load_import_from(_LIBRARY, variable.kind.__name__))
        codegen.foreach(variable.parts)
        codegen.call_function(len(variable.parts), False)

    def refuse_repr(variable: Any, tx: Any) -> None:
        """Dynamo would make up that of a plain object."""
        explanation = "Dynamo cannot compute the repr() of a t-string."
        module("_dynamo.exc").unimplemented(
            gb_type="repr() on a t-string", context="", explanation=explanation, hints=[]
        )

    members = {
        "reconstruct": reconstruct,
        "tp_repr_impl": refuse_repr,
        "python_type": lambda variable: variable.kind,
        "_nonvar_fields": {"kind", "made", *base._nonvar_fields},
    }
    return type("TemplateVariable", (base,), members)
