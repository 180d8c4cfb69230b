"""Reads MindSpore's account of a graph break, and names its kind."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sotlog.logtext.mindspore.values import without_values

_PLACE = re.compile(
    r"^(?:Graph break at: )?In file (.+):(-?\d{1,9})$(?:\n(?!In file )(.*))?", re.MULTILINE
)
_STOPPED_FRAME = re.compile(r"^ *+(.*)\n *+break bci: \d.* line (-?\d{1,9}) at (.*)", re.MULTILINE)
_BRANCH = re.compile(r"\nif branch prune failed, (?>.* at \[)(.+) : (-?\d{1,9})\]", re.S)
_REASON = re.compile(r"^Reason: (.*)", re.MULTILINE)
_ADDRESS = re.compile(r"(?: at )?0x[0-9a-f]{6,}")

# The log has the sentence. The name is that of the enum StopTraceReason.
_REASONS = {
    "Cannot infer the execution result": ("ReasonUnknown", "other"),
    "Loop control flow is not supported": ("Loop_Unsupported", "control_flow"),
    "Trace loop control flow failed": ("Loop_Failed", "control_flow"),
    "Unsupported iterable type": ("Loop_IterableType_Unsupported", "unsupported_code"),
    "Data-dependent conditional": ("If_Unsupported", "control_flow"),
    "Unsupported function argument": ("Func_ArgHandle_Unsupported", "unsupported_call"),
    "Unsupported function": ("Func_Type_Unsupported", "unsupported_call"),
    "Trace function call failed": ("Func_Trace_Fail", "unsupported_call"),
    "Unsupported bytecode": ("ByteCode_Unsupported", "unsupported_code"),
    "Assignment or deletion of free": ("FreeVar_Modify_Unsupported", "side_effect"),
    "No graph captured": ("NoGraphCaptured", "other"),
    "with blocks, try-except": ("Skip_Exception", "unsupported_code"),
    "This data type is not supported": ("GraphOutput_Type_Unsupported", "unsupported_code"),
    "Framework error in the UD": ("UDAnalyze_Error", "other"),
    "Constant-fold failed": ("ConstantFold_Failed", "unsupported_call"),
    "Namedtuple getattr failed": ("Namedtuple_Getattr_Failed", "unsupported_code"),
    "Attempt to read a deleted global": ("ReadDeletedGlobalVariable", "unsupported_code"),
    "Attempt to read a deleted attribute": ("ReadDeletedAttr", "unsupported_code"),
    "Yield from iterator": ("YieldFromIterator_Unsupported", "unsupported_code"),
    "Unsupported data type in graph": ("DataType_Unsupported", "unsupported_code"),
    "Can not create nn.Cell": ("CanNotCreateCell", "unsupported_call"),
}
# MindSpore 2.3 printed the name itself, and had a few more.
_REASONS |= {name: (name, category) for name, category in _REASONS.values()} | {
    "Unknown Reason": ("ReasonUnknown", "other"),
    "Infer_Fail": ("Infer_Fail", "unsupported_call"),
    "Func_ArgType_Unsupported": ("Func_ArgType_Unsupported", "unsupported_call"),
    "Recurse_Unsupported": ("Recurse_Unsupported", "unsupported_call"),
    "DataDependsOnGraphOut": ("DataDependsOnGraphOut", "host_read"),
}
# MindSpore has one reason for every call that it cannot trace, so the line itself must tell.
_CALLS = (
    ("host_read", re.compile(r"\.(?:asnumpy|numpy|item|tolist)\(|(?<![\w.])(?:float|int|bool)\(")),
    ("random", re.compile(r"\brandom\.")),
    ("side_effect", re.compile(r"(?<![\w.])(?:print|open)\(|\.(?:debug|info|warning|write)\(")),
)


class Break(NamedTuple):
    reason: str
    # Files and lines, outermost first.
    stack: list[tuple[str, int]]
    # The text of each of those lines, where it was printed.
    sources: Sequence[str] = ()
    # False where frames of the stack may be missing.
    is_whole: bool = True

    @property
    def source_line(self) -> str:
        return self.sources[-1] if self.sources else ""

    @property
    def native_type(self) -> str | None:
        known = self._known()
        return known and f"StopTrace{known[0]}"

    @property
    def category(self) -> str:
        _, category = self._known() or (None, "other")
        if category != "unsupported_call":
            return category
        return next((name for name, call in _CALLS if call.search(self.source_line)), category)

    def _known(self) -> tuple[str, str] | None:
        return next(
            (known for text, known in _REASONS.items() if self.reason.startswith(text)), None
        )


def parse_break(text: str) -> Break | None:
    """From a log record, or from the error that `fullgraph=True` raises."""
    reason = _REASON.search(text)
    head, _, user_code = text.partition("From user code:")
    innermost, places = _PLACE.findall(head)[-1:], _PLACE.findall(user_code)
    # The stack ends with the place that heads the record, unless the text was cut.
    is_whole = bool(places) and (not innermost or innermost[0][:2] == places[-1][:2])
    if not is_whole:
        places += innermost
    if not reason or not places:
        return None
    stack = [(file, int(line)) for file, line, _ in places]
    return Break(reason[1].strip(), stack, [source.strip() for *_, source in places], is_whole)


def parse_stopped_frames(text: str) -> Break | None:
    """From a dump of the traced nodes, where each frame ends with how it stopped."""
    frames = _STOPPED_FRAME.findall(text)
    stack = [(file.strip(), int(line)) for _, line, file in reversed(frames)]
    return Break(frames[0][0].strip(), stack) if frames else None


def parse_branch(text: str) -> tuple[str, int] | None:
    """The place of a branch that the tracer could not decide."""
    found = _BRANCH.match(text)
    return found and (found[1], int(found[2]))


def first_sentence(message: str) -> str:
    """Of an error's message, without what differs between runs."""
    line = _ADDRESS.sub("", without_values(message).strip().partition("\n")[0])
    return re.split(r"(?<=\.) (?=[A-Z])", line, maxsplit=1)[0]
