"""Records what a program logs through structlog, however it is configured.

Each bound logger's processor chain is read through a tap. The tap sees the event as the
renderer does, after the program's own processors have added to it, redacted or dropped it.
It is not on the stack while they run, so those that look for the caller still find it.
"""

import logging
import sys
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

import structlog
from structlog.typing import Processor

from sotlog.core.untraced import Untraced
from sotlog.recording.messages import expand_exception, level_name, site_of
from sotlog.recording.recorder import recorder
from sotlog.recording.session import session


class _TappedChain:
    def __init__(self, processors: Iterable[Processor]) -> None:
        self.processors = processors

    def __iter__(self) -> Iterator[Processor]:
        seen: list[Any] = []

        def tap(logger: Any, method: str, event: Any) -> Any:
            if isinstance(event, dict):
                seen[:] = logger, method, dict(event)  # Renderers take the dict apart.
            return event

        for processor in self.processors:
            yield tap
            yield processor
        if not seen:
            yield tap
        # Not reached if a processor drops the event.
        if seen:
            with Untraced():
                _record(*seen)


class _ChainAttribute:
    """Not a property, because a JIT would trace into one."""

    def __get__(self, logger: Any, owner: type | None = None) -> Any:
        if logger is None or "_processors" not in vars(logger):
            raise AttributeError("_processors")
        processors = vars(logger)["_processors"]
        # A JIT may run that method under a name of its own making.
        is_logging = "_process_event" in sys._getframe(1).f_code.co_name
        return _TappedChain(processors) if is_logging and session.run else processors

    def __set__(self, logger: Any, processors: Iterable[Processor]) -> None:
        vars(logger)["_processors"] = processors


def install() -> None:
    structlog.BoundLoggerBase._processors = _ChainAttribute()  # type: ignore[assignment]


def _has_a_column(key: str, value: object, level: str) -> bool:
    """Whether a processor added it. A field of the program's own may have the same name."""
    if key == "timestamp":
        return isinstance(value, str) or (isinstance(value, float) and value > 1e9)
    if key == "level":
        return isinstance(value, str) and value.lower() == level
    return isinstance(value, str)


def _take_message(fields: dict[str, Any]) -> object:
    # EventRenamer moves the message, by convention to one of the last two.
    for key in ("event", "message", "msg"):
        if key in fields:
            return fields.pop(key)
    return None


def _without_locals(part: Any) -> Any:
    """`dict_tracebacks` can list each frame's variables, whose names need not look secret."""
    if type(part) is list:
        return list(map(_without_locals, part))
    if type(part) is not dict:
        return part
    nested = {key: _without_locals(part[key]) for key in ("frames", "exceptions") if key in part}
    return {key: value for key, value in (part | nested).items() if key != "locals"}


def _caller() -> FrameType:
    # An async method runs the chain on another thread, and leaves its caller here.
    frame: FrameType = structlog.contextvars._ASYNC_CALLING_STACK.get(sys._getframe(3))
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("structlog."):
        frame = frame.f_back
    return frame


def _record(logger: Any, method: str, fields: dict[str, Any]) -> None:
    try:
        level = level_name(method)
        name = fields.get("logger")
        if isinstance(logger, logging.Logger):
            name = logger.name
            if not logger.isEnabledFor(logging.getLevelNamesMapping().get(level.upper(), 50)):
                return
        for key in ("timestamp", "level", "logger"):
            if key in fields and _has_a_column(key, fields[key], level):
                del fields[key]
        message = _take_message(fields)
        if "exc_info" in fields:
            expand_exception(fields, fields.pop("exc_info"))
        if type(fields.get("exception")) is list:
            fields["exception"] = _without_locals(fields["exception"])
        name = name if isinstance(name, str) else None
        if recording := recorder.active():
            shared = "structlog", name, level
            site = recording.site_number_at(_caller(), shared, site_of, *shared)
            recording.log(site, message, fields)
    except Exception as error:
        recorder.report_failure("recording a structlog call", error)
