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
from sotlog.core.untraced import Untraced
from sotlog.recording.session import session


@functools.cache
def _storing_function() -> Callable[[logging.LogRecord, FrameType], None]:
    # Nearly every program imports `logging`, and few log. Only those load the recorder.
    from sotlog.adapters.stdlib_records import store

    return store


def install() -> None:
    original = logging.Logger.filter

    def filter(logger: logging.Logger, record: logging.LogRecord) -> Any:
        verdict = original(logger, record)
        if verdict and session.run:
            with Untraced():
                # From Python 3.12, a filter may give back another record.
                passed = verdict if isinstance(verdict, logging.LogRecord) else record
                try:
                    _storing_function()(passed, sys._getframe(1))
                except Exception as error:  # An import can fail, as during shutdown.
                    notify_once(f"cannot record a logging call: {error}")
        return verdict

    logging.Logger.filter = filter  # type: ignore[assignment, method-assign]
