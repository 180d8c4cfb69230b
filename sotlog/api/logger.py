"""`sotlog.get_logger`: a structlog logger that writes straight to the journal."""

import logging
import traceback
from collections.abc import Callable, Coroutine
from sys import _getframe
from time import time_ns
from typing import Any

import structlog
from orjson import dumps
from structlog.contextvars import _CONTEXT_VARS, STRUCTLOG_KEY_PREFIX_LEN

from sotlog.core.errors import say
from sotlog.core.interruptions import pass_on
from sotlog.core.text import printable
from sotlog.core.untraced import Untraced
from sotlog.recording.arrays import array_stand_in
from sotlog.recording.deferred import Caller, constant_while_tracing, delivered_by, factories
from sotlog.recording.limits import EXCERPT, SCALARS, fits
from sotlog.recording.masking import DIGITS, masker
from sotlog.recording.messages import (
    brace_formatted,
    expand_exception,
    percent_formatted,
    site_at,
    site_of,
)
from sotlog.recording.objects import described
from sotlog.recording.origins import origin_of
from sotlog.recording.recorder import ENCODING, recorder
from sotlog.recording.session import position, session, this_thread
from sotlog.recording.values import message_text, plain

_LEVELS = ("debug", "info", "warning", "error", "critical")
_SHOWN_LEVELS = _LEVELS[2:]
_LONG = EXCERPT.characters
_harmless_outlines = masker.harmless_outlines
_get_position = position.get

Method = Callable[..., None]


def _caller() -> Caller:
    frame = _getframe(1).f_back
    with Untraced():  # Even a named tuple's constructor would be traced.
        return Caller(frame and origin_of(frame))


def _with_context(logger: "Logger", fields: dict[str, Any]) -> dict[str, Any]:
    merged = {}
    for name, variable in list(_CONTEXT_VARS.items()):
        if (value := variable.get()) is not Ellipsis:
            merged[name[STRUCTLOG_KEY_PREFIX_LEN:]] = value
    return {**merged, **logger._context, **fields}


def _complete(event: object, fields: dict[str, Any]) -> object:
    """Act on the keywords that structlog gives a meaning, and return the message."""
    if event is None:
        event = fields.pop("event", None)
    expand_exception(fields, fields.pop("exc_info", None))
    if fields.pop("stack_info", None):
        frames = [frame for frame in traceback.extract_stack() if frame.filename != __file__]
        fields["stack"] = "".join(traceback.format_list(frames)).rstrip()
    return message_text(event)


def _deliver(
    caller: Caller,
    logger: "Logger",
    level: str,
    event: object,
    args: tuple[object, ...],
    fields: dict[str, Any],
    verbosity: int | None = None,
) -> None:
    """The general path of a log call."""
    if not session.run and level not in _SHOWN_LEVELS:
        return
    try:
        with Untraced():
            if verbosity is not None:
                event = brace_formatted(_called(event), tuple(map(_called, args)))
                fields = {key: _called(value) for key, value in fields.items()}
            elif args:
                event = percent_formatted(event, args)
            fields = _with_context(logger, fields)
            event = _complete(event, fields)
            site = site_at(caller.origin, "sotlog", logger._logger, level)
            recorder.log(site._replace(verbosity=verbosity, traced=caller.traced), event, fields)
            if level in _SHOWN_LEVELS:
                say(_console_text(level, logger._logger, event, fields))
    except Exception as error:
        recorder.report_failure("a log call", error)


def _called(value: object) -> object:
    # A class or a layer is callable too, but calling it is never what was meant.
    if not callable(value) or isinstance(value, type) or hasattr(value, "forward"):
        return value
    try:
        return value()
    except Exception as error:
        pass_on(error)
        return f"<{described(value)} raised {type(error).__name__}>"


def _console_text(level: str, name: str | None, event: object, fields: dict[str, Any]) -> str:
    shown = plain(fields)
    blocks = [str(shown.pop(key)) for key in ("stack", "exception") if key in shown]
    pairs = [f"{key}={dumps(value).decode()}" for key, value in shown.items()]
    head = f"[{level}] {name}:" if name else f"[{level}]"
    return printable("\n".join([" ".join([head, str(plain(event)), *pairs]), *blocks]))


def _deliverer(level: str, **defaults: object) -> Method:
    def deliver(
        caller: Caller, logger: "Logger", event: object = None, /, *args: object, **fields: Any
    ) -> None:
        _deliver(caller, logger, level, event, args, {**defaults, **fields})

    return deliver


def _general_method(deliver: Method) -> Method:
    @delivered_by(deliver)
    def method(self: "Logger", /, *args: object, **fields: Any) -> None:
        deliver(_caller(), self, *args, **fields)

    return method


def _async_method(deliver: Method) -> Callable[..., Coroutine[None, None, None]]:
    async def method(self: "Logger", /, *args: object, **fields: Any) -> None:
        deliver(_caller(), self, *args, **fields)

    return method


