"""What SOT meets while it simulates a frame: calls, breaks, errors, graphs and guards."""

import sys
import time
from collections.abc import Sequence
from typing import Any

from sotlog.adapters.compiler import secrets
from sotlog.adapters.compiler.user_code import is_user_code
from sotlog.adapters.hooks import Watch, watch
from sotlog.adapters.paddle import causes
from sotlog.adapters.paddle.internals import (
    EXECUTOR,
    SPLIT_FROM,
    code_of,
    module,
    offset_of,
    position_of,
    user_stack,
)
from sotlog.adapters.paddle.translation import current
from sotlog.logtext.paddle.guards import parts_of
from sotlog.recording import origins
from sotlog.recording.origins import Origin
from sotlog.recording.sources import record_source

_INSTRUCTIONS = "jit.sot.opcode_translator.instruction_utils.instruction_utils"


def install() -> None:
    executors, variables = module(f"{EXECUTOR}.opcode_executor"), module(f"{EXECUTOR}.variables")
    origins.trampolines.append(variables.NullVariable.__call__.__code__)
    watch(module(f"{EXECUTOR}.pycode_generator").PyCodeGen, "gen_pycode", _watch_generation)
    watch(module(_INSTRUCTIONS), "expand_super_instrs", _watch_splitting)
    watch(module(f"{EXECUTOR}.function_graph"), "make_guard", _watch_guard)
    watch(variables.UserDefinedFunctionVariable, "call_function", _watch_inlining)
    watch(executors, "need_fallback", _watch_size_check)
    watch(executors.OpcodeExecutorBase, "__init__", _watch_executor)
    watch(executors.OpcodeExecutorBase, "check_code_simulatable", _watch_code_check)
    watch(executors.OpcodeExecutor, "transform", _watch_simulation)
    watch(executors.OpcodeExecutor, "_break_graph_when_if", _watch_branch_break)
    watch(executors.OpcodeExecutor, "_break_graph_when_call", _watch_call_break)
    if hasattr(executors.OpcodeExecutor, "_break_graph_when_for_loop"):  # Until 3.0.
        watch(executors.OpcodeExecutor, "_break_graph_when_for_loop", _watch_call_break)


def _watch_splitting(instructions: Sequence[Any]) -> Watch:
    """From Python 3.13, SOT splits some instructions in two, and gives the halves no offset."""
    expanded, error = yield
    if error:
        return
    pieces = iter(expanded)
    for whole in instructions:
        if (first := next(pieces)) is not whole:
            for half in (first, next(pieces)):
                setattr(half, SPLIT_FROM, whole.offset)


def _watch_guard(terms: Any) -> Watch:
    if (yield).error is None and (translation := current.translation):
        translation.guard_terms = [part for term in terms for part in parts_of(term.inlined_expr)]


def _held(variable: object) -> object:
    """Unlike `get_py_value`, this adds no guard."""
    return getattr(variable, "__dict__", {}).get("value")


def _watch_inlining(function: Any, /, *args: Any, **kwargs: Any) -> Watch:
    translation, code = current.translation, getattr(function.value, "__code__", None)
    # A loop body is inlined like a function, and Paddle's own helpers are only noise.
    if not translation or not code or origins.is_generated(code) or not is_user_code(code):
        return
    secrets.learn_callable(function.value)
    secrets.learn_arguments(code, list(map(_held, args)), {k: _held(v) for k, v in kwargs.items()})
    stack = user_stack() or [translation.start]
    callee = origins.start_of(code).function
    inline = {**stack[-1].columns(), "callee": callee, "depth": len(stack)}
    translation.inlines.append(inline)
    error = (yield).error
    inline["inlined"] = error is None
    if error:
        inline["reason"] = causes.break_cause(stack[-1], error).reason


def _watch_generation(codegen: Any) -> Watch:
    """Generating renumbers the instructions that were copied, which maps new offsets to lines."""
    table = origins.line_table(codegen._origin_code)
    # The instructions are held so that their ids stay their own.
    copied = {
        id(op): (op, table[at]) for op in codegen._instructions if (at := offset_of(op)) in table
    }
    code, error = yield
    if not error:
        lines = {op.offset: copied[id(op)][1] for op in codegen._instructions if id(op) in copied}
        origins.register_generated(code, codegen._origin_code, lines)


def _watch_size_check(compiled: Any, /, *_: Any) -> Watch:
    rejected, error = yield
    graph = compiled[0]
    if (translation := current.translation) and not error:
        if rejected:
            translation.rejected_graphs.append(graph)
        elif hasattr(graph, "SIR"):  # Where nothing was traced, Paddle has a stand-in.
            translation.graphs.append(graph)


def _watch_executor(executor: Any, /, *_: Any, **__: Any) -> Watch:
    if (yield).error is None and (translation := current.translation):
        code = origins.start_of(code_of(executor)).code
        if is_user_code(code):
            record_source(translation.recording, code)


def _note_fallback(position: Origin, error: BaseException) -> None:
    if translation := current.translation:
        cause, detail = causes.fallback_cause(position, error)
        translation.fallback = {**cause.columns(), "detail": detail}


def _watch_code_check(executor: Any) -> Watch:
    if error := (yield).error:
        offset = next((op.offset for op in executor._instructions if op.argval == "locals"), 0)
        _note_fallback(origins.origin_at(code_of(executor), offset), error)


def _watch_simulation(executor: Any, /, *_: Any) -> Watch:
    error = (yield).error
    if isinstance(error, Exception) and (translation := current.translation):
        _note_fallback(translation.break_position or position_of(executor), error)


def _note_break(executor: Any, error: BaseException | None, trigger: str) -> None:
    if translation := current.translation:
        translation.broke_ns = time.time_ns()
        translation.break_position = position = position_of(executor)
        cause = causes.break_cause(position, error)
        translation.graph_break = {**cause.columns(), "trigger": trigger}


def _watch_branch_break(executor: Any, /, *_: Any) -> Watch:
    _note_break(executor, None, "if")
    yield


def _watch_call_break(executor: Any, /, *_: Any) -> Watch:
    _note_break(executor, sys.exception(), "call")
    yield
