"""Notices a `to_static` function that was called and never reached the compiler."""

import dis
import inspect
from types import CodeType
from typing import Any

from sotlog.adapters.compiler.user_code import is_user_code
from sotlog.adapters.paddle.internals import EXECUTOR, module
from sotlog.recording.origins import start_of
from sotlog.recording.recorder import recorder


def _why_skipped(code: CodeType) -> tuple[str, str]:
    if not is_user_code(code):
        return "partial", (
            "SOT skips Paddle's own code. Of this model it compiles only the Sequential "
            "containers and your own layers, and the rest runs eagerly."
        )
    if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        return "generator", "SOT skips generators and coroutines, so this one runs eagerly."
    opnames = {instruction.opname for instruction in dis.get_instructions(code)}
    # From Python 3.12 a comprehension is inlined, with a handler that restores its variables.
    if "LOAD_FAST_AND_CLEAR" in opnames and "PUSH_EXC_INFO" not in opnames:
        return "comprehension", (
            "SOT skips a function that contains a list, dict or set comprehension, so its own ops "
            "run eagerly. It can compile a for loop."
        )
    if code.co_exceptiontable:
        return "try_or_with", (
            "SOT skips a function that contains try or with, so its own ops run eagerly. "
            "Only the functions that it calls can be compiled."
        )
    return "other", "It was called, and SOT never saw it."


def check(static_function: Any, code: CodeType, *, uses_sot: bool) -> None:
    """Call it after the function's first call."""
    if not static_function._program_trans.enable_to_static:
        category, reason = "disabled", "paddle.jit.enable_to_static(False) is in effect."
    elif uses_sot and code not in module(f"{EXECUTOR}.executor_cache").OpcodeExecutorCache().cache:
        category, reason = _why_skipped(code)
    else:
        return
    recorder.event("blind_spot", **start_of(code).columns(), category=category, reason=reason)
