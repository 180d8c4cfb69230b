"""Turns any Python value into plain JSON data, without raising and without a device sync."""

import datetime
import decimal
import enum
import hashlib
import itertools
import math
import operator
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

import orjson

from sotlog.core.interruptions import pass_on
from sotlog.core.text import storable
from sotlog.recording import limits
from sotlog.recording.arrays import (
    array_family,
    array_value,
    tensor_description,
)
from sotlog.recording.limits import EVENT, EXCERPT, MAX_NESTING, Limit
from sotlog.recording.masking import masker
from sotlog.recording.objects import SEQUENCES, described, fits_in_text, members_of, shown_arguments
from sotlog.recording.secret_names import MASK, is_secret, is_secret_pair, without_secret_arguments

_LONGEST_SHOWN_VALUE = 200
# So that the small fields of an event outlive a huge one.
_NEVER_CUT = Limit(characters=1_000, items=200)
CODE_COLUMNS = {"expression", "expressions", "guard", "source_line", "subject", "text"}
_MORE = object()


class _TensorText:
    def __init__(self, tensor: Any) -> None:
        self._description = tensor_description(tensor.shape, tensor.dtype)

    def __repr__(self) -> str:
        return "Tensor(shape={shape}, dtype={dtype})".format_map(self._description)

    def __format__(self, spec: str) -> str:
        return repr(self)


def without_tensors(value: Any) -> Any:
    """The value as it can go into a message: formatting a tensor would wait for its device.

    One that is too large to format is cut, and so masked, first.
    """
    if fits_in_text(value):
        return _without_tensors(value, 4)
    if type(value) is not tuple or len(value) > _NEVER_CUT.items:
        return plain(value)
    # These are a message's arguments, of which the others are formatted as ever.
    copier, share = _Copier(EVENT), []
    for item in value:
        is_small = not isinstance(item, (str, bytes, Mapping, *SEQUENCES)) and fits_in_text(item)
        share.append(_without_tensors(item, 0) if is_small else copier.copy(item, False, (0,)))
    return tuple(share)


def _without_tensors(value: Any, levels: int) -> Any:
    cls: Any = type(value)
    if array_family(cls) == "tensor":
        return _TensorText(value)
    if not levels or not isinstance(value, (*SEQUENCES, Mapping)):
        return value
    members: Any = value.values() if isinstance(value, Mapping) else value
    old = list(itertools.islice(members, EVENT.items + 1))
    if len(old) > EVENT.items:  # It has a repr of its own.
        return value
    new = [_without_tensors(item, levels - 1) for item in old]
    if all(map(operator.is_, old, new)):
        return value
    if isinstance(value, Mapping):
        return dict(zip(value, new, strict=True))
    return tuple(new) if isinstance(value, tuple) else new


def message_text(message: object) -> str | None:
    if message is None or isinstance(message, str):
        return message
    if _is_template(message):
        return _filled_in(message)
    return described(without_tensors(message), str)


def _is_template(value: object) -> bool:
    """A t-string. Before Python 3.14 there is no such class."""
    return (type(value).__module__, type(value).__name__) == ("string.templatelib", "Template")


def _filled_in(template: Any) -> str:
    """As an f-string would be, but no tensor is read, and a secret is known by its variable."""
    return "".join(part if isinstance(part, str) else _interpolated(part) for part in template)


def _interpolated(part: Any) -> str:
    def formatting(value: object) -> str:
        conversion = f"!{part.conversion}" if part.conversion else ""
        return ("{0" + conversion + ":{1}}").format(value, part.format_spec)

    value = _filled_in(part.value) if _is_template(part.value) else without_tensors(part.value)
    names = re.findall(r"\w+", part.expression)
    return MASK if any(is_secret(name, value) for name in names) else described(value, formatting)


def shortened(text: str | None) -> str | None:
    """Masked before it is cut, because part of a secret is no longer recognised."""
    return text and _Copier(EVENT).text(text, False)[:_LONGEST_SHOWN_VALUE]


def shown_value(subject: str, text: str | None) -> str | None:
    """What is stored of the value that a guard found in `subject`."""
    return shortened(masker.concealed(subject, text))


def digest(masked_text: str) -> str:
    # Of the masked text, or the hash would let a weak password be guessed.
    return hashlib.sha256(masked_text.encode()).hexdigest()[:16]


def plain_columns(columns: Mapping[str, object], limit: Limit = EVENT) -> dict[str, Any]:
    """The fields of an event. Their names are the schema's, and so never masked."""
    copier = _Copier(limit)
    return {name: copier.copy(value, name in CODE_COLUMNS, ()) for name, value in columns.items()}


def plain(value: object, *, is_code: bool = False, limit: Limit = EVENT) -> Any:
    """A masked copy of the value that orjson writes faithfully, cut to the limit."""
    return _Copier(limit).copy(value, is_code, ())


