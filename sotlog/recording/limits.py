"""How large an event may be, and the marks of what is cut. docs/logging.md states these."""

import enum
import re
import sys
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, NamedTuple

import orjson


class Limit(NamedTuple):
    characters: int
    # The members of all its containers.
    items: int


EVENT = Limit(32_000_000, 250_000)
IR_EVENT = Limit(128_000_000, 2_000_000)
# What is kept of a text or container that does not fit.
EXCERPT = Limit(65_536, 1_000)
MAX_NESTING = 64
# Over 4,000 digits. Python's `json` refuses to read 4,301.
MAX_INTEGER_BITS = 14_000
# A larger numpy array is recorded like a tensor.
MAX_ARRAY_ITEMS = 64

MORE_ITEMS = "<cut: too many items>"
TOO_DEEP = "<cut: nested too deeply>"
_CUT_TEXT = re.compile(r" <cut: [\d,]+ characters in all>\Z")
# In characters: what is written of any other object that orjson does not refuse.
_AT_MOST_AN_ARRAY = 24 * MAX_ARRAY_ITEMS
_LEVELS = range(MAX_NESTING + 1)

# orjson writes these in a few bytes, or refuses them at once.
SCALARS = frozenset({int, float, bool, type(None)})

# The values that are written with an object, or else its length in characters.
Contents = Callable[[Any], Iterable[object] | int]


def limit_of(kind: object) -> Limit:
    return IR_EVENT if kind == "ir" else EVENT


def marked_as_cut(excerpt: str, length: int) -> str:
    return f"{excerpt} <cut: {length:,} characters in all>"


def is_cut(text: str) -> bool:
    return bool(_CUT_TEXT.search(text[-64:]))


def _encoded_contents(value: Any) -> Iterable[object] | int:
    """What orjson would make of it. This runs none of the program's code."""
    if issubclass(type(value), enum.Enum):
        return (value._value_,)
    if type(value) is orjson.Fragment:  # It may hold anything, even half a record.
        return sys.maxsize
    return _AT_MOST_AN_ARRAY


def fits(values: Iterable[object], contents: Contents = _encoded_contents) -> bool:
    """Whether they can be written out whole, which is never so for a circular one.

    It stops at the limit, however often the values repeat their parts.
    """
    characters, items = EVENT
    level: Iterable[Any] = values
    for _ in _LEVELS:
        below: list[object] = []
        for value in level:
            kind = type(value)
            if kind is str:
                characters -= len(value)
            elif kind in SCALARS:
                if kind is int and value.bit_length() > MAX_INTEGER_BITS:
                    return False
            elif kind is dict or kind is list or kind is tuple:
                if (items := items - len(value)) < 0:
                    return False
                below += value
                if kind is dict:
                    below += value.values()
            elif isinstance(parts := contents(value), int):
                characters -= parts
            else:
                before = len(below)
                below += islice(parts, items + 1)
                if (items := items + before - len(below)) < 0:
                    return False
        if characters < 0 or not below:
            return characters >= 0
        level = below
    return False
