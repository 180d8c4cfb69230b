"""The events of one compile."""

import itertools
import time
from dataclasses import dataclass, field

from sotlog.recording.origins import Origin
from sotlog.recording.recorder import Recording, recorder

_compile_ids = itertools.count()


@dataclass
class Compile:
    recording: Recording
    start: Origin
    compile_id: int = field(default_factory=_compile_ids.__next__)
    started_ns: int = field(default=0, init=False)
    # Much is stored once the compile is over, and has this time unless it has its own.
    ended_ns: int | None = field(default=None, init=False)
    _counter_at_start: int = field(default=0, init=False)

    def event(self, kind: str, time_ns: int | None = None, /, **fields: object) -> None:
        if recording := recorder.active():
            given = {key: value for key, value in fields.items() if value is not None}
            recording.event(
                kind, {"compile_id": self.compile_id, **given}, time_ns or self.ended_ns
            )

    def begin(
        self,
        framework: str,
        mode: str,
        time_ns: int | None = None,
        *,
        continuation: bool = False,
        **columns: object,
    ) -> None:
        """`time_ns` is for a compile that began before sotlog heard of it."""
        columns |= {"framework": framework, "mode": mode, "continuation": continuation}
        columns |= self.start.columns()
        self.started_ns, self._counter_at_start = time_ns or time.time_ns(), time.perf_counter_ns()
        self.event("compile", self.started_ns, **columns)

    def stop_clock(self) -> float:
        """Returns the milliseconds since `begin`, for a compile that sotlog times itself."""
        duration_ns = time.perf_counter_ns() - self._counter_at_start
        self.ended_ns = self.started_ns + duration_ns
        return duration_ns / 1e6

    def end(self, status: str, duration_ms: float, error: BaseException | None) -> None:
        text = error and f"{type(error).__name__}: {error}"
        self.event("compile_end", status=status, duration_ms=duration_ms, error=text)


def record_print(
    recording: Recording, subgraph: str, stage: str, dialect: str, text: str, **more: object
) -> None:
    fields = {"subgraph": subgraph, "stage": stage, "dialect": dialect, "text": text.rstrip()}
    recording.text_event("ir", {**fields, **more})
