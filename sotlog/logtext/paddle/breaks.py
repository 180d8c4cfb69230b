"""The causes of SOT's breaks and fallbacks, from the names and messages of its errors."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sotlog.logtext.paddle.codes import Code

TENSOR_BRANCH = "Branches on the value of a tensor."
TOO_SMALL = "The graph has fewer ops than MIN_GRAPH_SIZE"
TIME_LIMIT = "Compiling has taken longer than SOT allows."

# By Paddle's reason class: the category, and how the messages of that class go.
_REASONS = {
    "DataDependencyControlFlowBreak": ("control_flow", "OpcodeInlineExecutor want"),
    "DataDependencyDynamicShapeBreak": (
        "dynamic_shape",
        r"Getting \S+ for a dynamic shape|length of .{0,80} dynamic shape|Symbolic variable ",
    ),
    "DataDependencyOperationBreak": (
        "host_read",
        r"Calling `Tensor\.|Called TensorVariable\.get_py_value|\S+ is a middle tensor"
        r"|get_py_value from Symbolic|SymbolicVariable\.get_",
    ),
    "UnsupportedRandomAPIBreak": ("random", "Random function "),
    "ForceBreak": ("explicit", "Force (?:run|break) "),
    "PsdbBreakReason": ("explicit", "breakgraph by psdb"),
    "BuiltinFunctionBreak": ("unsupported_call", "Not support builtin function"),
    "UnsupportedPaddleAPIBreak": ("unsupported_call", "Not support Paddlepaddle API"),
    "UnsupportedNumPyAPIBreak": ("unsupported_call", "Not support NumPy API"),
    "UnsupportedOperationBreak": (
        "unsupported_call",
        r"Unsupported operator |NumPyArrayVariable doesn't|Don't support Slice|CALL_FUNCTION_EX "
        r"|Break graph when iterating|Get .{0,200} from generator|call \w+\.__getitem__ with",
    ),
    "UnsupportedIteratorBreak": (
        "unsupported_code",
        r"Codes like: |Can not simulate iterator|Found \w+ as iterator",
    ),
    "SideEffectBreak": ("side_effect", "(?!)"),
}
_CONVERSION = re.compile(r"<class '(?:float|int|bool)'> with args: Args\(TensorVariable\)")
_UNKNOWN_OPCODE = re.compile(r"opcode: \w+ is not supported")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+|, (?:object|var)_\d+")
_INLINED_CALL = re.compile(
    r'File "([^"\n]*)", line (\d{1,9}), in (\S+) encountered breakgraph error caused by\s*'
)
# How the later lines of an error's message begin.
MESSAGE_GOES_ON = r"(?:    |<class |`co_(?:free|cell)vars`: )"
_RAISED = re.compile(rf"^paddle\.[\w.]+\.(\w+): (.*(?:\n{MESSAGE_GOES_ON}.*)*)", re.MULTILINE)


class Reason(NamedTuple):
    category: str
    text: str
    native_type: str | None

    def columns(self) -> dict[str, object]:
        return {"category": self.category, "reason": self.text, "native_type": self.native_type}


def error_text(type_name: str, message: str) -> str:
    text = _ADDRESS.sub("", message.strip())
    if text.endswith("LOAD_FAST_AND_CLEAR is not supported."):
        text += " It begins a list, dict or set comprehension. SOT can compile a for loop."
    is_captured = "SotCaptured" in type_name
    return f"{type_name.removeprefix('SotCaptured')}: {text}" if is_captured else text


def break_reason(message: str, classes: Iterable[str] = ()) -> Reason:
    """`classes` are the reason's own and then its bases. A log names none, but the words tell."""
    names = list(classes) or [
        name for name, (_, words) in _REASONS.items() if re.match(words, message)
    ]
    name = names[0] if names else ""
    default = "unsupported_code" if "Fallback" in name else "other"
    category = next((_REASONS[base][0] for base in names if base in _REASONS), default)
    if _CONVERSION.search(message):
        category = "host_read"
    # Paddle words the same branch differently in an inlined call.
    is_branch = message.startswith("OpcodeInlineExecutor want")
    return Reason(category, TENSOR_BRANCH if is_branch else error_text(name, message), name or None)


def fallback_reason(type_name: str, message: str) -> Reason:
    text, category = error_text(type_name, message), "unsupported_code"
    if "SotCaptured" in type_name:
        category = "exception"
    elif "FOR_ITER" in text:
        category = "break_in_loop"
    elif "psdb.fallback" in text:
        category = "explicit"
    elif text.endswith(" in for loop body."):
        text += " Python also compiles a `break` as the short `return` that follows its loop."
    return Reason(category, text, type_name)


def is_unknown_opcode(text: str | None) -> bool:
    """SOT stops at one before it prints the instruction and its line."""
    return bool(text and _UNKNOWN_OPCODE.match(text))


def cache_full(limit: int | None) -> str:
    return (
        f"The cache holds {limit or 'its most'} versions, so from now on the function runs eagerly."
    )


def unwrapped(message: str) -> tuple[tuple[Code, ...], str]:
    """SOT wraps a message once for each inlined call that it leaves. Outermost first."""
    calls, position = [], 0
    while found := _INLINED_CALL.match(message, position):
        calls.append(Code(found[3], found[1], int(found[2])))
        position = found.end()
    return tuple(calls), message[position:].strip()


def errors_in(traceback: str) -> list[tuple[str, str]]:
    """The type and message of each of Paddle's errors in a chain, the root first."""
    return _RAISED.findall(traceback)
