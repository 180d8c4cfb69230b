"""The times of passes, which a job may print twice: in records, and bare on stdout."""

import collections

from sotlog.importing.scanning.rows import ImportedRun, Process, Spot
from sotlog.importing.scanning.stream import Stream
from sotlog.logtext.mindspore.records import Record
from sotlog.logtext.mindspore.timings import parse_timings

_MOST_HELD = 20_000


class _Twins:
    def __init__(self) -> None:
        # Positive where records are ahead, and negative where bare lines are.
        self._lead = collections.Counter[tuple[int | None, str, float]]()

    def is_new(self, rank: int | None, name: str, duration_ms: float, *, is_bare: bool) -> bool:
        if len(self._lead) > _MOST_HELD:
            self._lead.clear()
        step = -1 if is_bare else 1
        self._lead[rank, name, duration_ms] += step
        return self._lead[rank, name, duration_ms] * step > 0


def store_timings(
    run: ImportedRun, process: Process, records: list[tuple[Record, Spot]], compile_id: int | None
) -> None:
    timings = parse_timings(record for record, _ in records)
    for timing, (record, at) in zip(timings, records, strict=True):
        if not record.body.startswith("[PROF]") or run.shared(_Twins).is_new(
            process.rank, timing.name, timing.duration_ms, is_bare=False
        ):
            process.event("phase", at, **timing._asdict(), compile_id=compile_id)


class ConsoleTimings:
    """A bare line has no time, and so no parent or compile. It waits for a record to do better."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._held: list[tuple[str, float, Spot]] = []

    def add(self, name: str, duration_ms: float, at: Spot) -> None:
        self._held.append((name, duration_ms, at))
        if len(self._held) > _MOST_HELD:
            self.flush()

    def flush(self) -> None:
        stream = self._stream
        for name, duration_ms, at in self._held:
            if stream.run.shared(_Twins).is_new(stream.rank, name, duration_ms, is_bare=True):
                stream.process.event("phase", at, name=name, duration_ms=duration_ms)
        self._held.clear()
