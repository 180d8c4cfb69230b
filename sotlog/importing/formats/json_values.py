"""JSON as programs really write it: with NaN, and with numbers of any size."""

import json
import re
from typing import Any

import orjson

from sotlog.core.errors import SotlogError
from sotlog.importing.limits import DEEPEST_NESTING
from sotlog.importing.scanning.rows import Spot
from sotlog.recording.values import plain

# orjson would make a float of it.
_LONG_NUMBER = re.compile(r"\d{20}")


def _too_deep(at: Spot) -> SotlogError:
    return SotlogError(
        f"the JSON at line {at.log_line} of {at.log_file} is nested deeper than the limit of "
        f"{DEEPEST_NESTING} levels."
    )


def _check_depth(value: Any, at: Spot) -> None:
    level = [value]
    for _ in range(DEEPEST_NESTING + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return
        level = [
            part for item in level for part in (item.values() if isinstance(item, dict) else item)
        ]
    raise _too_deep(at)


def _parsed_with_care(text: str | bytes, at: Spot) -> Any:
    try:
        value = json.loads(text)
    except RecursionError:
        raise _too_deep(at) from None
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
    if text.count("{") + text.count("[") > DEEPEST_NESTING or _LONG_NUMBER.search(text):
        return _parsed_with_care(text, at)
    return parsed(text, at)
