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


Functions = dict[CodeType, Parsed]

# Of the compile in progress. MindSpore parses in threads of its own too.
_functions: Functions = {}


def install() -> None:
    parser = module("graph._parse").Parser
    surround(parser, "__init__", _before_init, _after_init)
    surround(parser, "parse", _before_parse, _after_parse)


def _before_init(parser: Any, function: Any, *_: Any) -> Any:
    return (parser, function.__self__) if inspect.ismethod(function) else None


def _after_init(state: Any, *_: Any) -> None:
    state[0].sotlog_owner = state[1]


def _before_parse(parser: Any) -> Any:
    return parser if inspect.isfunction(parser.fn) and is_user_code(parser.fn.__code__) else None


def _after_parse(parser: Any, result: Any, error: BaseException | None) -> None:
    if not error:
        owner = getattr(parser, "sotlog_owner", None)
        function = Parsed(parser.fn, owner, result[1], parser.line_offset)
        _functions.setdefault(parser.fn.__code__, function)


@contextlib.contextmanager
def collected() -> Iterator[Functions]:
    global _functions
    outer, _functions = _functions, {}
    try:
        yield _functions
    finally:
        _functions = outer


def take() -> Functions:
    """What bytecode capture has parsed, which is also each function that it only came across."""
    global _functions
    taken, _functions = _functions, {}
    return taken


def calls() -> Iterator[tuple[Parsed, ast.Call]]:
    """Those in the source of all that has been parsed so far."""
    for function in list(_functions.values()):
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


class Inlines:
    """Records the calls in parsed source. A function is followed once."""

    def __init__(self, compile: Compile, functions: Functions, inlined: bool | None) -> None:
        self._compile, self._functions, self._inlined = compile, functions, inlined
        self._seen: set[CodeType] = set()

    def follow(self, code: CodeType, depth: int) -> None:
        """`depth` is that of the calls that it makes."""
        if code in self._seen or code not in self._functions:
            return
        self._seen.add(code)
        caller = self._functions[code]
        for origin, callee in dict.fromkeys(_references(caller, caller.tree)):
            if callee in self._functions and callee is not code:
                self._record(callee, **origin.columns(), depth=depth)
                self.follow(callee, depth + 1)

    def follow_the_rest(self) -> None:
        """One that is reached through a variable has no known caller."""
        for code in self._functions:
            if code not in self._seen:
                self._record(code)
                self.follow(code, 2)

    def _record(self, callee: CodeType, **columns: object) -> None:
        record_source(self._compile.recording, callee)
        name = Origin(callee, None).function
        self._compile.event("inline", **columns, callee=name, inlined=self._inlined)


def record_inlines(compile: Compile, functions: Functions, *, inlined: bool) -> None:
    if is_user_code(compile.start.code):
        record_source(compile.recording, compile.start.code)
    inlines = Inlines(compile, functions, inlined or None)
    inlines.follow(compile.start.code, 1)
    inlines.follow_the_rest()
