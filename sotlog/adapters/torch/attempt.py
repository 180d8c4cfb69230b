"""What is learnt during one compile by Dynamo. Most of it counts only once the outcome is known."""

import threading
from dataclasses import dataclass, field
from types import CodeType
from typing import NamedTuple

from sotlog.adapters.compiler.causes import Cause
from sotlog.adapters.compiler.compiles import Compile
from sotlog.logtext.torch.breaks import Reason
from sotlog.logtext.torch.frames import FrameNotes
from sotlog.recording.origins import Origin


class Inline(NamedTuple):
    caller: Origin
    callee: CodeType
    depth: int


class Stop(NamedTuple):
    """Where and why tracing stopped."""

    cause: Cause
    reason: Reason
    trigger: str | None
    obstacle: Reason | None
    # The calls that were open there.
    open_calls: list[Inline]
    time_ns: int


@dataclass
class Attempt(Compile, FrameNotes):
    # The code in Dynamo's hands, which for a decorated function is the wrapper's.
    traced_code: CodeType | None = None
    # The name of its graph.
    subgraph: str = ""
    # Dynamo's compile of another frame that this one interrupts.
    outer: "Attempt | None" = None
    inlines: list[Inline] = field(default_factory=list)
    stop: Stop | None = None

    def start_again(self) -> None:
        super().start_again()
        if self.stop is None:
            self.inlines = []


class _Current(threading.local):
    attempt: Attempt | None = None


current = _Current()
