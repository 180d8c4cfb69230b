"""What is learnt during one compile. Most of it counts only once the outcome is known."""

import itertools
import threading
from dataclasses import dataclass, field
from typing import Any

from sotlog.adapters.paddle.internals import FRAMEWORK, module
from sotlog.adapters.paddle.settings import record_settings
from sotlog.recording.origins import Origin
from sotlog.recording.recorder import Recording, recorder

_compile_ids = itertools.count()


@dataclass
class Compile:
    recording: Recording
    start: Origin
    compile_id: int = field(default_factory=_compile_ids.__next__)

    def event(self, kind: str, /, **fields: object) -> None:
        recorder.event(kind, compile_id=self.compile_id, **fields)

    def begin(self, mode: str, *, continuation: bool = False) -> None:
        record_settings(self.recording)
        tracer = module("base.framework")._dygraph_tracer()
        self.event(
            "compile",
            framework=FRAMEWORK,
            mode=mode,
            **self.start.columns(),
            continuation=continuation,
            amp_level=tracer and tracer._amp_level.name,
        )

    def end(self, status: str, duration_ms: float, error: BaseException | None) -> None:
        text = error and f"{type(error).__name__}: {error}"
        self.event("compile_end", status=status, duration_ms=duration_ms, error=text)


@dataclass
class Translation(Compile):
    """A compile by SOT."""

    # Where the frame is being split. Generating code then renumbers its instructions.
    break_position: Origin | None = None
    graph_break: dict[str, object] | None = None
    fallback: dict[str, object] | None = None
    graphs: list[Any] = field(default_factory=list)
    rejected_graphs: list[Any] = field(default_factory=list)
    inlines: list[dict[str, object]] = field(default_factory=list)
    guard_terms: list[str] = field(default_factory=list)


class _Current(threading.local):
    translation: Translation | None = None


current = _Current()
