"""Which line of the user's made each op of a SOT subgraph."""

import bisect
import weakref
from collections.abc import Callable
from typing import Any

from sotlog.adapters.hooks import Watch, watch
from sotlog.adapters.paddle.internals import module, user_stack
from sotlog.adapters.paddle.programs import UNPLACED_OPS, Place

_places: weakref.WeakKeyDictionary[Any, Place] = weakref.WeakKeyDictionary()
# Ops are numbered as they are made, so a statement's are those up to its last.
_last_op_ids: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def install() -> None:
    watch(module("jit.sot.symbolic.statement_ir").StatementIR, "add_statement", _watch_tracing)
    for kind in ("api", "method", "layer", "AST"):
        watch(module("jit.sot.symbolic.interpreter").Interpreter, kind, _watch_building)


def _watch_tracing(sir: Any, statement: Any) -> Watch:
    if stack := user_stack():
        _places[statement] = stack[-1].file, stack[-1].line
    yield


def _watch_building(interpreter: Any, statement: Any, inputs: Any) -> Watch:
    yield
    block = module("static").default_main_program().global_block()
    if not block.empty():
        _last_op_ids[statement] = block.back().id()


def places_in(sir: Any) -> Callable[[Any], Place]:
    built = [statement for statement in sir.statements if statement in _last_op_ids]
    last_ids = [_last_op_ids[statement] for statement in built]

    def place_of(op: Any) -> Place:
        index = bisect.bisect_left(last_ids, op.id())
        if index == len(built) or op.name() in UNPLACED_OPS:
            return None
        return _places.get(built[index])

    return place_of
