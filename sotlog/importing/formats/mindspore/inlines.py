"""The rows of the calls that a compile traced into."""

from sotlog.importing.formats.mindspore.attempts import NAMELESS, Attempt
from sotlog.importing.formats.mindspore.places import Place
from sotlog.importing.scanning.places import is_user_file
from sotlog.importing.scanning.rows import ImportedRun, Process
from sotlog.logtext.mindspore.captures import CodeName
from sotlog.logtext.mindspore.outcomes import break_reason, user_calls


class Inlines:
    """A trace does not show its break. If no record does either, the next compile gives it away."""

    def __init__(self, run: ImportedRun, process: Process) -> None:
        self._run, self._process = run, process
        self._waiting: tuple[Attempt, int] | None = None

    def add(self, attempt: Attempt, compile_id: int, *, shows_breaks: bool) -> None:
        self.flush(attempt.code)
        capture, row = attempt.capture, attempt.row
        if row and row.inlines:
            capture.root.code, capture.calls = attempt.code, row.calls(capture.root)
        if capture.root.code is NAMELESS:
            return
        if row or (shows_breaks and attempt.ended) or attempt.stopped:
            self._store(attempt, compile_id, is_known=True)
        else:
            self._waiting = attempt, compile_id

    def flush(self, following: CodeName | None) -> None:
        if self._waiting:
            (attempt, compile_id), self._waiting = self._waiting, None
            is_known = attempt.ended is not None
            if following:
                is_callee = any(frame.code == following for frame in attempt.capture.calls)
                is_known = not is_callee and following.name == following.source_name
            self._store(attempt, compile_id, is_known=is_known)

    def _store(self, attempt: Attempt, compile_id: int, *, is_known: bool) -> None:
        capture = attempt.capture
        for frame, caller, line, depth in user_calls(capture, is_user_file):
            self._process.event(
                "inline",
                attempt.last,
                **Place.of(caller.code)._replace(line=line).columns(self._run.stored_path),
                callee=frame.code.source_name,
                depth=depth,
                inlined=not frame.is_broken if is_known else None,
                reason=(frame.verdict or break_reason(capture)) if frame.is_broken else None,
                compile_id=compile_id,
            )
