"""Turns any Python value into plain JSON data, without raising and without a device sync."""

import argparse
import collections
import dataclasses
import datetime
import decimal
import enum
import functools
import hashlib
import math
import operator
import os
import threading
import types
import uuid
from collections.abc import ItemsView, Mapping, ValuesView
from typing import Any

import orjson

from sotlog.core.text import storable
from sotlog.recording.masking import MASK, masker
from sotlog.recording.secret_names import is_secret, is_secret_pair

MAX_NESTING = 64
# A larger numpy array is recorded like a tensor.
MAX_ARRAY_ITEMS = 64

_LONGEST_SHOWN_VALUE = 200
_TENSOR_PACKAGES = {"paddle", "torch", "mindspore", "jax", "jaxlib", "tensorflow", "cupy"}
_SEQUENCES = (list, tuple, set, frozenset, collections.deque, ValuesView, ItemsView)
CODE_COLUMNS = {"expression", "expressions", "guard", "source_line", "subject", "text"}
_being_described: set[tuple[int, int]] = set()


@functools.lru_cache(maxsize=1024)
def _array_family(cls: Any) -> str | None:
    # By name, because sotlog must not import these packages.
    bases = {(str(base.__module__).partition(".")[0], base.__name__) for base in cls.__mro__}
    if ("numpy", "generic") in bases:
        return "numpy scalar"
    if ("numpy", "ndarray") in bases:
        return "numpy array"
    packages = {package for package, _ in bases}
    if packages & _TENSOR_PACKAGES and hasattr(cls, "shape") and hasattr(cls, "dtype"):
        return "tensor"
    return None


def dtype_name(dtype: object) -> str:
    return str(dtype).rpartition(".")[2].lower()


def tensor_description(shape: Any, dtype: object) -> dict[str, object]:
    sizes = [size if isinstance(size, int) else None for size in shape]
    return {"shape": sizes, "dtype": dtype_name(dtype)}


def array_stand_in(value: Any) -> object:
    """What is recorded for a tensor or numpy value. Raises TypeError for anything else."""
    family = _array_family(value.__class__)
    if family is None:
        raise TypeError
    if family == "numpy scalar":
        item = value.item()
        # A long double's item is a long double again.
        return str(item) if type(item) is type(value) else item
    if family == "numpy array" and value.size <= MAX_ARRAY_ITEMS:
        return value.tolist()
    return tensor_description(value.shape, value.dtype)


def described(value: object, describe: Any = repr) -> str:
    """`repr` or `str` that cannot raise, nor loop if the object logs itself."""
    key = (threading.get_ident(), id(value))
    if key in _being_described:
        return f"<{type(value).__name__}>"
    _being_described.add(key)
    try:
        return str(describe(value))
    except Exception as error:
        return f"<{type(value).__name__}: {describe.__name__} raised {type(error).__name__}>"
    finally:
        _being_described.discard(key)


class _TensorText:
    def __init__(self, tensor: Any) -> None:
        self._description = tensor_description(tensor.shape, tensor.dtype)

    def __repr__(self) -> str:
        return "Tensor(shape={shape}, dtype={dtype})".format_map(self._description)

    def __format__(self, spec: str) -> str:
        return repr(self)


def without_tensors(value: Any, levels: int = 4) -> Any:
    """The value as it can go into a message: formatting a tensor would wait for its device."""
    cls: Any = type(value)
    if _array_family(cls) == "tensor":
        return _TensorText(value)
    if not levels or not isinstance(value, (*_SEQUENCES, Mapping)):
        return value
    old = list(value.values() if isinstance(value, Mapping) else value)
    new = [without_tensors(item, levels - 1) for item in old]
    if all(map(operator.is_, old, new)):
        return value
    if isinstance(value, Mapping):
        return dict(zip(value, new, strict=True))
    return tuple(new) if isinstance(value, tuple) else new


def message_text(message: object) -> str | None:
    if message is None or isinstance(message, str):
        return message
    return described(without_tensors(message), str)


def shortened(text: str | None) -> str | None:
    """Masked before it is cut, because part of a secret is no longer recognised."""
    return text and masker.mask(storable(text))[:_LONGEST_SHOWN_VALUE]


def shown_value(subject: str, text: str | None) -> str | None:
    """What is stored of the value that a guard found in `subject`."""
    return shortened(masker.concealed(subject, text))


def digest(masked_text: str) -> str:
    # Of the masked text, or the hash would let a weak password be guessed.
    return hashlib.sha256(masked_text.encode()).hexdigest()[:16]


def plain_columns(columns: Mapping[str, object]) -> dict[str, Any]:
    """The fields of an event. Their names are the schema's, and so never masked."""
    return {name: plain(value, is_code=name in CODE_COLUMNS) for name, value in columns.items()}


def plain(value: object, *, is_code: bool = False) -> Any:
    """A masked copy of the value that orjson writes faithfully."""
    return _plain(value, is_code, ())


def _plain(value: Any, is_code: bool, parents: tuple[int, ...]) -> Any:
    try:
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, enum.Enum):
            return _plain(value.value, is_code, parents)
        if isinstance(value, str):
            return masker.mask(storable(value), is_code=is_code)
        if isinstance(value, int):
            # Decimal has no limit on digits, unlike str().
            fits = -(2**63) <= value < 2**64
            return int(value) if fits else orjson.Fragment(str(decimal.Decimal(value)))
        if isinstance(value, float):
            # JSON has no such numbers. SQL casts these spellings back to them.
            if math.isnan(value):
                return "NaN"
            if math.isinf(value):
                return "Infinity" if value > 0 else "-Infinity"
            return float(value)
        if id(value) in parents:
            return "<circular reference>"
        if len(parents) >= MAX_NESTING:
            return "<nested too deeply>"
        return _plain_object(value, is_code, (*parents, id(value)))
    except Exception as error:
        return f"<{type(value).__name__}: reading it raised {type(error).__name__}>"


def _plain_object(value: Any, is_code: bool, parents: tuple[int, ...]) -> Any:
    members = members_of(value)
    if members is not None:
        copy: dict[str, object] = {}
        for key, member in list(members.items()):
            name = _plain(key if isinstance(key, str) else described(key), is_code, parents)
            name = str(name)
            while name in copy:  # Such as 1 beside "1".
                name += "'"
            member = _plain(member, is_code, parents)
            copy[name] = MASK if is_secret(name, member) else member
        return copy
    if isinstance(value, _SEQUENCES):
        items = [_plain(item, is_code, parents) for item in list(value)]
        if isinstance(value, tuple | list) and len(items) == 2 and is_secret_pair(*items):
            return [items[0], MASK]
        is_command = all(isinstance(item, str) for item in items) and not is_code
        return masker.mask_arguments(items) if is_command else items
    if _array_family(value.__class__):
        return _plain(array_stand_in(value), is_code, parents)
    return _plain(_as_text(value), is_code, parents)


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


def _as_text(value: object) -> str:
    if isinstance(value, BaseException):
        return f"{type(value).__name__}: {described(value, str)}"
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, os.PathLike | uuid.UUID | decimal.Decimal | datetime.timedelta):
        return described(value, str)
    return described(value)