def _quick_method(level: str) -> Method:
    """The tuned path, for a line with the outline of one that the recorder has already passed.

    For numbers and strings it calls no Python function. The record's layout is that of
    `sotlog.journal.format`.
    """
    slot = _LEVELS.index(level)

    @delivered_by(_deliverer(level))
    def method(self: "Logger", event: object = None, /, *args: object, **fields: Any) -> None:
        recording = recorder.current
        if recording is None:
            if session.run:
                _deliver(_caller(), self, level, event, args, fields)
            return
        try:
            frame = _getframe(1)
        except ValueError as error:
            pass_on(error)
            _deliver(_caller(), self, level, event, args, fields)
            return
        try:
            code, key = frame.f_code, self._keys[slot]
            try:
                candidates = recording.shortcuts[key][frame.f_lasti]
            except KeyError:
                candidates = []
            for known_code, site in candidates:  # noqa: B007
                if known_code is code:
                    break
            else:
                site = recording.site_number_at(frame, key, site_of, "sotlog", self._logger, level)
            if args:
                event = percent_formatted(event, args)
            if _CONTEXT_VARS:
                fields = _with_context(self, fields)
            elif self._context:
                fields = self._context | fields
            call, depth = _get_position()
            record = (
                next(recording.counter), time_ns(), this_thread.number, session.step, call, depth,
                site, fields, event,
            )  # fmt: skip
            # orjson cannot be stopped, so the size is judged first. `store` judges the rest.
            size, others = len(event) if type(event) is str else _LONG, []
            for value in fields.values():
                kind = type(value)
                if kind is float or kind is int:
                    continue
                if kind is str:
                    size += len(value)
                elif kind not in SCALARS:
                    others.append(value)
            line = None
            try:
                if size < _LONG and (not others or fits(others)):
                    line = dumps(record, array_stand_in, ENCODING)
                    if line.translate(None, DIGITS) in _harmless_outlines:
                        append = recording.output.quick_append
                        append(line)
                        return
            except (TypeError, ValueError) as error:
                pass_on(error)
            if type(event) is not str or "exc_info" in fields or "stack_info" in fields:
                with Untraced():
                    record, line = (*record[:-1], _complete(event, fields)), None
            recording.store(record, line)
        except Exception as error:
            recorder.report_failure("a log call", error)

    return method


def _deliver_verbose(
    caller: Caller, logger: "Logger", level: int, event: object, /, *args: object, **fields: Any
) -> None:
    if session.enabled(level):
        _deliver(caller, logger, "debug", event, args, fields, verbosity=level)


def _deliver_at_level(
    caller: Caller, logger: "Logger", level: int, event: object, /, *args: object, **fields: Any
) -> None:
    name = _LEVELS[min(max(level // 10 - 1, 0), len(_LEVELS) - 1)]
    _deliver(caller, logger, name, event, args, fields)


class Logger(structlog.BoundLoggerBase):
    """A bound logger that neither reads nor changes structlog's global configuration."""

    def __init__(self, logger: str | None, processors: Any, context: dict[str, Any]) -> None:
        # What structlog calls the wrapped logger is here only a name.
        self._logger, self._processors, self._context = logger, processors, context
        self._keys = (f"debug {logger!r}", f"info {logger!r}")

    debug = _quick_method("debug")
    info = msg = _quick_method("info")
    warning = warn = _general_method(_deliverer("warning"))
    error = _general_method(_deliverer("error"))
    exception = _general_method(_deliverer("error", exc_info=True))
    critical = fatal = _general_method(_deliverer("critical"))
    log = _general_method(_deliver_at_level)

    adebug = _async_method(_deliverer("debug"))
    ainfo = _async_method(_deliverer("info"))
    awarning = _async_method(_deliverer("warning"))
    aerror = _async_method(_deliverer("error"))
    aexception = _async_method(_deliverer("error", exc_info=True))
    acritical = _async_method(_deliverer("critical"))
    alog = _async_method(_deliver_at_level)

    @delivered_by(_deliver_verbose)
    def v(
        self, level: int, event: object, arg: object = ..., /, *args: object, **fields: Any
    ) -> None:
        """Log only at this verbosity. Only then is `{}` filled in, and are callables called."""
        # With `arg` named, the usual call builds no tuple before it is turned away.
        if level <= session.ceiling:
            args = args if arg is ... else (arg, *args)
            _deliver_verbose(_caller(), self, level, event, *args, **fields)

    def bind(self, /, **new_values: Any) -> "Logger":
        return Logger(self._logger, (), {**self._context, **new_values})

    # structlog's own three would be traced, and its `new` empties the logger that it is called on.
    def new(self, /, **new_values: Any) -> "Logger":
        return Logger(self._logger, (), new_values)

    def unbind(self, *keys: str) -> "Logger":
        context = dict(self._context)
        for key in keys:
            del context[key]
        return Logger(self._logger, (), context)

    def try_unbind(self, *keys: str) -> "Logger":
        return self.unbind(*{key for key in keys if key in self._context})

    @staticmethod
    @constant_while_tracing
    def get_effective_level() -> int:
        return logging.DEBUG if session.run else logging.WARNING

    @staticmethod
    @constant_while_tracing
    def is_enabled_for(level: int) -> bool:
        return level >= Logger.get_effective_level()


def get_logger(name: str | None = None, /, **context: Any) -> Logger:
    """A logger whose calls are recorded. Warnings and errors also go to stderr."""
    return Logger(name, (), context)


_MAKERS = (get_logger, Logger.bind, Logger.new, Logger.unbind, Logger.try_unbind)
factories.update(dict.fromkeys(_MAKERS, get_logger()))
