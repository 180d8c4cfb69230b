"""Sotlog calls that a compiler should leave out of its trace.

A call of one of these functions inside a compiled function must not break the graph. The
adapter takes the call out of the trace and hands it to the function's deliverer instead.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from sotlog.recording.origins import Origin


class Caller(NamedTuple):
    """Where a call was made, which the stack no longer shows when it is delivered."""

    # None where the interpreter itself made the call, as for an exit handler.
    origin: Origin | None
    # Delivered once while compiling, and not each time that the compiled code runs.
    traced: bool = False


Function = TypeVar("Function", bound=Callable[..., Any])

# From a public function to one that takes a Caller and then the same arguments.
deliverers: dict[Callable[..., Any], Callable[..., None]] = {}
# Functions without effects, which the compiler may call while tracing and take as constant.
constants: set[Callable[..., Any]] = set()
# Functions that only make an object, and a blank object of that type to trace with.
factories: dict[Callable[..., Any], object] = {}
# What to do in place of a call whose arguments are known only for the call that was traced.
when_stale: dict[Callable[..., Any], Callable[[], None]] = {}


def is_registered(function: object) -> bool:
    return type(function) is FunctionType and (
        function in deliverers or function in constants or function in factories
    )


def delivered_by(deliverer: Callable[..., None]) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        deliverers[function] = deliverer
        return function

    return register


def constant_while_tracing(function: Function) -> Function:
    constants.add(function)
    return function
