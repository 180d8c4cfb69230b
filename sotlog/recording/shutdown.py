"""Ends a recording: notes how the process ended, and has the run sealed."""

import _sitebuiltins
import collections
import importlib
import opcode
import os
import sys
import threading
from types import FrameType
from typing import Any, NamedTuple, NoReturn

from sotlog.core.errors import notify_once
from sotlog.core.text import counted
from sotlog.recording.session import session


class Ending(NamedTuple):
    status: str = "finished"
    exit_code: int | None = None
    signal: str | None = None


class _ExitRequest(NamedTuple):
    code: int
    # The frame of the script itself, which shows afterwards whether the request was caught.
    outermost: FrameType


_exit_requests: collections.deque[_ExitRequest] = collections.deque(maxlen=1)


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


def end_with_worker() -> None:
    """A forked `multiprocessing` worker runs no exit handlers, but it does run finalizers."""
    workers = sys.modules.get("multiprocessing")
    if workers and workers.parent_process():
        finalize = importlib.import_module("multiprocessing.util").Finalize
        finalize(None, lambda: end_recording(_worker_ending()), exitpriority=-100)


def _worker_ending() -> Ending:
    import traceback

    error = sys.exception()
    is_clean = error is None or (isinstance(error, SystemExit) and not error.code)
    # From 3.13 the error has been handled by now, and only the worker's status is left.
    frames = {frame.f_code.co_name: frame for frame, _ in traceback.walk_stack(sys._getframe())}
    if "_launch" in frames and "_bootstrap" not in frames:
        is_clean = not frames["_launch"].f_locals.get("code")
    return Ending() if is_clean else Ending("failed")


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
    run = session.run
    if run is None:
        return
    for listener in session.on_end:
        listener()
    # A launcher that recorded nothing still ends the run of its children.
    ends_run = run.is_top and os.path.isdir(run.folder)
    if not ends_run and "sotlog.recording.recorder" not in sys.modules:
        return
    from sotlog.journal.format import Site
    from sotlog.recording.helpers import start_sealer
    from sotlog.recording.messages import exception_text
    from sotlog.recording.recorder import recorder
    from sotlog.recording.values import plain

    recording = recorder.active() if ends_run else recorder.current
    if recording is None:
        return
    recording.output.retry_now()
    if error := None if ending else _uncaught_error():
        site = Site("python", None, "critical", None, None, None, None)
        recording.log(site, plain(error), {"exception": exception_text(error)})
    lost = recording.output.lost
    recorder.event("process_end", **(ending or _own_ending(error))._asdict())
    if recording.output.lost > lost:
        notify_once(f"{counted(recording.output.lost, 'event')} could not be stored.")
    recording.output.close()
    if ending:
        recorder.current = None
        session.switch(session.settings, None)
    if run.is_top:
        start_sealer(run.folder, wait=True)
