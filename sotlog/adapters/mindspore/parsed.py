"""The user's functions that AST mode parses. Their source says which of them calls which."""

import ast
import contextlib
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

from sotlog.adapters.compiler.compiles import Compile
from sotlog.adapters.compiler.user_code import is_user_code
from sotlog.adapters.hooks import surround
from sotlog.adapters.mindspore.internals import code_of, module
from sotlog.recording.origins import Origin
from sotlog.recording.sources import record_source


class Parsed(NamedTuple):
    function: Any
    # The `self` of a method.
    owner: Any
    tree: ast.AST
    # The line in the file of the tree's line 1.
    first_line: int

    def origin(self, node: ast.expr) -> Origin:
        return Origin(self.function.__code__, self.first_line + node.lineno - 1)

    def value(self, node: ast.expr) -> Any:
        """What a dotted name stands for, as far as that shows without running the user's code."""
        if isinstance(node, ast.Attribute):
            holder = self.value(node.value)
            children = inspect.getattr_static(holder, "_cells", None) or {}
            found = inspect.getattr_static(holder, node.attr, None)
            return children.get(node.attr) if found is None else found
        if not isinstance(node, ast.Name):
            return None
        code = self.function.__code__
        if node.id in code.co_freevars:
            with contextlib.suppress(ValueError):  # It is not yet assigned.
                return self.function.__closure__[code.co_freevars.index(node.id)].cell_contents
        if node.id in code.co_varnames:
            return self.owner if node.id == code.co_varnames[0] else None
        return self.function.__globals__.get(node.id)


# Of the compile in progress. MindSpore parses in threads of its own too.
_functions: dict[CodeType, Parsed] | None = None


def install() -> None:
    parser = module("graph._parse").Parser
    surround(parser, "__init__", _before_init, _after_init)
    surround(parser, "parse", _before_parse, _after_parse)


def _before_init(parser: Any, function: Any, *_: Any) -> Any:
    return (parser, function.__self__) if inspect.ismethod(function) else None


def _after_init(state: Any, *_: Any) -> None:
    state[0].sotlog_owner = state[1]


def _before_parse(parser: Any) -> Any:
    is_wanted = _functions is not None and inspect.isfunction(parser.fn)
    return parser if is_wanted and is_user_code(parser.fn.__code__) else None


def _after_parse(parser: Any, result: Any, error: BaseException | None) -> None:
    if _functions is not None and not error:
        owner = getattr(parser, "sotlog_owner", None)
        function = Parsed(parser.fn, owner, result[1], parser.line_offset)
        _functions.setdefault(parser.fn.__code__, function)


@contextlib.contextmanager
def collected() -> Iterator[dict[CodeType, Parsed]]:
    global _functions
    outer, _functions = _functions, {}
    try:
        yield _functions
    finally:
        _functions = outer


def calls() -> Iterator[tuple[Parsed, ast.Call]]:
    """Those in the source of all that has been parsed so far."""
    for function in list((_functions or {}).values()):
        yield from ((function, n) for n in ast.walk(function.tree) if isinstance(n, ast.Call))


def _user_codes(value: Any) -> Iterator[CodeType]:
    """What calling it leads to. A container of MindSpore's stands for the cells in it."""
    code = code_of(value)
    if code and is_user_code(code):
        yield code
    elif isinstance(value, module("nn").Cell):
        for child in value.cells():
            yield from _user_codes(child)


def _references(caller: Parsed, node: ast.AST) -> Iterator[tuple[Origin, CodeType]]:
    """Not only calls, since a cell may be taken from a list or handed to `grad`."""
    if isinstance(node, ast.Name | ast.Attribute):
        yield from ((caller.origin(node), code) for code in _user_codes(caller.value(node)))
        return
    for child in ast.iter_child_nodes(node):
        yield from _references(caller, child)


def record_inlines(compile: Compile, functions: dict[CodeType, Parsed], *, inlined: bool) -> None:
    """A function is followed once. One that is reached through a variable has no known caller."""
    seen = {compile.start.code}

    def record(callee: CodeType, **columns: object) -> None:
        name = Origin(callee, None).function
        compile.event("inline", **columns, callee=name, inlined=inlined or None)

    def follow(caller: Parsed, depth: int) -> None:
        for origin, callee in dict.fromkeys(_references(caller, caller.tree)):
            if callee in functions and callee is not origin.code:
                record(callee, **origin.columns(), depth=depth)
                visit(callee, depth)

    def visit(code: CodeType, depth: int) -> None:
        if code not in seen:
            seen.add(code)
            follow(functions[code], depth + 1)

    if is_user_code(compile.start.code):
        record_source(compile.recording, compile.start.code)
    if root := functions.get(compile.start.code):
        follow(root, 1)
    for code in functions:
        record_source(compile.recording, code)
        if code not in seen:
            record(code)
            visit(code, 1)
