"""The message and fields of a log call, as every logging library's calls are recorded."""

import re
import sys
import traceback
from collections.abc import Mapping
from types import FrameType
from typing import Any

from sotlog.core.interruptions import pass_on
from sotlog.core.untraced import Untraced
from sotlog.journal.format import Site
from sotlog.recording.limits import EXCERPT, Limit, fits
from sotlog.recording.objects import described, fits_in_text, shown_arguments
from sotlog.recording.origins import Origin, origin_of
from sotlog.recording.values import message_text, plain, without_tensors

_PERCENT_FIELD = re.compile(r"%%|%(\([^)]*\))?[#0 +-]*\d*(?:\.\d+)?[a-zA-Z]")
_SIMPLE = frozenset({str, int, float, bool, type(None)})
_LINKS_KEPT_IN_A_CUT = 16
_SHARE_OF_A_LINK = Limit(2 * EXCERPT.characters, EXCERPT.items)
_LEVEL_NAMES = {"exception": "error", "err": "error", "warn": "warning", "fatal": "critical"}


def level_name(method: str) -> str:
    return _LEVEL_NAMES.get(method, "info" if method == "msg" else method)


def site_at(origin: Origin | None, source: str, logger: str | None, level: str) -> Site:
    place = (origin.file, origin.line, origin.function) if origin else (None, None, None)
    return Site(source, logger, level, None, *place)


def site_of(caller: FrameType, source: str, logger: str | None, level: str) -> Site:
    return site_at(origin_of(caller), source, logger, level)


def percent_formatted(message: object, args: Any) -> str:
    """`message % args` as `logging` does it, but without raising."""
    if type(message) is str and type(args) is tuple and _SIMPLE.issuperset(map(type, args)):
        if not args:
            return message
        try:
            if fits((message, *args)):
                return message % args
        except (TypeError, ValueError, OverflowError) as error:
            pass_on(error)
    with Untraced():
        return _carefully_formatted(message, args)


def _carefully_formatted(message: object, args: Any) -> str:
    template = str(message_text(message))
    if not args:
        return template
    if isinstance(args, tuple) and len(args) == 1 and isinstance(args[0], Mapping) and args[0]:
        args = args[0]
    args = without_tensors(args)
    try:
        return str(template % args)
    except Exception as error:
        pass_on(error)
    try:  # "%.3f" cannot take the text that stands for a tensor.
        as_text = _PERCENT_FIELD.sub(
            lambda m: m[0] if m[0] == "%%" else f"%{m[1] or ''}s", template
        )
        return str(as_text % args)
    except Exception as error:
        pass_on(error)
        return f"{template} {described(args)}"


def brace_formatted(message: object, args: tuple[Any, ...]) -> str:
    template = str(message_text(message))
    args = without_tensors(args)
    try:
        return template.format(*args) if args else template
    except Exception as error:
        pass_on(error)
        return f"{template} {described(args)}"


def exception_text(exc_info: object) -> str | None:
    """The traceback for any value of `exc_info`. It never holds local variables."""
    if not exc_info and not isinstance(exc_info, BaseException):
        return None
    error = exc_info[1] if isinstance(exc_info, tuple) else exc_info
    if not isinstance(error, BaseException):
        error = sys.exception()
    if error is None:
        return None
    chain = _chain_of(error)
    printed = [(*shown_arguments(link), getattr(link, "__notes__", None)) for link in chain]
    if fits_in_text(printed):
        return "".join(traceback.format_exception(error)).rstrip()
    return "\n\n".join(map(_cut_traceback, reversed(chain[:_LINKS_KEPT_IN_A_CUT])))


def _chain_of(error: BaseException) -> list[BaseException]:
    """The error, and those that its traceback shows with it."""
    chain, seen = [error], {id(error)}
    for link in chain:
        earlier = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
        members = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
        for other in (earlier, *members[: EXCERPT.items]):
            if other is not None and id(other) not in seen:
                seen.add(id(other))
                chain.append(other)
    return chain


def _cut_traceback(error: BaseException) -> str:
    frames = "".join(traceback.format_tb(error.__traceback__))
    said = plain([error, *getattr(error, "__notes__", ())], limit=_SHARE_OF_A_LINK)
    return f"Traceback (most recent call last):\n{frames}" + "\n".join(map(str, said))


def expand_exception(fields: dict[str, Any], exc_info: object) -> None:
    if text := exception_text(exc_info):
        fields["exception"] = text
