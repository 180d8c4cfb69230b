"""Finds out which terms of a function's guards failed."""

import ast
import weakref
from collections.abc import Iterator
from types import CodeType
from typing import Any

from sotlog.adapters.paddle.internals import module
from sotlog.core.interruptions import pass_on
from sotlog.logtext.paddle.guards import (
    VARIABLE,
    Failure,
    Term,
    failure_by_error,
    failure_of,
    terms_of,
)
from sotlog.recording.arrays import dtype_name
from sotlog.recording.masking import masker
from sotlog.recording.objects import described
from sotlog.recording.values import shortened, without_tensors

_terms_by_guard: weakref.WeakKeyDictionary[Any, list[tuple[Term, CodeType]]] = (
    weakref.WeakKeyDictionary()
)


def _compiled(node: ast.expr) -> CodeType:
    return compile(ast.Expression(node), "<guard>", "eval")


def _terms(guard: Any) -> list[tuple[Term, CodeType]]:
    if guard not in _terms_by_guard:
        terms = terms_of(getattr(guard, "inlined_expr", "True"))
        _terms_by_guard[guard] = [(term, _compiled(term.node)) for term in terms]
    return _terms_by_guard[guard]


def _value(node: ast.expr, namespace: dict[str, Any]) -> str | None:
    try:
        value = eval(_compiled(node), namespace)
    except Exception as error:
        pass_on(error)
        return None
    if isinstance(value, module("framework").core.DataType):
        return dtype_name(value)
    return described(without_tensors(value))


def _failure(term: Term, namespace: dict[str, Any]) -> Failure:
    failure = failure_of(term, lambda node: _value(node, namespace))
    values = [failure.expected, failure.actual]
    if failure.cause == "value" and failure.subject:
        values = [masker.concealed(failure.subject, value) for value in values]
    return failure._replace(expected=shortened(values[0]), actual=shortened(values[1]))


def failures(guard: Any, frame: Any) -> Iterator[Failure]:
    """The terms that do not hold for this frame, in the guard's order."""
    namespace = {**guard.__globals__, "frame": frame}
    mismatched: set[str] = set()
    for term, code in _terms(guard):
        # Later terms about a variable take the earlier ones for granted. On a value of another
        # type they could run the user's code or wait for a device.
        variables = set(VARIABLE.findall(term.text))
        if not mismatched.isdisjoint(variables):
            continue
        try:
            if eval(code, namespace):
                continue
            failure = _failure(term, namespace)
        except Exception as error:
            pass_on(error)
            failure = failure_by_error(term)
        if failure.cause in ("object", "value", "other") or term.text.startswith("len("):
            mismatched |= variables
        yield failure
