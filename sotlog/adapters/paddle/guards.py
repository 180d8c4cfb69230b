"""Finds out which terms of a function's guards failed."""

import ast
import re
import weakref
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

from sotlog.adapters.paddle.internals import module
from sotlog.recording.masking import masker
from sotlog.recording.values import described, dtype_name, shortened, without_tensors

_VARIABLE = re.compile(r"frame\.f_(?:locals|globals)\['([^']*)'\]")
_STACK_SLOT = re.compile(r"resume_\d+_stack_\d+")
_MEMBER = re.compile(r"\._(?:sub_layers|parameters|buffers)\['(\w+)'\]")
_CAUSES = (
    ("shape", re.compile(r"\.shape\b|^len\(")),
    ("dtype", re.compile(r"\.dtype\b")),
    ("mode", re.compile(r"\.(?:training|stop_gradient)\b|grad_enabled|\bamp_|is_dist\(")),
    ("object", re.compile(r"^(?:id|type|isinstance)\(|__object_|__code__")),
    ("value", re.compile(r"==|!=|[<>]| is ")),
)


class Failure(NamedTuple):
    expression: str
    cause: str
    # What was compared, as the user would write it.
    subject: str | None
    expected: str | None
    actual: str | None


class _Term(NamedTuple):
    text: str
    node: ast.expr
    code: CodeType


_terms_by_guard: weakref.WeakKeyDictionary[Any, list[_Term]] = weakref.WeakKeyDictionary()


def _compiled(node: ast.expr) -> CodeType:
    return compile(ast.Expression(node), "<guard>", "eval")


def _terms(guard: Any) -> list[_Term]:
    if guard not in _terms_by_guard:
        source = getattr(guard, "inlined_expr", "True").removeprefix("lambda frame: ")
        body = ast.parse(source, mode="eval").body
        is_conjunction = isinstance(body, ast.BoolOp) and isinstance(body.op, ast.And)
        nodes = body.values if isinstance(body, ast.BoolOp) and is_conjunction else [body]
        encoded = source.encode()  # Offsets count bytes.
        _terms_by_guard[guard] = [
            _Term(encoded[node.col_offset : node.end_col_offset].decode(), node, _compiled(node))
            for node in nodes
        ]
    return _terms_by_guard[guard]


def _cause(text: str) -> str:
    # The user's names and strings must not be taken for Paddle's.
    bare = re.sub(r"'[^']*'", "''", text)
    return next((cause for cause, pattern in _CAUSES if pattern.search(bare)), "other")


def _readable(node: ast.expr) -> str:
    text = _MEMBER.sub(r".\1", _VARIABLE.sub(r"\1", ast.unparse(node)))
    return _STACK_SLOT.sub("<result before the break>", text)


def _value(node: ast.expr, namespace: dict[str, Any]) -> str | None:
    try:
        value = eval(_compiled(node), namespace)
    except Exception:
        return None
    if isinstance(value, module("framework").core.DataType):
        return dtype_name(value)
    return described(without_tensors(value))


def _failure(term: _Term, namespace: dict[str, Any]) -> Failure:
    cause, node = _cause(term.text), term.node
    if not isinstance(node, ast.Compare):
        return Failure(term.text, cause, _readable(node), None, None)
    if cause == "object":  # The two sides are addresses, which tell the reader nothing.
        inner = node.left
        while isinstance(inner, ast.Call) and len(inner.args) == 1:
            inner = inner.args[0]
        return Failure(term.text, cause, _readable(inner), None, None)
    is_equality = isinstance(node.ops[0], ast.Eq | ast.Is)
    expected = _value(node.comparators[0], namespace) if is_equality else None
    subject, values = _readable(node.left), (expected, _value(node.left, namespace))
    if cause == "value":
        values = masker.concealed(subject, values[0]), masker.concealed(subject, values[1])
    return Failure(term.text, cause, subject, *map(shortened, values))


def failures(guard: Any, frame: Any) -> Iterator[Failure]:
    """The terms that do not hold for this frame, in the guard's order."""
    namespace = {**guard.__globals__, "frame": frame}
    mismatched: set[str] = set()
    for term in _terms(guard):
        # Later terms about a variable take the earlier ones for granted. On a value of another
        # type they could run the user's code or wait for a device.
        variables = set(_VARIABLE.findall(term.text))
        if not mismatched.isdisjoint(variables):
            continue
        try:
            if eval(term.code, namespace):
                continue
            failure = _failure(term, namespace)
        except Exception:  # The value is of another type, and has no such attribute.
            failure = Failure(term.text, "object", _readable(term.node), None, None)
        if failure.cause in ("object", "value", "other") or term.text.startswith("len("):
            mismatched |= variables
        yield failure
