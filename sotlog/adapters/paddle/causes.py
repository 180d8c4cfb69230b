"""Reads the cause of a break or fallback out of SOT's errors."""

import traceback
from collections.abc import Iterator

from sotlog.adapters.compiler.causes import Cause
from sotlog.adapters.paddle.internals import code_of, module, offset_of
from sotlog.logtext.paddle.breaks import TENSOR_BRANCH, break_reason, fallback_reason
from sotlog.recording.origins import Origin, is_generated, origin_at


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """SOT wraps an error once for each inlined call that it leaves. Outermost first."""
    while isinstance(error, module("jit.sot.utils.exceptions").SotErrorBase):
        yield error
        error = error.__context__


def _inlined_calls(errors: list[BaseException], frame: Origin) -> list[Origin]:
    """Each simulated instruction that an error passed through is a `step` in its traceback."""
    stack = [frame]
    for error in errors:
        for step, _ in traceback.walk_tb(error.__traceback__):
            executor = step.f_locals.get("self") if step.f_code.co_name == "step" else None
            if "Inline" not in type(executor).__name__:
                continue
            code = code_of(executor)
            if is_generated(code):  # A loop body, which SOT inlines as if it were a function.
                stack.pop()
            stack.append(origin_at(code, offset_of(step.f_locals["instr"])))
    return stack


def break_cause(frame: Origin, error: BaseException | None) -> Cause:
    """`error` is None for a branch in the frame itself."""
    errors = list(_chain(error))
    if not errors:
        return Cause([frame], "control_flow", TENSOR_BRANCH, None)
    root = errors[-1]
    classes = [base.__name__ for base in type(getattr(root, "reason", root)).__mro__]
    return Cause(_inlined_calls(errors, frame), *break_reason(str(root), classes))


def fallback_cause(frame: Origin, error: BaseException) -> tuple[Cause, str | None]:
    """Also returns the reason of the break or error that led to the fallback."""
    root = break_cause(frame, error)
    reason = fallback_reason(type(error).__name__, str(error))
    return Cause(root.stack, *reason), root.reason if root.reason != reason.text else None
