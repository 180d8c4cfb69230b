"""Ends a recording: notes how the process ended, and has the run sealed."""

import _sitebuiltins
import collections
import importlib
import itertools
import opcode
import os
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from sotlog.core.errors import notify_once, say
from sotlog.core.interruptions import pass_on
from sotlog.core.text import counted
from sotlog.recording.identity import Run
from sotlog.recording.session import session

if TYPE_CHECKING:
    from sotlog.recording.recorder import Recorder, Recording


class Ending(NamedTuple):
    status: str = "finished"
    exit_code: int | None = None
    signal: str | None = None


class _ExitRequest(NamedTuple):
    code: int
    # The frame of the script itself, which shows afterwards whether the request was caught.
    outermost: FrameType


_exit_requests: collections.deque[_ExitRequest] = collections.deque(maxlen=1)
# The pids that have their finalizer.
_workers: set[int] = set()


def _note_exit_request(status: object) -> None:
    if threading.current_thread() is threading.main_thread():
        frame = sys._getframe()
        while frame.f_back:
            frame = frame.f_back
        code = int(status or 0) if status is None or isinstance(status, int) else 1
        _exit_requests.append(_ExitRequest(code, frame))


def watch_exit_status() -> None:
    """Exit handlers cannot see the status, so take it from `sys.exit` and `exit`."""
    real_exit, real_quit = sys.exit, _sitebuiltins.Quitter.__call__

    def exit(status: Any = None, /) -> NoReturn:
        _note_exit_request(status)
        real_exit(status)

    def quit(quitter: Any, code: Any = None) -> NoReturn:
        _note_exit_request(code)
        real_quit(quitter, code)

    exit.__doc__ = real_exit.__doc__
    exit.__module__, exit.__qualname__ = "sys", "exit"
    sys.exit = exit
    _sitebuiltins.Quitter.__call__ = quit  # type: ignore[assignment, method-assign]


def _exit_code() -> int | None:
    for code, frame in _exit_requests:
        if not opcode.opname[frame.f_code.co_code[frame.f_lasti]].startswith("RETURN"):
            return code
    return None


def _stack() -> dict[str, FrameType]:
    frames = {}
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals.get("__package__") == "multiprocessing":
            frames[frame.f_code.co_name] = frame
        frame = frame.f_back
    return frames


def end_with_worker(*_: object) -> None:
    """A forked `multiprocessing` worker runs no exit handlers, but it does run finalizers."""
    workers = sys.modules.get("multiprocessing")
    is_forked = workers and workers.parent_process() and "spawn_main" not in _stack()
    if is_forked and os.getpid() not in _workers:
        _workers.add(os.getpid())
        finalize = importlib.import_module("multiprocessing.util").Finalize
        finalize(None, never_raise, [_end_worker], exitpriority=-100)


def _end_worker() -> None:
    error = sys.exception()
    is_clean = error is None or (isinstance(error, SystemExit) and not error.code)
    # From 3.13 the error has been handled by now, and only the worker's status is left.
    frames = _stack()
    if "_bootstrap" not in frames and (starter := frames.get("_launch") or frames.get("main")):
        is_clean = not starter.f_locals.get("code")
    if run := session.run:
        _end_process(run, Ending() if is_clean else Ending("failed"), is_worker=True)


def _uncaught_error() -> BaseException | None:
    # Prompts and test runners set these too, for errors that they survive.
    trace = getattr(sys, "last_traceback", None)
    if trace is None or trace.tb_frame.f_back or hasattr(sys, "ps1"):
        return None
    return getattr(sys, "last_value", None)


def _own_ending(error: BaseException | None) -> Ending:
    if isinstance(error, KeyboardInterrupt):
        return Ending("killed", signal="SIGINT")
    code = 1 if error else _exit_code()
    return Ending("failed" if code else "finished", code)


def end_recording(ending: Ending | None = None) -> None:
    """Without an `ending`, the process is exiting. A later event then still joins the run."""
    if run := session.run:
        _end_process(run, ending, is_worker=False)


def loaded_recorder() -> "Recorder | None":
    """It is imported with the first event, which many processes never have."""
    return getattr(sys.modules.get("sotlog.recording.recorder"), "recorder", None)


def _end_process(run: Run, ending: Ending | None, *, is_worker: bool) -> None:
    if run.is_top or not is_worker:
        for listener in session.on_end:
            listener()
    # A launcher that recorded nothing still ends the run of its children.
    ends_run = run.is_top and os.path.isdir(run.folder)
    if not ends_run and not loaded_recorder():
        return
    from sotlog.recording.helpers import start_sealer
    from sotlog.recording.losses import losses_of
    from sotlog.recording.recorder import recorder

    losses = losses_of(run.folder)
    lost, unseen = losses.take_workers()
    recording = recorder.active() if ends_run or lost else recorder.current
    if recording is None:
        return
    # What the workers could not count in the store becomes a gap in this process's numbers.
    collections.deque(itertools.islice(recording.counter, unseen), maxlen=0)
    _record_end(recording, ending)
    if losses.owner == os.getpid() or not is_worker:
        lost += losses.take_own()
        if lost and not recording.output.has_ending:
            say(f"sotlog: {counted(lost, 'event')} could not be stored.")
    # A worker goes on recording, since its other threads are joined only afterwards.
    if ending and not is_worker:
        session.switch(session.settings, None)
        recorder.current = None
    recording.output.close()
    if run.is_top:
        start_sealer(run.folder, wait=True)


def _record_end(recording: "Recording", ending: Ending | None) -> None:
    if error := None if ending else _uncaught_error():
        from sotlog.journal.format import Site
        from sotlog.recording.messages import exception_text
        from sotlog.recording.values import plain

        recording.output.check()
        site = Site("python", None, "critical", None, None, None, None)
        fields = {"exception": exception_text(error)}
        recording.log(recording.site_number(site), plain(error), fields)
    end = (ending or _own_ending(error))._asdict()
    recording.output.check()
    recording.event("process_end", {key: item for key, item in end.items() if item is not None})


def never_raise(action: Callable[[], None]) -> None:
    try:
        action()
    except Exception as error:
        pass_on(error)
        notify_once(f"cannot record: {type(error).__name__}: {error}. The program goes on.")
