"""Reads the cause of a break or fallback out of SOT's errors."""

import re
import traceback
from collections.abc import Iterator

from sotlog.adapters.compiler.causes import Cause
from sotlog.adapters.paddle.internals import code_of, module
from sotlog.recording.origins import Origin, is_generated, origin_at

TENSOR_BRANCH = "Branches on the value of a tensor."

# By Paddle's reason class. A class that is not listed takes the category of its base class.
_BREAK_CATEGORIES = {
    "DataDependencyControlFlowBreak": "control_flow",
    "DataDependencyDynamicShapeBreak": "dynamic_shape",
    "DataDependencyOperationBreak": "host_read",
    "UnsupportedRandomAPIBreak": "random",
    "ForceBreak": "explicit",
    "PsdbBreakReason": "explicit",
    "UnsupportedOperationBreak": "unsupported_call",
    "UnsupportedIteratorBreak": "unsupported_code",
    "SideEffectBreak": "side_effect",
}
_CONVERSION = re.compile(r"<class '(?:float|int|bool)'> with args: Args\(TensorVariable\)")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+|, (?:object|var)_\d+")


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
            stack.append(origin_at(code, step.f_locals["instr"].offset))
    return stack


def message_of(error: BaseException) -> str:
    text = _ADDRESS.sub("", str(error).strip())
    name = type(error).__name__
    return f"{name.removeprefix('SotCaptured')}: {text}" if "SotCaptured" in name else text


def break_cause(frame: Origin, error: BaseException | None) -> Cause:
    """`error` is None for a branch in the frame itself."""
    errors = list(_chain(error))
    if not errors:
        return Cause([frame], "control_flow", TENSOR_BRANCH, None)
    root = errors[-1]
    reason = type(getattr(root, "reason", root))
    categories = (_BREAK_CATEGORIES.get(base.__name__) for base in reason.__mro__)
    default = "unsupported_code" if "Fallback" in reason.__name__ else "other"
    category = next(filter(None, categories), default)
    if _CONVERSION.search(str(root)):
        category = "host_read"
    # Paddle words the same branch differently in an inlined call.
    text = TENSOR_BRANCH if str(root).startswith("OpcodeInlineExecutor want") else message_of(root)
    return Cause(_inlined_calls(errors, frame), category, text, reason.__name__)


def fallback_cause(frame: Origin, error: BaseException) -> tuple[Cause, str | None]:
    """Also returns the reason of the break or error that led to the fallback."""
    root = break_cause(frame, error)
    reason, name = message_of(error), type(error).__name__
    category = "unsupported_code"
    if "SotCaptured" in name:
        category = "exception"
    elif "FOR_ITER" in reason:
        category = "break_in_loop"
    elif "psdb.fallback" in reason:
        category = "explicit"
    return Cause(root.stack, category, reason, name), root.reason if root.reason != reason else None
