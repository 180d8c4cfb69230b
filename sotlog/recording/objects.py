"""Looks into the program's objects without raising: their parts, and what they would print."""

import argparse
import array
import collections
import dataclasses
import itertools
import threading
import types
from collections.abc import Iterable, Mapping, MappingView
from typing import Any

from sotlog.core.interruptions import pass_on
from sotlog.recording.limits import fits

SEQUENCES: tuple[Any, ...] = (
    list,
    tuple,
    set,
    frozenset,
    collections.deque,
    collections.UserList,
    array.array,
    MappingView,
)
_SHOWING_ARGUMENTS = (
    BaseException.__str__,
    KeyError.__str__,
    OSError.__str__,
    AttributeError.__str__,
)
_being_described: set[tuple[int, int]] = set()


def described(value: object, describe: Any = repr) -> str:
    """`repr` or `str` that cannot raise, nor loop if the object logs itself."""
    key = (threading.get_ident(), id(value))
    if key in _being_described:
        return f"<{type(value).__name__}>"
    _being_described.add(key)
    try:
        return str(describe(value))
    except Exception as error:
        pass_on(error)
        return f"<{type(value).__name__}: {describe.__name__} raised {type(error).__name__}>"
    finally:
        _being_described.discard(key)


def _has_standard_repr(cls: type) -> bool:
    """One of the program's own may be short, whatever the object holds."""
    method = cls.__repr__
    return (
        not isinstance(method, types.FunctionType)
        or method.__module__ in ("collections", "collections.abc", "argparse")
        or (dataclasses.is_dataclass(cls) and hasattr(method, "__wrapped__"))
    )


def _printed_contents(value: Any) -> Iterable[object] | int:
    if isinstance(value, str | bytes | bytearray):
        return len(value)
    if not _has_standard_repr(type(value)):
        return ()
    if isinstance(value, BaseException):
        return value.args
    if (members := members_of(value)) is not None:
        return itertools.chain.from_iterable(members.items())
    return value if isinstance(value, SEQUENCES) else ()


def fits_in_text(value: object) -> bool:
    try:
        return fits((value,), _printed_contents)
    except Exception as error:  # Then its repr fails as early, or does not look inside.
        pass_on(error)
        return True


def members_of(value: Any) -> Mapping[Any, Any] | None:
    """The named parts of a record. Its `repr` would print tensors and secrets."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if isinstance(value, types.SimpleNamespace | argparse.Namespace):
        return vars(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        shown = [field.name for field in dataclasses.fields(value) if field.repr]
        return {name: getattr(value, name, None) for name in shown}
    return None


def shown_arguments(error: BaseException) -> tuple[object, ...]:
    """Those that its `str` is known to print."""
    return error.args if type(error).__str__ in _SHOWING_ARGUMENTS else ()
