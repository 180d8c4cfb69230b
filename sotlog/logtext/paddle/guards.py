"""Reads SOT's guards: their terms, and what a term that failed was about."""

import ast
import functools
import re
import warnings
from collections.abc import Callable
from typing import NamedTuple

VARIABLE = re.compile(r"frame\.f_(?:locals|globals)\['([^']*)'\]")
_STACK_SLOT = re.compile(r"resume_\d+_stack_\d+")
_MEMBER = re.compile(r"\._(?:sub_layers|parameters|buffers)\['(\w+)'\]")
_CAUSES = (
    ("shape", re.compile(r"\.shape\b|^len\(")),
    ("dtype", re.compile(r"\.dtype\b")),
    ("mode", re.compile(r"\.(?:training|stop_gradient)\b|grad_enabled|\bamp_|is_dist\(")),
    ("object", re.compile(r"^(?:id|type|isinstance)\(|__object_|__code__")),
    ("value", re.compile(r"==|!=|[<>]| is |\bbool\(")),
)
_NAME = re.compile(r"['.]([A-Za-z_][\w-]*+)")
_TEMPORARY = re.compile(r"\b(?:___t_|_sot_tmp_)\d+\b")
_COMPARED_STRING = re.compile(r"== '([^'\n]*+)")
# Far above real guards. Temporaries that refer to each other could grow one without bound.
_LONGEST_GUARD, _LONGEST_TERM, _MOST_GROWTH = 4_000_000, 20_000, 100
_DATA_TYPE = re.compile(r"paddle\.core\.DataType\((\d{1,2})\)")
_DATA_TYPES = dict(
    enumerate(
        """bool uint8 int8 uint16 int16 uint32 int32 uint64 int64 float32 float64 complex64
        complex128 pstring float16 bfloat16 float8_e4m3fn float8_e5m2""".split(),  # noqa: SIM905
        start=1,
    )
)
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


class Failure(NamedTuple):
    expression: str
    cause: str | None
    # What was compared, as the user would write it.
    subject: str | None = None
    expected: str | None = None
    actual: str | None = None


class Term(NamedTuple):
    text: str
    node: ast.expr


def _parsed(source: str) -> list[ast.stmt]:
    if len(source) > _LONGEST_GUARD:
        raise ValueError("the guard is too long")
    return ast.parse(source).body


def _conjuncts(body: ast.expr) -> list[ast.expr]:
    body = body.body if isinstance(body, ast.Lambda) else body
    return body.values if isinstance(body, ast.BoolOp) and isinstance(body.op, ast.And) else [body]


def _text_of(node: ast.expr, lines: list[bytes]) -> str:
    """Offsets count bytes."""
    return lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode()


def terms_of(guard: str) -> list[Term]:
    """Of a guard on one line, with or without `lambda frame:`."""
    (statement,), lines = _parsed(guard), guard.encode().splitlines()
    if not isinstance(statement, ast.Expr):
        raise SyntaxError("a guard is an expression")
    return [Term(_text_of(node, lines), node) for node in _conjuncts(statement.value)]


def parts_of(term: str) -> list[str]:
    """Paddle checks a value's type and the value in one term, and reports a miss by its part."""
    # Parsing also drops the brackets around a whole term, as it does where a guard was printed.
    needs_parsing = " and " in term or term.startswith("(")
    return [part.text for part in terms_of(term)] if needs_parsing else [term]


def _without_temporaries(guard: str) -> list[str]:
    """The cache prints a guard with each part named: by `:=`, and in 2.6 by a line of its own."""
    lines, known = guard.encode().splitlines(), dict[str, str]()
    room = _MOST_GROWTH * len(guard)

    def expanded(node: ast.expr) -> str:
        nonlocal room
        if isinstance(node, ast.NamedExpr):
            return known.setdefault(node.target.id, expanded(node.value))
        text = _text_of(node, lines)
        for inner in ast.walk(node) if ":=" in text and len(text) < _LONGEST_TERM else ():
            if (
                isinstance(inner, ast.NamedExpr)
                and (named := f"({_text_of(inner, lines)})") in text
            ):
                expanded(inner)
                text = text.replace(named, inner.target.id)
        room -= sum(len(known.get(name, "")) for name in _TEMPORARY.findall(text))
        if room < 0:
            raise ValueError("the guard grows too long")
        return _TEMPORARY.sub(lambda name: known.get(name[0], name[0]), text)

    match _parsed(guard):
        case [ast.Expr(body)]:
            return list(map(expanded, _conjuncts(body)))
        case [ast.FunctionDef(body=[*assignments, ast.Return(ast.expr() as body)])]:
            for assignment in assignments:
                if isinstance(assignment, ast.Assign):
                    known[ast.unparse(assignment.targets[0])] = expanded(assignment.value)
            return list(map(expanded, _conjuncts(body)))
    return []


@functools.lru_cache(maxsize=64)
def printed_terms(guard: str) -> list[str]:
    """Of a guard in any printed form. Empty if it checks nothing, or its print was cut."""
    try:
        with warnings.catch_warnings(action="ignore"):
            terms = [part for term in _without_temporaries(guard) for part in parts_of(term)]
        return [term for term in terms if term != "True"]
    except _UNPARSABLE:
        return []


def names_in(guard: str) -> list[str]:
    """Of variables, keys and attributes."""
    return _NAME.findall(guard)


def compared_strings(guard: str) -> list[str]:
    return _COMPARED_STRING.findall(guard)


def _cause(text: str) -> str | None:
    # The user's names and strings must not be taken for Paddle's.
    bare = re.sub(r"'[^']*'", "''", text)
    if ".guard_str()" in bare:  # 2.6 checks shape, dtype and mode in one comparison.
        return None
    return next((cause for cause, pattern in _CAUSES if pattern.search(bare)), "other")


def readable(expression: str) -> str:
    text = _MEMBER.sub(r".\1", VARIABLE.sub(r"\1", expression))
    return _STACK_SLOT.sub("<result before the break>", text)


def failure_of(term: Term, value_of: Callable[[ast.expr], str | None]) -> Failure:
    cause, node = _cause(term.text), term.node
    if not isinstance(node, ast.Compare):
        return Failure(term.text, cause, readable(ast.unparse(node)))
    if cause == "object":  # The two sides are addresses, which tell the reader nothing.
        inner = node.left
        while isinstance(inner, ast.Call) and len(inner.args) == 1:
            inner = inner.args[0]
        return Failure(term.text, cause, readable(ast.unparse(inner)))
    is_equality = isinstance(node.ops[0], ast.Eq | ast.Is)
    expected = value_of(node.comparators[0]) if is_equality else None
    subject = readable(ast.unparse(node.left))
    return Failure(term.text, cause, subject, expected, value_of(node.left))


def failure_by_error(term: Term) -> Failure:
    """The value is of another type, and has no such attribute."""
    return Failure(term.text, "object", readable(ast.unparse(term.node)))


def _literal(node: ast.expr) -> str | None:
    if data_type := _DATA_TYPE.fullmatch(ast.unparse(node)):
        return _DATA_TYPES.get(int(data_type[1]))
    try:
        return repr(ast.literal_eval(node))
    except (ValueError, TypeError):
        return None


@functools.lru_cache(maxsize=256)
def printed_failure(text: str, *, raised: bool = False) -> Failure:
    """A log shows what a term wanted, and never what it found."""
    try:
        with warnings.catch_warnings(action="ignore"):
            (term,) = terms_of(text)
        return failure_by_error(term) if raised else failure_of(term, _literal)
    except _UNPARSABLE:
        return Failure(text, None)
