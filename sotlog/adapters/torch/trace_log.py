"""Receives the records of the `torch.__trace` logger.

torch builds a record only if that logger has a handler, and hands it to the logger's `debug`.
Taking it there and not in a handler survives `dictConfig`, and makes no `LogRecord` unless the
user's own TORCH_TRACE needs one.
"""

import logging
from typing import Any

from sotlog.adapters.hooks import surround
from sotlog.adapters.torch.internals import module
from sotlog.adapters.torch.records import receive
from sotlog.recording.recorder import recorder
from sotlog.recording.session import session

_logger = logging.getLogger("torch.__trace")
_placeholder = logging.NullHandler()


def install() -> None:
    debug = _logger.debug

    def intercept(message: str, *args: object, stacklevel: int = 1, **options: Any) -> None:
        try:
            if recording := recorder.active():
                receive(recording, options["extra"]["metadata"], options["extra"]["payload"])
        except Exception as error:
            recorder.report_failure("reading a record of torch's trace", error)
        if _logger.handlers != [_placeholder]:
            debug(message, *args, stacklevel=stacklevel + 1, **options)

    _logger.debug = intercept  # type: ignore[assignment, method-assign]
    # Each compile begins by drawing an id.
    surround(module("_dynamo.convert_frame"), "get_compile_id", _attach, lambda *_: None)
    session.on_switch.append(_attach)
    _attach()


def _attach(*_: object) -> None:
    """A `dictConfig` that names the logger `torch` removes the handlers of those below it."""
    if not session.run:
        _logger.removeHandler(_placeholder)
    elif _placeholder not in _logger.handlers:
        # First, because torch's idle handler removes itself while the list is being walked.
        _logger.handlers.insert(0, _placeholder)
