"""Reads MindSpore's account of a graph break, and names its kind."""

import re
from typing import NamedTuple

from sotlog.logtext.mindspore.values import without_values

_PLACE = re.compile(r"^(?:Graph break at: )?In file (.+):(-?\d+)$", re.MULTILINE)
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
    # The text of the innermost line.
    source_line: str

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
    places = list(_PLACE.finditer(text.partition("From user code:")[2] or text))
    if not reason or not places:
        return None
    source_line = places[-1].string[places[-1].end() :].lstrip().partition("\n")[0]
    return Break(reason[1].strip(), [(at[1], int(at[2])) for at in places], source_line)


def first_sentence(message: str) -> str:
    """Of an error's message, without what differs between runs."""
    line = _ADDRESS.sub("", without_values(message).strip().partition("\n")[0])
    return re.split(r"(?<=\.) (?=[A-Z])", line, maxsplit=1)[0]
