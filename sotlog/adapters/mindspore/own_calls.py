"""Keeps sotlog's own calls inside a jitted function out of its graph.

Both compilers are made to parse a stand-in, whose only op is evaluated while compiling and has
no result. MindSpore can run no Python on each call without a break or a new op.
"""

import ast
import contextvars
import functools
import inspect
from collections.abc import Callable
from typing import Any

from sotlog.adapters.hooks import contained, surround
from sotlog.adapters.mindspore.internals import hide_sotlog, module
from sotlog.core.untraced import Untraced
from sotlog.recording import deferred
from sotlog.recording.arrays import TracedTensor
from sotlog.recording.deferred import Caller
from sotlog.recording.objects import described
from sotlog.recording.origins import Origin
from sotlog.recording.session import session
from sotlog.recording.values import without_tensors

_UNAVAILABLE = "<unavailable in compiled code>"
# What MindSpore makes of an integer that does not fit 64 bits.
_OVERFLOWED = -(2**63)
# The keys that were put into MindSpore's table of conversions.
_converted: list[Any] = []
# Bytecode capture has just met a sotlog call, which is delivered even if an equal one was.
_is_new_call = False
# That of the AST compile in progress. MindSpore evaluates branches in threads of its own.
_context: contextvars.Context | None = None


def install() -> None:
    hide_sotlog()
    parsing = module("graph._parse")
    surround(parsing, "can_constant_fold", _before_traced_call, lambda *_: None, always=True)
    native = module("_c_expression")
    for executor in (native.JitExecutor_, native.GraphExecutor_):
        surround(executor, "compile", _before_compile, _after_compile, always=True)
    original = parsing.Parser.__init__

    @functools.wraps(original)
    def __init__(parser: Any, fn: Any, *args: Any) -> None:
        with contained("taking a sotlog call out of the graph"):
            if deferred.is_registered(_function_of(fn)):
                fn = _stand_in(_Call(fn))
        original(parser, fn, *args)

    parsing.Parser.__init__ = __init__


def _before_compile(*_: Any) -> list[contextvars.Context | None]:
    global _context
    outer, _context = _context, contextvars.copy_context()
    return [outer]


def _after_compile(outer: list[contextvars.Context | None], *_: Any) -> None:
    global _context
    [_context] = outer


def _function_of(target: Any) -> Any:
    return target.__func__ if inspect.ismethod(target) else target


def _before_traced_call(target: Any) -> None:
    """Bytecode capture hands whatever is in this table to the AST parser."""
    global _is_new_call
    if deferred.is_registered(_function_of(target)):
        conversions = module("graph._parse.resources").convert_object_map
        while _converted:
            conversions.pop(_converted.pop(), None)
        conversions[target] = target
        _converted.append(target)
        _is_new_call = True


def _stand_in(call: "_Call") -> Callable[..., Any]:
    evaluate = _primitive_type()(call)

    def sotlog_call(*args: Any, **kwargs: Any) -> Any:
        return evaluate(args, kwargs)

    return sotlog_call


@functools.cache
def _primitive_type() -> Any:
    class SotlogCall(module("ops").PrimitiveWithInfer):  # type: ignore[misc]
        """What `ops.constexpr` makes, except that it also sees types and shapes."""

        def __init__(self, call: "_Call") -> None:
            super().__init__("SotlogCall")
            self.set_const_prim(True)
            self.add_prim_attr("constexpr_prim", True)
            self.add_prim_attr("forbid_reuse_result", True)
            self.call = call

        def __infer__(self, args: Any, kwargs: Any) -> dict[str, Any]:
            result = None
            with Untraced(), contained("a sotlog call in a compiled function"):
                context = contextvars.copy_context() if _context is None else _context.copy()
                result = context.run(self.call, _known(**args), _known(**kwargs))
            return {"dtype": None, "shape": None, "value": result}

    return SotlogCall


def _known(value: Any, dtype: Any, shape: Any, **_: Any) -> Any:
    """As much of an argument as is known while compiling."""
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        known = (
            list(map(_known, items, dtype, shape))
            if isinstance(dtype, list | tuple)
            else list(items)
        )
        if isinstance(value, dict):
            return dict(zip(value, known, strict=True))
        return known if isinstance(value, list) else tuple(known)
    if type(value) is int and value == _OVERFLOWED:
        return _UNAVAILABLE
    if value is not None or dtype is None:
        return value
    if hasattr(dtype, "element_type"):
        return TracedTensor([size if size >= 0 else None for size in shape], dtype.element_type())
    return _UNAVAILABLE


class _Call:
    """Stands for one function in one compile."""

    def __init__(self, target: Any) -> None:
        self._function = _function_of(target)
        self._bound = (target.__self__,) if inspect.ismethod(target) else ()
        # MindSpore evaluates a call several times.
        self._delivered: set[str] = set()

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        global _is_new_call
        is_new, _is_new_call = _is_new_call, False
        deliver = deferred.deliverers.get(self._function)
        if deliver is None:
            return self._function(*self._bound, *args, **kwargs)
        key = described(without_tensors((args, kwargs)))
        if key in self._delivered and not is_new:
            return None
        self._delivered.add(key)
        instead = deferred.when_stale.get(self._function)
        if instead and any(value is _UNAVAILABLE for value in (*args, *kwargs.values())):
            instead()
        else:
            origin = self._origin(args, kwargs, is_bytecode=is_new) if session.run else None
            deliver(Caller(origin, traced=True), *self._bound, *args, **kwargs)
        return None

    def _origin(self, args: Any, kwargs: Any, *, is_bytecode: bool) -> Origin | None:
        from sotlog.adapters.mindspore import bytecode, parsed

        if is_bytecode:
            return bytecode.traced_line()
        # The parser does not say where it is, so the call must be told from the others.
        places = {
            function.origin(node)
            for function, node in parsed.calls()
            if self._may_be(function.value(node.func), node.func) and _fits(node, args, kwargs)
        }
        return places.pop() if len(places) == 1 else None

    def _may_be(self, value: Any, callee: ast.expr) -> bool:
        if value is None and self._bound and isinstance(callee, ast.Attribute):
            value = getattr(type(self._bound[0]), callee.attr, None)  # The logger is a local.
        return _function_of(value) is self._function


def _fits(node: ast.Call, args: Any, kwargs: Any) -> bool:
    names = {keyword.arg for keyword in node.keywords}
    if None not in names and names != set(kwargs):
        return False
    if any(isinstance(argument, ast.Starred) for argument in node.args):
        return True
    written = [*node.args, *(keyword.value for keyword in node.keywords if keyword.arg)]
    given = [*args, *(kwargs.get(keyword.arg) for keyword in node.keywords if keyword.arg)]
    return len(written) == len(given) and all(
        type(value) is type(part.value) and value == part.value
        for part, value in zip(written, given, strict=True)
        if isinstance(part, ast.Constant) and isinstance(part.value, str | int)
    )
