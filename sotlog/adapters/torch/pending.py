"""Applies the changes that traced code has made to its inputs, which Dynamo keeps for later."""

import collections
import dataclasses
from collections.abc import Mapping
from typing import Any

from sotlog.recording.objects import members_of as members_of


def parts_of(value: object) -> Mapping[Any, Any]:
    """What is recorded of a value piece by piece, by name or position."""
    members = members_of(value)
    if members is None and isinstance(value, list | tuple | collections.deque):
        return dict(enumerate(value))
    return members or {}


def with_parts(value: Any, changes: Mapping[Any, Any]) -> object:
    """Stands for the value after the changes. Making a real copy would run the user's code."""
    parts = dict(parts_of(value))
    # A field that is hidden from the `repr` is not recorded.
    is_closed = dataclasses.is_dataclass(value) and not isinstance(value, Mapping)
    parts |= {key: part for key, part in changes.items() if key in parts or not is_closed}
    if members_of(value) is None and isinstance(value, list | tuple | collections.deque):
        return tuple(parts.values()) if isinstance(value, tuple) else list(parts.values())
    return parts
