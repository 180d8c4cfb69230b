"""Tells where one compile ends and the next begins, in a log that may mark neither."""

from collections.abc import Callable

from sotlog.importing.formats.mindspore.attempts import NAMELESS, Attempt, Shown, Stage
from sotlog.importing.scanning.rows import Spot
from sotlog.logtext.mindspore.captures import CodeName, Reader

_MOST_RECORDS = 20_000
_MOST_DOUBTFUL = 20


class Compiles:
    """Has the compile that is under way, and knows when a record must be of the next."""

    def __init__(self, on_end: Callable[[Attempt], None]) -> None:
        self._on_end = on_end
        self.shown = Shown()
        self.tracer = Reader()
        self.open: Attempt | None = None
        # The first traces of a log, which may yet prove to be calls in one that was cut.
        self.doubtful: list[Attempt] = []
        self._may_be_cut = True

    def begin(self, stage: Stage, at: Spot) -> Attempt:
        self.end()
        self.open = Attempt(at, at, stage, self.tracer.begin(NAMELESS, at.time_ns or 0))
        return self.open

    def end(self, *, is_only_trace: bool = False) -> None:
        if self.open is None:
            return
        self.doubtful.append(self.open)
        self.open = None
        self.tracer.end(0)
        self._may_be_cut &= is_only_trace and len(self.doubtful) < _MOST_DOUBTFUL
        while self.doubtful and not self._may_be_cut:
            self._on_end(self.doubtful.pop(0))

    def of_either_mode(self, stage: Stage, at: Spot) -> Attempt:
        attempt = self.open
        if attempt is None or len(attempt.timings) + len(attempt.lookups) > _MOST_RECORDS:
            return self.begin(stage, at)
        # One that is known to have started may make several graphs.
        if attempt.ended or attempt.stage > (Stage.SAVED if attempt.started else stage):
            return self.begin(stage, at)
        attempt.stage, attempt.last = stage, at
        return attempt

    def of_bytecode(self, stage: Stage, at: Spot, code: CodeName | None = None) -> Attempt:
        attempt = self.open
        if (
            attempt is None
            or attempt.mode == "ast"
            or attempt.stage > stage
            or (attempt.stage == stage and stage not in (Stage.FAILED_GUARD, Stage.TRACE))
            or (code and attempt.code.name not in ("", code.name))
        ):
            attempt = self.begin(stage, at)
        attempt.stage, attempt.last = stage, at
        if code and (code.file or attempt.code is NAMELESS):
            attempt.code = code
        return attempt
