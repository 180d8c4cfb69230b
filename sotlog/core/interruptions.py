"""Tells what a signal handler raised, which is the program's, from a failure of sotlog's own.

A timeout is an ordinary exception that may surface after any call. So wherever the recorder
catches one, it calls `pass_on` first.
"""

import _signal  # type: ignore[import-not-found]
from types import FrameType, TracebackType

_VARARGS = 4
_ORJSON_REFUSAL = "Type is not JSON serializable"


def pass_on(error: BaseException) -> None:
    """Raise it again if it comes from Ctrl-C or a signal handler."""
    cause = error.__cause__
    # orjson wraps what its callback raises. Before Python 3.12 that has no traceback unless the
    # callback has caught it, and `array_stand_in` catches all that is not raised on entry.
    if type(error) is TypeError and cause is not None and str(error).startswith(_ORJSON_REFUSAL):
        if cause.__traceback__ is None and not isinstance(cause, RecursionError):
            raise cause from None
        pass_on(cause)
    was_unwrapped = error.__context__ is not None and error.__context__.__cause__ is error
    if was_unwrapped or not isinstance(error, Exception):
        raise error
    trace = error.__traceback__
    while trace and trace.tb_next:
        if _is_handler(trace.tb_next.tb_frame, trace.tb_frame):
            raise error
        trace = trace.tb_next


def _is_handler(frame: FrameType, interrupted: FrameType) -> bool:
    code = frame.f_code
    takes_any = bool(code.co_flags & _VARARGS)
    if code.co_argcount < 2 and not takes_any:
        return False
    if str(frame.f_globals.get("__name__")).startswith("sotlog."):
        return False
    # A handler is given the frame that it interrupts. It may have uninstalled itself by now.
    values = frame.f_locals
    arguments = [values.get(name) for name in code.co_varnames[: code.co_argcount]]
    if takes_any:
        rest = values.get(code.co_varnames[code.co_argcount + code.co_kwonlyargcount])
        arguments += rest if type(rest) is tuple else ()
    if id(interrupted) in map(id, arguments):
        return True
    # Or it has deleted that argument. A decorator's wrapper shares its code with other functions.
    handlers = map(_signal.getsignal, _signal.valid_signals())
    return not takes_any and code in [getattr(handler, "__code__", None) for handler in handlers]


class Ignoring:
    """Like `contextlib.suppress`, but for the recorder's own failures only."""

    def __init__(self, *kinds: type[Exception]) -> None:
        self._kinds = kinds

    def __enter__(self) -> None:
        return

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> bool:
        if not isinstance(error, self._kinds):
            return False
        pass_on(error)
        return True
