"""The events of one compile by bytecode capture."""

from dataclasses import dataclass
from types import CodeType

from sotlog.adapters.compiler.causes import Cause
from sotlog.adapters.compiler.user_code import is_user_file
from sotlog.adapters.mindspore import cache, codes, graphs, guards, parsed, passes, states
from sotlog.adapters.mindspore.compiles import MindSporeCompile
from sotlog.logtext.mindspore.breaks import first_sentence
from sotlog.logtext.mindspore.captures import Capture, Frame
from sotlog.recording import origins
from sotlog.recording.origins import Origin
from sotlog.recording.recorder import Recording
from sotlog.recording.sources import record_source

_CACHE_TRAP = "Bytecode capture fails while the compile cache is on, so the function runs eagerly."
_LOOP = "A break inside a loop makes the whole function run eagerly."
_GAVE_UP = "MindSpore captured no graph, and will not try again."
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")


@dataclass(kw_only=True)
class Capturing(MindSporeCompile):
    code: CodeType

    @classmethod
    def of(cls, recording: Recording, capture: Capture) -> "Capturing":
        code = codes.find(capture.root.code)
        codes.note_compiled(code)
        compile = cls(recording, origins.start_of(code), code=code)
        compile.begin("mindspore", "bytecode", continuation=codes.is_generated(code))
        return compile

    def origin_of(self, frame: Frame) -> Origin:
        code = self.start.code if frame.caller is None else codes.find(frame.code)
        return Origin(code, frame.line)

    def finish(self, capture: Capture, error: BaseException | None) -> None:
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
            self.event("fallback", **self._fallback(capture, cause, is_cache_on))
        else:
            status = "compiled" if capture.phases else "skipped"
        if cause and status != "fallback":
            self.event("graph_break", **cause.columns())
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
        reason = stop.reason
        if capture.stop_detail and stop.native_type == "StopTraceFunc_Trace_Fail":
            reason = f"{reason}: {first_sentence(capture.stop_detail)}"
        elif capture.refused and stop.native_type == "StopTraceFunc_Type_Unsupported":
            reason = "{}: {} is in the module {}, which MindSpore does not trace".format(
                reason, *capture.refused
            )
        frames = (capture.root, *inner)
        stack = [self.origin_of(frame)._replace(line=frame.broke_at) for frame in frames]
        return Cause(stack, stop.category, reason, stop.native_type)

    def _fallback(
        self, capture: Capture, cause: Cause | None, is_cache_on: bool
    ) -> dict[str, object]:
        if capture.error:
            detail = first_sentence(capture.error)
            reason = _CACHE_TRAP if is_cache_on else "MindSpore failed while compiling it."
            category = "other" if is_cache_on else "exception"
            return {
                **self.start.columns(),
                "category": category,
                "reason": reason,
                "detail": detail,
            }
        if cause is None:
            return {**self.start.columns(), "category": "other", "reason": _GAVE_UP}
        category, reason = "unsupported_code", _GAVE_UP
        if capture.stopped_in_loop:
            category, reason = "break_in_loop", _LOOP
        return {
            **cause._replace(category=category, reason=reason).columns(),
            "detail": cause.reason,
        }

    def _record_inlines(self, capture: Capture, cause: Cause | None) -> None:
        """The frames of MindSpore's own layers and of comprehensions are passed over."""
        if is_user_file(self.start.code.co_filename):
            record_source(self.recording, self.start.code)
        depths, functions = {id(capture.root): 0}, parsed.take()
        for frame in capture.calls:
            if not is_user_file(frame.code.file) or frame.code.name in _COMPREHENSIONS:
                continue
            below, caller = frame, frame.caller
            while caller and id(caller) not in depths:
                below, caller = caller, caller.caller
            assert caller
            depths[id(frame)] = depths[id(caller)] + 1
            callee = self.origin_of(frame)
            record_source(self.recording, callee.code)
            # A break on the line of a parsed call may be inside it, or beside it.
            is_unsure = frame.is_parsed and caller.is_broken and caller.broke_at == below.called_at
            inlined = None if is_unsure else not frame.is_broken
            self.event(
                "inline",
                **self.origin_of(caller)._replace(line=below.called_at).columns(),
                callee=callee.function,
                depth=depths[id(frame)],
                inlined=inlined,
                reason=cause.reason if cause and frame.is_broken else None,
            )
            if frame.is_parsed:
                parsed.Inlines(self, functions, inlined).follow(callee.code, depths[id(frame)] + 1)
