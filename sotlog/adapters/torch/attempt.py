"""What is learnt during one compile by Dynamo. Most of it counts only once the outcome is known."""

import threading
from dataclasses import dataclass, field
from types import CodeType
from typing import NamedTuple

from sotlog.adapters.compiler.causes import Cause
from sotlog.adapters.compiler.compiles import Compile
from sotlog.logtext.torch.breaks import Reason
from sotlog.logtext.torch.guards import Failure
from sotlog.recording.origins import Origin


class Inline(NamedTuple):
    caller: Origin
    callee: CodeType
    depth: int


class Stop(NamedTuple):
    """Where and why tracing stopped."""

    cause: Cause
    trigger: str | None
    obstacle: Reason | None
    # The calls that were open there.
    open_calls: list[Inline]


@dataclass
class Attempt(Compile):
    # The code in Dynamo's hands, which for a decorated function is the wrapper's.
    traced_code: CodeType | None = None
    version: int = 0
    # The name of its graph.
    subgraph: str = ""
    # Dynamo's compile of another frame that this one interrupts.
    outer: "Attempt | None" = None
    # What belongs to the latest pass. Dynamo starts again after a break, and for other reasons.
    restarts: int = 0
    prints: list[tuple[str, str, str]] = field(default_factory=list)
    symbols: list[dict[str, object]] = field(default_factory=list)
    inlines: list[Inline] = field(default_factory=list)
    stop: Stop | None = None
    failures: list[Failure] = field(default_factory=list)
    stage_counts: dict[str, int] = field(default_factory=dict)
    has_ended: bool = False

    def catch_up(self, restarts: int) -> None:
        if restarts > self.restarts:
            self.restarts, self.prints, self.symbols = restarts, [], []
            if self.stop is None:
                self.inlines = []


class _Current(threading.local):
    attempt: Attempt | None = None


current = _Current()
