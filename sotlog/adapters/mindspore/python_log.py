"""MindSpore's Python log, whose warnings may quote a whole batch."""

import logging
import sys
from typing import Any

from sotlog.adapters import stdlib_records
from sotlog.adapters.hooks import surround
from sotlog.core.untraced import Untraced
from sotlog.logtext.mindspore.values import without_values

_LOGGER = "ME.mindspore."


def install() -> None:
    surround(logging.Logger, "makeRecord", _before_record, _after_record)


def _before_record(logger: logging.Logger, /, *_: Any, **__: Any) -> bool | None:
    return str(logger.name).startswith(_LOGGER) or None


def _after_record(_: Any, record: logging.LogRecord | None, error: BaseException | None) -> None:
    """A record is stored once, so this comes before the hook that would store it as it is."""
    if record is None:
        return
    with Untraced():
        printed = record.msg, record.args
        try:
            message = record.getMessage()
        except (TypeError, ValueError):  # `logging` reports that itself.
            return
        if (harmless := without_values(message)) != message:
            record.msg, record.args = harmless, ()
            try:
                stdlib_records.store(record, sys._getframe(2))
            finally:
                record.msg, record.args = printed
