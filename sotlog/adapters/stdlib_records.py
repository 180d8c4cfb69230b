"""Turns a `logging.LogRecord` into an event."""

import logging
import os
import threading
from types import FrameType

from sotlog.core.untraced import WeakMarks
from sotlog.journal.format import Site
from sotlog.recording.messages import expand_exception, percent_formatted
from sotlog.recording.origins import origin_of
from sotlog.recording.paths import stored_path
from sotlog.recording.recorder import recorder

_BUILT_IN_ATTRIBUTES = {*vars(logging.LogRecord("", 0, "", 0, "", (), None)), "message", "asctime"}
_LOGGING_GLOBALS = vars(logging)
_stored = WeakMarks()


def _site(caller: FrameType, record: logging.LogRecord) -> Site:
    file, line, function = stored_path(record.pathname), record.lineno, record.funcName
    # The record has no qualified name, and the wrong place in code that a compiler generated.
    if caller.f_code.co_name == function and caller.f_code.co_filename == record.pathname:
        origin = origin_of(caller)
        file, line, function = origin.file, origin.line or line, origin.function
    return Site("logging", record.name, str(record.levelname).lower(), None, file, line, function)


def _is_relayed(record: logging.LogRecord) -> bool:
    """A queue listener or forwarding handler passes on what was recorded where it began."""
    elsewhere = record.process not in (None, os.getpid())
    return elsewhere or record.thread not in (None, threading.get_ident()) or record in _stored


def store(record: logging.LogRecord, caller: FrameType) -> None:
    try:
        while caller.f_globals is _LOGGING_GLOBALS and caller.f_back:
            caller = caller.f_back
        # What structlog passes on has been recorded with its fields.
        if _is_relayed(record) or caller.f_code.co_name == "_proxy_to_logger":
            return
        if record.name == "torch.__trace":  # Its records are data, which the adapter reads.
            return
        _stored.add(record)
        attributes, fields = vars(record), {}
        if not _BUILT_IN_ATTRIBUTES.issuperset(attributes):
            fields = {key: attributes[key] for key in attributes if key not in _BUILT_IN_ATTRIBUTES}
        if record.exc_info:
            expand_exception(fields, record.exc_info)
        if record.stack_info:
            fields["stack"] = record.stack_info
        if recording := recorder.active():
            key = record.name, record.levelname, record.pathname, record.lineno, record.funcName
            site = recording.site_number_at(caller, key, _site, record)
            recording.log(site, percent_formatted(record.msg, record.args), fields)
    except Exception as error:
        recorder.report_failure("recording a logging call", error)
