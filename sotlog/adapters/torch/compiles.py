"""The beginning and the outcome of a compile."""

import sys
import time
import traceback
from collections.abc import Mapping
from typing import Any

from sotlog.adapters.compiler import secrets
from sotlog.adapters.compiler.causes import Cause
from sotlog.adapters.compiler.compiles import record_print
from sotlog.adapters.compiler.user_code import is_user_code
from sotlog.adapters.torch import inlines, places
from sotlog.adapters.torch.attempt import Attempt, Stop, current
from sotlog.adapters.torch.internals import FRAMEWORK, module
from sotlog.adapters.torch.settings import record_settings
from sotlog.logtext.torch import records
from sotlog.logtext.torch.breaks import NEVER_SUPPRESSED, Frame, parse_break, reasons
from sotlog.recording.origins import Origin
from sotlog.recording.paths import stored_path
from sotlog.recording.recorder import Recording
from sotlog.recording.sources import record_source

# The names of the functions that have reached Dynamo.
compiled_functions: set[str] = set()


def compile_arguments() -> Mapping[str, Any] | None:
    """The variables of Dynamo's `_compile`, if the record comes from inside it.

    Wrapping that function instead would change the stacks in the user's own TORCH_TRACE.
    """
    code = module("_dynamo.convert_frame")._compile.__code__
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return next((frame.f_locals for frame in frames if frame.f_code is code), None)


def begin(
    recording: Recording, native_id: str, started_ns: int, arguments: Mapping[str, Any]
) -> Attempt:
    code, frame = arguments["code"], arguments["frame"]
    secrets.learn(arguments["locals"])
    secrets.learn_globals(code, arguments["globals"])
    source = places.source_of(code)
    start = Origin(source, code.co_firstlineno)
    if source is code and frame is not None:
        source = places.function_behind(frame)
        start = Origin(source, source.co_firstlineno)
    places.note_file(code.co_filename)
    record_settings(recording)
    attempt = Attempt(recording, start, traced_code=code, outer=current.attempt)
    attempt.version = arguments["compile_id"].frame_compile_id or 0
    attempt.subgraph = native_id
    # Ids begin again after torch.compiler.reset().
    if not recording.is_first(("subgraph", native_id)):
        attempt.subgraph += f"#{attempt.compile_id}"
    is_continuation = places.source_of(code) is not code
    attempt.begin(
        FRAMEWORK, "bytecode", started_ns, continuation=is_continuation, native_id=native_id
    )
    compiled_functions.add(start.function)
    if is_user_code(source):
        record_source(recording, source)
    current.attempt = attempt
    return attempt


def note_break(attempt: Attempt, payload: str) -> None:
    found = parse_break(payload)
    # The printed stack merges neighbours with one name, such as two `forward`s.
    real_stack = getattr(sys.exception(), "real_stack", None) or ()
    frames = [Frame(at.filename, at.lineno, at.name) for at in real_stack] or found.stack
    calls = inlines.open_calls(attempt.inlines, frames)
    code = calls[-1].callee if calls else attempt.traced_code or attempt.start.code
    last = Origin(code, frames[-1].line) if frames else attempt.start
    stack = [*(call.caller for call in calls), last]
    if frames and not places.is_in(frames[-1], code):
        stack = inlines.traced_stack(attempt, frames) or stack
    # A wrapper is not what the user knows as the function being compiled.
    codes = [places.source_of(origin.code) for origin in stack]
    stack = stack[codes.index(attempt.start.code) :] if attempt.start.code in codes else stack
    reason = found.reason
    cause = Cause(stack, reason.break_category, reason.explanation, reason.kind)
    attempt.stop = Stop(cause, reason, found.trigger, found.obstacle, calls, time.time_ns())


def end(attempt: Attempt, metrics: dict[str, Any]) -> None:
    """torch sends its metrics while the error, if there is one, is on its way out."""
    current.attempt, attempt.has_ended = attempt.outer, True
    error = sys.exception() if metrics.get("fail_type") else None
    is_survived = error is not None and _is_survived(error)
    inlines.record_inlines(attempt)
    if stop := attempt.stop:
        attempt.event("graph_break", stop.time_ns, **stop.cause.columns(), trigger=stop.trigger)
    for symbol in attempt.symbols:
        attempt.event("symbol", function=attempt.start.function, **symbol)
    has_graph = error is None and any(stage == "captured" for stage, _, _ in attempt.prints)
    if has_graph:
        place = attempt.start.columns()
        attempt.event("subgraph", name=attempt.subgraph, **place, op_num=metrics["graph_op_count"])
    for stage, dialect, text in attempt.prints:
        record_stage(attempt, stage, dialect, text)
    status = "compiled" if has_graph or stop else "skipped"
    if error:
        status = "fallback" if is_survived else "failed"
    if error and is_survived:
        _record_fallback(attempt, error)
    attempt.end(status, metrics["duration_us"] / 1e3, None if is_survived else error)
    attempt.prints, attempt.inlines, attempt.outer, attempt.stop = [], [], None, None


def record_stage(attempt: Attempt, stage: str, dialect: str, text: str) -> None:
    text = records.with_paths(text, stored_path)
    record_print(attempt.recording, attempt.subgraph, attempt.numbered(stage), dialect, text)


def _is_survived(error: BaseException) -> bool:
    """Whether Dynamo goes on to run the frame eagerly, as `ConvertFrame` decides it."""
    arguments, errors = compile_arguments() or {}, module("_dynamo.exc")
    box = arguments.get("convert_frame_box")
    if arguments.get("one_graph") or (box and box.error_on_graph_break):
        return False
    if type(error).__name__ in NEVER_SUPPRESSED or not isinstance(error, Exception):
        return False
    is_soft = isinstance(error, errors.Unsupported | errors.UserError)
    return is_soft or bool(module("_dynamo.config").suppress_errors)


def _record_fallback(attempt: Attempt, error: BaseException) -> None:
    stop = attempt.stop
    reason = (stop and stop.obstacle) or reasons(str(error))[0]
    led_to_it = stop.reason if stop and stop.obstacle else None
    category, explanation, detail = attempt.fallback(reason, led_to_it)
    if category != "cache_full" and not isinstance(error, module("_dynamo.exc").Unsupported):
        category, explanation = "exception", str(error).strip().partition("\n\n")[0]
    cause = Cause(stop.cause.stack if stop else [attempt.start], category, explanation, reason.kind)
    attempt.event("fallback", **cause.columns(), detail=detail)
