"""Tells the user's code from the machinery around it."""

import functools
import os
import sys
import traceback
from types import CodeType, FrameType

from sotlog.core import untraced
from sotlog.recording.origins import Origin, origin_of
from sotlog.recording.paths import is_standard_library

OWN_FOLDER = os.path.dirname(os.path.dirname(untraced.__file__)) + os.sep
_MACHINERY = ("paddle", "torch", "mindspore", "structlog")


@functools.lru_cache(maxsize=4096)
def is_user_file(file: str) -> bool:
    """A model library counts as the user's. Frameworks, Python itself and loggers do not."""
    entries = (getattr(sys.modules.get(name), "__file__", None) for name in _MACHINERY)
    folders = tuple(os.path.dirname(entry) + os.sep for entry in entries if entry)
    return not (file.startswith((OWN_FOLDER, *folders)) or is_standard_library(file))


def is_user_code(code: CodeType) -> bool:
    return is_user_file(code.co_filename)


def nearest_user_origin(start: FrameType) -> Origin | None:
    """The innermost line of the user's on the real stack."""
    frames = (frame for frame, _ in traceback.walk_stack(start))
    return next((origin_of(frame) for frame in frames if is_user_code(frame.f_code)), None)