class _Copier:
    """Copies the values of one event, which share its limit."""

    def __init__(self, limit: Limit) -> None:
        self._characters, self._items = limit
        # Large values repeat their keys and texts.
        self._masked: dict[tuple[str, bool], str] = {}

    def copy(self, value: Any, is_code: bool, parents: tuple[int, ...]) -> Any:
        try:
            kind = type(value)
            if value is None or kind is bool or (kind is int and -(2**63) <= value < 2**63):
                return value
            if isinstance(value, enum.Enum):
                return self.copy(value.value, is_code, parents)
            if isinstance(value, str):
                return self.text(value, is_code)
            if isinstance(value, int):
                return self._integer(value)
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
                return limits.TOO_DEEP
            return self._object(value, is_code, (*parents, id(value)))
        except Exception as error:
            pass_on(error)
            return f"<{type(value).__name__}: reading it raised {type(error).__name__}>"

    def text(self, value: str | bytes | bytearray, is_code: bool) -> str:
        spelled = storable if isinstance(value, str) else repr
        if len(value) <= max(self._characters, _NEVER_CUT.characters):
            text = spelled(value)  # type: ignore[arg-type]
            self._characters -= len(text)
            if (masked := self._masked.get((text, is_code))) is None:
                masked = self._masked[text, is_code] = masker.mask(text, is_code=is_code)
            return masked
        kept = min(EXCERPT.characters, max(self._characters, _NEVER_CUT.characters))
        self._characters -= EXCERPT.characters
        start = spelled(value[: kept + masker.reach])  # type: ignore[arg-type]
        return limits.marked_as_cut(masker.mask_start(start, is_code=is_code)[:kept], len(value))

    def _integer(self, value: int) -> object:
        if -(2**63) <= value < 2**64:
            return int(value)
        if value.bit_length() > limits.MAX_INTEGER_BITS:
            return f"<cut: an integer of {value.bit_length():,} bits>"
        # Decimal is not bound by the program's limit on digits, unlike str().
        digits = str(decimal.Decimal(value))
        self._characters -= len(digits)
        return orjson.Fragment(digits)

    def _allowed(self, members: Any, parents: tuple[int, ...]) -> Iterator[Any]:
        """The members that the limit has room for, and then a mark if there are more."""
        is_large = operator.length_hint(members) > self._items
        most = EXCERPT.items if is_large else max(self._items, _NEVER_CUT.items)
        certain = _NEVER_CUT.items if len(parents) == 1 else 0
        # Taken in one step, since another thread may change the container.
        taken = list(itertools.islice(members, most + 1))
        # Paid for at once, or each level of a nest could take the whole limit again.
        is_spent, self._items = self._items <= 0, self._items - len(taken)
        for index, member in enumerate(taken):
            if index >= most or (index >= certain and (is_spent or self._characters <= 0)):
                yield _MORE
                return
            yield member

    def _object(self, value: Any, is_code: bool, parents: tuple[int, ...]) -> Any:
        if type(value) is not list and (members := members_of(value)) is not None:
            return self._record(members, is_code, parents)
        if isinstance(value, SEQUENCES):
            items = [
                limits.MORE_ITEMS if item is _MORE else self.copy(item, is_code, parents)
                for item in self._allowed(value, parents)
            ]
            if isinstance(value, tuple | list) and len(items) == 2 and is_secret_pair(*items):
                return [items[0], MASK]
            is_command = all(isinstance(item, str) for item in items) and not is_code
            return without_secret_arguments(items) if is_command else items
        if family := array_family(value.__class__):
            return self.copy(array_value(value, family), is_code, parents)
        if type(value) in (bytes, bytearray):
            return self.text(value, is_code)
        if type(value) is orjson.Fragment:  # As `_integer` makes them.
            text = orjson.dumps(value).decode(errors="replace")
            is_integer = text.isascii() and text.removeprefix("-").isdecimal()
            return self._integer(int(text)) if is_integer else self.text(text, is_code)
        return self.text(_as_text(value), is_code)

    def _record(
        self, members: Mapping[Any, Any], is_code: bool, parents: tuple[int, ...]
    ) -> dict[str, object]:
        copy: dict[str, object] = {}
        for pair in self._allowed(members.items(), parents):
            if pair is _MORE:
                return {**copy, limits.MORE_ITEMS: None}
            key, member = pair
            unique = name = self._name(key, is_code, parents)
            while unique in copy:  # Such as 1 beside "1". Thousands of keys may have one repr.
                unique += "'" if unique == name else str(len(copy))
            member = self.copy(member, is_code, parents)
            copy[unique] = MASK if type(key) is not int and is_secret(name, member) else member
        return copy

    def _name(self, key: object, is_code: bool, parents: tuple[int, ...]) -> str:
        if not isinstance(key, str):
            is_whole = (type(key) is int and key.bit_length() < 64) or fits_in_text(key)
            key = described(key if is_whole else self.copy(key, is_code, parents))
        return str(self.copy(key, is_code, parents))


def _cut_arguments(error: BaseException) -> object:
    return plain(error.args[0] if len(error.args) == 1 else error.args)


def _as_text(value: object) -> str:
    if isinstance(value, BaseException):
        is_whole = fits_in_text(shown_arguments(value))
        return f"{type(value).__name__}: {described(value, str if is_whole else _cut_arguments)}"
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, os.PathLike | uuid.UUID | decimal.Decimal | datetime.timedelta):
        return described(value, str)
    return _filled_in(value) if _is_template(value) else described(value)
