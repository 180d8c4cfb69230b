"""Records what a program logs through `logging`.

The hook is `Logger.filter`. Unlike a handler it does not switch off `basicConfig` or the
last-resort output, it survives `dictConfig`, and it sees loggers that do not propagate. It has
also returned by the time handlers run, so those that inspect the stack see no extra frame.
"""

import logging
import os
import sys
import threading
import weakref
from types import FrameType
from typing import Any

from sotlog.core.untraced import Untraced
from sotlog.journal.format import Site
from sotlog.recording.origins import origin_of
from sotlog.recording.paths import stored_path
from sotlog.recording.session import session

_BUILT_IN_ATTRIBUTES = {*vars(logging.LogRecord("", 0, "", 0, "", (), None)), "message", "asctime"}
_recorded: weakref.WeakSet[logging.LogRecord] = weakref.WeakSet()


def install() -> None:
    original = logging.Logger.filter

    def filter(logger: logging.Logger, record: logging.LogRecord) -> Any:
        verdict = original(logger, record)
        if verdict and session.run:
            with Untraced():
                _record(verdict if isinstance(verdict, logging.LogRecord) else record)
        return verdict

    logging.Logger.filter = filter  # type: ignore[assignment, method-assign]


def _caller() -> FrameType:
    frame = sys._getframe(3)
    while frame.f_back and frame.f_globals.get("__name__") == "logging":
        frame = frame.f_back
    return frame


def _site(record: logging.LogRecord, caller: FrameType) -> Site:
    file, line, function = stored_path(record.pathname), record.lineno, record.funcName
    # The record has no qualified name, and the wrong line in code that a compiler generated.
    if (caller.f_code.co_filename, caller.f_code.co_name) == (record.pathname, function):
        origin = origin_of(caller)
        file, line, function = origin.file, origin.line or line, origin.function
    return Site("logging", record.name, record.levelname.lower(), None, file, line, function)


def _is_relayed(record: logging.LogRecord) -> bool:
    """A queue listener or forwarding handler passes on what was recorded where it began."""
    elsewhere = record.process not in (None, os.getpid())
    return elsewhere or record.thread not in (None, threading.get_ident()) or record in _recorded


def _record(record: logging.LogRecord) -> None:
    # Nearly every program imports `logging`, and few log. Only those pay for the recorder.
    from sotlog.recording.messages import expand_exception, percent_formatted
    from sotlog.recording.recorder import recorder

    try:
        caller = _caller()
        # What structlog passes on has been recorded with its fields.
        if _is_relayed(record) or caller.f_code.co_name == "_proxy_to_logger":
            return
        _recorded.add(record)
        attributes = vars(record)
        fields = {key: attributes[key] for key in attributes if key not in _BUILT_IN_ATTRIBUTES}
        expand_exception(fields, record.exc_info)
        if record.stack_info:
            fields["stack"] = record.stack_info
        recorder.log(_site(record, caller), percent_formatted(record.msg, record.args), fields)
    except Exception as error:
        recorder.report_failure("recording a logging call", error)
