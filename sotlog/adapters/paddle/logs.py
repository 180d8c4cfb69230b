"""SOT's `log`, `log_do` and `log_format` calls as events. Paddle prints what it always did."""

import contextlib
import io
import os
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from sotlog.adapters.compiler import secrets
from sotlog.adapters.hooks import contained
from sotlog.adapters.paddle.internals import FRAMEWORK, module, rebind
from sotlog.recording.messages import brace_formatted, site_of
from sotlog.recording.objects import described
from sotlog.recording.recorder import recorder
from sotlog.recording.session import session

_redirecting = threading.RLock()


def _leave_parent() -> None:
    """The thread that held the lock does not exist in the child."""
    global _redirecting
    _redirecting = threading.RLock()


class _Capture:
    """Stands in for stdout, and collects only what this thread writes."""

    def __init__(self, real: Any, echo: bool) -> None:
        self.real, self.text = real, io.StringIO()
        self._echo, self._thread = echo, threading.get_ident()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def write(self, text: str) -> int:
        is_ours = threading.get_ident() == self._thread and not self.text.closed
        if is_ours:
            self.text.write(text)
        if (self._echo or not is_ours) and self.real is not None:
            self.real.write(text)
        return len(text)


@contextlib.contextmanager
def _recording_stdout(caller: FrameType, level: int, echo: bool) -> Iterator[None]:
    with _redirecting:
        capture = sys.stdout = _Capture(sys.stdout, echo)
        try:
            yield
        finally:
            if sys.stdout is capture:
                sys.stdout = capture.real
            _record(caller, level, capture.text.getvalue)
            capture.text.close()


def _record(caller: FrameType, level: int | None, text: Callable[[], str]) -> None:
    with contained("recording a Paddle log call"):
        if message := text().rstrip():
            site = site_of(caller, FRAMEWORK, "sot", "debug")
            recorder.log(site._replace(verbosity=level), message, {})


def _only_prints(callback: Callable[[], object]) -> bool:
    """Some `log_do` callbacks edit or build the program. Those must not run for sotlog's sake."""
    names = set(getattr(getattr(callback, "__code__", None), "co_names", ()))
    return bool(names & {"print", "dis", "print_locals"}) and "train_program" not in names


def _learn_secrets_of_next_frame(caller: FrameType) -> None:
    """SOT prints a frame's variables and constants before it begins to translate it."""
    if caller.f_code.co_name == "eval_frame_callback":
        with contained("looking for secrets"):
            secrets.learn_frame(caller.f_locals["frame"])


def install() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_leave_parent)
    utils = module("jit.sot.utils.utils")
    printed_level = utils.ENV_SOT_LOG_LEVEL.get
    print_log, print_format = utils.log, utils.log_format

    def log(level: int, *args: object) -> None:
        printed = level <= printed_level()
        if printed:
            print_log(level, *args)
        if (printed and session.run) or (level <= session.ceiling and session.enabled(level)):
            _record(sys._getframe(1), level, lambda: " ".join(described(a, str) for a in args))

    def log_format(level: int, template: str, *args: object) -> None:
        printed = level <= printed_level()
        if printed:
            print_format(level, template, *args)
        if (printed and session.run) or (level <= session.ceiling and session.enabled(level)):
            _record(sys._getframe(1), level, lambda: brace_formatted(template, args))

    def log_do(level: int, callback: Callable[[], object]) -> None:
        if session.run and (level <= printed_level() or level <= session.ceiling):
            _learn_secrets_of_next_frame(sys._getframe(1))
        if level <= printed_level():
            with _recording_stdout(sys._getframe(1), level, echo=True):
                callback()
        elif level <= session.ceiling and session.enabled(level) and _only_prints(callback):
            with (
                contained("a Paddle log callback"),
                _recording_stdout(sys._getframe(1), level, echo=False),
            ):
                callback()

    def log_enabled(level: int) -> bool:
        return level <= printed_level() or session.enabled(level)

    for replacement in (log, log_format, log_do, log_enabled):
        if original := getattr(utils, replacement.__name__, None):
            rebind(original, replacement)
