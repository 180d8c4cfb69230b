"""The events of one compile."""

import itertools
from dataclasses import dataclass, field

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

    def begin(
        self, framework: str, mode: str, *, continuation: bool = False, **columns: object
    ) -> None:
        place = self.start.columns()
        self.event(
            "compile", framework=framework, mode=mode, continuation=continuation, **place, **columns
        )

    def end(self, status: str, duration_ms: float, error: BaseException | None) -> None:
        text = error and f"{type(error).__name__}: {error}"
        self.event("compile_end", status=status, duration_ms=duration_ms, error=text)


def record_print(
    recording: Recording, subgraph: str, stage: str, dialect: str, text: str, **more: object
) -> None:
    fields = {"subgraph": subgraph, "stage": stage, "dialect": dialect, "text": text.rstrip()}
    recording.text_event("ir", {**fields, **more})
