"""Bytecode capture. It compiles in C++, so its log is the only witness."""

import os
import sys
import threading
import time
import traceback
from typing import Any

from sotlog.adapters.compiler import secrets
from sotlog.adapters.compiler.calls import enter_call, leave_call
from sotlog.adapters.hooks import contained, surround
from sotlog.adapters.mindspore import blind_spots, codes, logs, states
from sotlog.adapters.mindspore.captures import Capturing
from sotlog.adapters.mindspore.internals import code_of, is_jitted_by_ast, module
from sotlog.adapters.mindspore.settings import record_settings
from sotlog.core.untraced import Untraced
from sotlog.logtext.mindspore.breaks import parse_break
from sotlog.logtext.mindspore.captures import Capture, Reader
from sotlog.logtext.mindspore.records import Record
from sotlog.recording.origins import Origin
from sotlog.recording.recorder import recorder
from sotlog.recording.session import session


class _Calls(threading.local):
    def __init__(self) -> None:
        self.open: list[tuple[Any, ...]] = []


_calls = _Calls()
_reader = Reader()
_compile: Capturing | None = None
# By the id of the jitted code: that code, and the name of its spans.
_span_names: dict[int, tuple[Any, str]] = {}


def install() -> None:
    context = module("graph._utils.pijit_context").PIJitCaptureContext
    # Also once recording has stopped, because the reports cannot be switched off again.
    surround(context, "__enter__", _before_call, _nothing, always=True)
    surround(context, "__exit__", lambda _, __, error, ___: [error], _after_call, always=True)
    # The tracer asks this about each callable that it meets.
    surround(module("graph._parse"), "can_constant_fold", _before_traced_call, _nothing)
    logs.listeners.append(_read)
    session.on_end.append(_finish)
    os.register_at_fork(after_in_child=_leave_parent)


def _nothing(*_: Any) -> None:
    pass


def _before_call(context: Any) -> None:
    log, recording = logs.opened(), recorder.current or recorder.active()
    code = context.fn.__code__
    is_first = recording is not None and recording.is_first(id(code))
    if recording and is_first:
        with Untraced():
            source = code_of(context.fn) or code
            _span_names[id(code)] = code, Origin(source, None).function
            codes.learn(code)
            record_settings(recording, context.config)
            if log:
                log.ask_for_bytecode_reports()
    if log:
        log.mute()
    _calls.open.append((log, recording, code, is_first, recording and enter_call()))


def _after_call(raised: list[BaseException | None], *_: Any) -> None:
    if not _calls.open:  # Recording began inside the call.
        return
    log, recording, code, is_first, call = _calls.open.pop()
    try:
        if logs.current and log is logs.current:
            logs.current.unmute()
        if _reader.capture and not _calls.open:
            with Untraced():
                _end_with(raised[0])
    finally:
        if recording:
            leave_call(recording, call, {"name": _span_names[id(code)][1]}, raised[0])
    if is_first and log and not raised[0]:
        with Untraced():
            blind_spots.check_bytecode(code)


def _before_traced_call(target: Any) -> None:
    if code := code_of(target):
        codes.learn(code)
        secrets.learn_callable(target)
    # So that a crash leaves the start of this compile, and all of those before it.
    if logs.current and _compile is None:
        logs.current.read()
    if logs.current and code and is_jitted_by_ast(target):
        logs.current.read()
        _reader.add_parsed_call(codes.name_of(code))


def traced_line() -> Origin | None:
    """The line that is being traced."""
    if logs.current is None:
        return None
    logs.current.read()
    return _compile.origin_of(_reader.frame) if _compile and _reader.frame else None


def _learn_secrets_of_open_calls() -> None:
    """From the stack once there is something to read, so that a plain call pays nothing."""
    wrappers = vars(module("graph._utils.pijit_context"))
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_globals is wrappers and frame.f_code.co_name == "_fn":
            function, args, keywords = (frame.f_locals[name] for name in ("self", "args", "kwds"))
            secrets.learn_callable(function.fn)
            secrets.learn_arguments(function.fn.__code__, args, keywords)


def _read(records: list[Record]) -> None:
    with contained("looking for secrets"):
        _learn_secrets_of_open_calls()
    for record in records:
        if finished := _reader.feed(record):
            _end(finished, None)
        elif _reader.capture and _compile is None:
            _begin(_reader.capture)


def _begin(capture: Capture) -> None:
    global _compile
    if recording := recorder.active():
        _compile = Capturing.of(recording, capture)


def _end(capture: Capture, error: BaseException | None) -> None:
    global _compile
    compile, _compile = _compile, None
    if compile:
        with contained("recording a bytecode compile"):
            compile.finish(capture, error)


def _end_with(error: BaseException | None) -> None:
    if error and (stop := parse_break(str(error))):  # It was raised for `fullgraph=True`.
        _reader.stop_at(stop)
    if capture := _reader.end(time.time_ns()):
        _end(capture, error)


def _finish() -> None:
    with contained("recording the state of compiled functions"):
        states.record_final_counts()


def _leave_parent() -> None:
    global _reader, _compile
    _reader, _compile = Reader(), None
    states.leave_parent()
