"""The events of one compile by bytecode capture."""

from dataclasses import dataclass
from types import CodeType

from sotlog.adapters.compiler.causes import Cause
from sotlog.adapters.compiler.user_code import is_user_file
from sotlog.adapters.mindspore import cache, codes, graphs, guards, parsed, passes, states
from sotlog.adapters.mindspore.compiles import MindSporeCompile
from sotlog.logtext.mindspore.captures import Capture, Frame
from sotlog.logtext.mindspore.outcomes import break_reason, fallback_columns, user_calls
from sotlog.recording import origins
from sotlog.recording.origins import Origin
from sotlog.recording.recorder import Recording
from sotlog.recording.sources import record_source


@dataclass(kw_only=True)
class Capturing(MindSporeCompile):
    code: CodeType

    @classmethod
    def of(cls, recording: Recording, capture: Capture) -> "Capturing":
        code = codes.find(capture.root.code)
        codes.note_compiled(code)
        compile = cls(recording, origins.start_of(code), code=code)
        is_continuation = codes.is_generated(code)
        compile.begin("mindspore", "bytecode", capture.started_ns, continuation=is_continuation)
        return compile

    def origin_of(self, frame: Frame) -> Origin:
        code = self.start.code if frame.caller is None else codes.find(frame.code)
        return Origin(code, frame.line)

    def finish(self, capture: Capture, error: BaseException | None) -> None:
        self.ended_ns = capture.ended_ns
        duration_ms = (capture.ended_ns - capture.started_ns) / 1e6
        state = states.state_of(self.code)
        # First, because the guards reveal which values are secret.
        guards.record(self, self.code, capture, state.get("code", {}).get("guard_", ""))
        cause = self._cause(capture)
        self._record_inlines(capture, cause)
        is_cache_on = cache.record_lookup(self, capture.notes, capture.started_ns)
        if error:
            status = "failed"
        elif capture.error or state.get("stat") == "NEVER_COMPILE":
            status = "fallback"
            place = cause.columns() if cause and not capture.error else self.start.columns()
            self.event("fallback", **place | fallback_columns(capture, is_cache_on))
        else:
            status = "compiled" if capture.phases else "skipped"
        if cause and status != "fallback":
            self.event("graph_break", capture.stopped_ns, **cause.columns())
        for phase in capture.phases:
            graphs.record_graph(self, phase)
        passes.record_times(self, capture.notes)
        states.record_tree(self.code, self.compile_id)
        self.end(status, duration_ms, error)

    def _cause(self, capture: Capture) -> Cause | None:
        stop = capture.stop
        if stop is None:
            return None
        broken = (frame for frame in capture.calls if frame.is_broken)
        inner = [
            frame for frame in broken if is_user_file(frame.code.file) or codes.known(frame.code)
        ]
        frames = (capture.root, *inner)
        stack = [self.origin_of(frame)._replace(line=frame.broke_at) for frame in frames]
        return Cause(stack, stop.category, break_reason(capture) or stop.reason, stop.native_type)

    def _record_inlines(self, capture: Capture, cause: Cause | None) -> None:
        if is_user_file(self.start.code.co_filename):
            record_source(self.recording, self.start.code)
        functions = parsed.take()
        for frame, caller, line, depth in user_calls(capture, is_user_file):
            callee = self.origin_of(frame)
            record_source(self.recording, callee.code)
            # A break on the line of a parsed call may be inside it, or beside it.
            is_unsure = frame.is_parsed and caller.is_broken and caller.broke_at == line
            inlined = None if is_unsure else not frame.is_broken
            self.event(
                "inline",
                **self.origin_of(caller)._replace(line=line).columns(),
                callee=callee.function,
                depth=depth,
                inlined=inlined,
                reason=cause.reason if cause and frame.is_broken else None,
            )
            if frame.is_parsed:
                parsed.Inlines(self, functions, inlined).follow(callee.code, depth + 1)
