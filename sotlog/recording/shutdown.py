"""Ends a recording: notes how the process ended, and has the run sealed."""

import os
import sys
import threading
from typing import NoReturn

from sotlog.core.errors import notify_once
from sotlog.core.text import counted
from sotlog.recording.session import session


class _ExitRequest:
    """Lives in the traceback of a SystemExit, to learn whether that one ends the process."""

    code: int | None = None

    def __init__(self, status: object) -> None:
        self._code = int(status or 0) if status is None or isinstance(status, int) else 1

    def __del__(self) -> None:
        # No Python code is running when the interpreter itself disposes of the exception.
        uncaught = sys._getframe().f_back is None
        if uncaught and threading.current_thread() is threading.main_thread():
            _ExitRequest.code = self._code


def watch_exit_status() -> None:
    """Python gives exit handlers no way to see the status, so take it from `sys.exit`."""
    real_exit = sys.exit

    def exit(status: object = None, /) -> NoReturn:
        request = _ExitRequest(status)  # noqa: F841
        real_exit(status)  # type: ignore[arg-type]

    exit.__doc__ = real_exit.__doc__
    exit.__module__, exit.__qualname__ = "sys", "exit"
    sys.exit = exit


def _uncaught_error() -> BaseException | None:
    # Prompts and test runners set these too, for errors that they survive.
    trace = getattr(sys, "last_traceback", None)
    if trace is None or trace.tb_frame.f_back or hasattr(sys, "ps1"):
        return None
    return getattr(sys, "last_value", None)


def end_recording(*, exiting: bool) -> None:
    run = session.run
    if run is None:
        return
    # A launcher that recorded nothing still ends the run of its children.
    ends_run = run.is_top and os.path.isdir(run.folder)
    if not ends_run and "sotlog.recording.recorder" not in sys.modules:
        return
    from sotlog.journal.format import Site
    from sotlog.recording.messages import exception_text
    from sotlog.recording.recorder import recorder
    from sotlog.recording.sealer import start_sealer
    from sotlog.recording.values import plain

    recording = recorder.active() if ends_run else recorder.current
    if recording is None:
        return
    recording.output.retry_now()
    error = _uncaught_error() if exiting else None
    code = _ExitRequest.code if exiting else None
    status = "failed" if error or code else "finished"
    if error:
        site = Site("python", None, "critical", None, None, None, None)
        recording.log(site, plain(error), {"exception": exception_text(error)})
        status, code = ("killed", None) if isinstance(error, KeyboardInterrupt) else (status, 1)
    lost = recording.output.lost
    recorder.event("process_end", status=status, exit_code=code)
    if recording.output.lost > lost:
        notify_once(f"{counted(recording.output.lost, 'event')} could not be stored.")
    recording.output.close()
    if not exiting:
        recorder.current = None
    if run.is_top:
        start_sealer(run.folder, wait=True)
