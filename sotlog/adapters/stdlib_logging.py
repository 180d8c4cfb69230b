"""Hooks `logging`, so that a program's own records are stored too.

The hook is `Logger.filter`. Unlike a handler it does not switch off `basicConfig` or the
last-resort output, it survives `dictConfig`, and it sees loggers that do not propagate. It has
also returned by the time handlers run, so those that inspect the stack see no extra frame.
"""

import functools
import logging
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from sotlog.core.errors import notify_once
from sotlog.core.interruptions import pass_on
from sotlog.core.untraced import Untraced, WeakMarks
from sotlog.recording.session import session


@functools.cache
def _storing_function() -> Callable[[logging.LogRecord, FrameType], None]:
    # Nearly every program imports `logging`, and few log. Only those load the recorder.
    from sotlog.adapters.stdlib_records import store

    return store


def _store(verdict: Any, record: logging.LogRecord) -> None:
    with Untraced():
        # From Python 3.12, a filter may give back another record.
        passed = verdict if isinstance(verdict, logging.LogRecord) else record
        try:
            _storing_function()(passed, sys._getframe(2))
        except Exception as error:  # An import can fail, as during shutdown.
            pass_on(error)
            notify_once(f"cannot record a logging call: {error}")


def _has_filtering_handler(logger: logging.Logger | None) -> bool:
    while logger:
        for handler in logger.handlers:
            if handler.filters:
                return True
        logger = logger.parent if logger.propagate else None
    return False


def install() -> None:
    original = logging.Filterer.filter
    # Those that a handler's filter may still drop or redact.
    undecided = WeakMarks()

    def filter_in_logger(logger: logging.Logger, record: logging.LogRecord) -> Any:
        verdict = original(logger, record)
        if verdict and session.run:
            if _has_filtering_handler(logger):
                undecided.add(verdict if isinstance(verdict, logging.LogRecord) else record)
            else:
                _store(verdict, record)
        return verdict

    def filter_in_handler(handler: logging.Handler, record: logging.LogRecord) -> Any:
        verdict = original(handler, record)
        if verdict and record in undecided:
            undecided.discard(record)
            _store(verdict, record)
        return verdict

    logging.Logger.filter = filter_in_logger  # type: ignore[assignment, method-assign]
    logging.Handler.filter = filter_in_handler  # type: ignore[assignment, method-assign]
