"""JSON as programs really write it: with NaN, and with numbers of any size."""

import json
from typing import Any

import orjson

from sotlog.importing.limits import DEEPEST_NESTING, too_deep
from sotlog.importing.scanning.rows import Spot
from sotlog.recording.values import plain

_DIGITS_ALIKE = bytes.maketrans(b"123456789", b"0" * 9)
# orjson would make a float of it.
_LONG_NUMBER = b"0" * 19


def _check_depth(value: Any, at: Spot) -> None:
    level = [value]
    for _ in range(DEEPEST_NESTING + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return
        level = [
            part for item in level for part in (item.values() if isinstance(item, dict) else item)
        ]
    raise too_deep("JSON", at.log_line, at.log_file)


def _parsed_with_care(text: str | bytes, at: Spot) -> Any:
    try:
        value = json.loads(text)
    except RecursionError:
        raise too_deep("JSON", at.log_line, at.log_file) from None
    _check_depth(value, at)
    return plain(value)


def parsed(text: str | bytes, at: Spot) -> Any:
    """For taking a few values from. Raises ValueError if it is not JSON."""
    try:
        return orjson.loads(text)
    except ValueError:
        return _parsed_with_care(text, at)


def parsed_whole(text: str, at: Spot) -> Any:
    """For storing all of it: orjson writes the result faithfully."""
    may_be_deep = text.count("{") + text.count("[") > DEEPEST_NESTING
    if may_be_deep or _LONG_NUMBER in text.encode().translate(_DIGITS_ALIKE):
        return _parsed_with_care(text, at)
    return parsed(text, at)
