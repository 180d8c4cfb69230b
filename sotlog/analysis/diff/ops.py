"""What differs between two sets of ops. It counts and does not align, so it is linear."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from sotlog.analysis.prints import Print
from sotlog.core.text import counted
from sotlog.ir.dialects import DIALECTS

_SIZES = re.compile(r"(?<![A-Za-z\d])(?:-?\d+x?|\?)+|[, ]")
_DIALECT_PREFIX = re.compile(r"^(?:pd_op\.|PrimFunc_)")
_SETTING = re.compile(r"(?:\w+ ?[:=] ?)?-?\w[\w.+-]*")
_MOST_NAMED = 4
_LONGEST_VALUE = 60


class Placed(NamedTuple):
    name: str
    types: str
    attributes: str
    is_input: bool
    file: str | None
    line: int | None


def placed_ops(source: Print) -> Iterator[Placed]:
    """The inputs, and the ops that compute something at any depth."""
    for op, (file, line) in zip(source.ops, source.places, strict=True):
        dialect = DIALECTS[str(source.dialect)]
        is_input = op.op in dialect.source_ops
        if is_input or dialect.is_counted(op._replace(depth=0)):
            name, types = _DIALECT_PREFIX.sub("", str(op.op)), ", ".join(op.result_types)
            yield Placed(name, types, dialect.essential_attributes(op), is_input, file, line)


def without_sizes(types: str) -> str:
    return _SIZES.sub("", types)


def _excess(
    ops: list[Placed], others: list[Placed], key: Callable[[Placed], Hashable]
) -> list[Placed]:
    quota = Counter(map(key, others))
    excess = []
    for op in ops:
        quota[key(op)] -= 1
        if quota[key(op)] < 0:
            excess.append(op)
    return excess


def _altered(old: list[Placed], new: list[Placed], field: str) -> list[tuple[Placed, Placed]]:
    """Ops of one name, before and after that field changed."""

    def key(op: Placed) -> Hashable:
        return op.name, getattr(op, field)

    was: dict[str, list[Placed]] = {}
    for op in reversed(_excess(old, new, key)):
        was.setdefault(op.name, []).append(op)
    return [(was[op.name].pop(), op) for op in _excess(new, old, key) if was.get(op.name)]


def _listed(names: Counter[str]) -> str:
    shown = [name if n == 1 else f"{n} x {name}" for name, n in names.most_common(_MOST_NAMED)]
    more = len(names) - _MOST_NAMED
    return ", ".join(shown) + (f" and {counted(more, 'other kind')}" if more > 0 else "")


def _apart(old: str, new: str) -> str:
    """Only the attributes that differ."""
    was, now = _SETTING.findall(old), _SETTING.findall(new)
    parts = ([item for item in one if item not in two] for one, two in ((was, now), (now, was)))
    shown = [", ".join(part) for part in parts]
    return " -> ".join(text[:_LONGEST_VALUE] for text in (shown if all(shown) else (old, new)))


class Delta(NamedTuple):
    added: Counter[str]
    removed: Counter[str]
    retyped: list[tuple[Placed, Placed]]
    # Other constants or options.
    reset: list[tuple[Placed, Placed]]
    # The first op of the newer side that differs, among those with a known line.
    first: Placed | None

    @staticmethod
    def between(old_ops: Iterable[Placed], new_ops: Iterable[Placed]) -> "Delta":
        old, new = list(old_ops), list(new_ops)
        was, now = (Counter(op.name for op in side if not op.is_input) for side in (old, new))
        retyped = _altered(old, new, "types")
        # An attribute that repeats a shape or dtype is no news.
        also_retyped = {op for _, op in retyped}
        reset = [
            pair
            for pair in _altered(old, new, "attributes")
            if pair[1] not in also_retyped and not pair[1].is_input
        ]
        differing = _excess(new, old, lambda op: op[:3])
        first = next((op for op in differing if op.line and not op.is_input), None)
        return Delta(now - was, was - now, retyped, reset, first)

    @property
    def size(self) -> int:
        return self.added.total() + self.removed.total() + len(self.retyped) + len(self.reset)

    @property
    def type_change(self) -> tuple[Placed, Placed] | None:
        """The first new dtype, else the first new shape."""
        # Inputs cannot be told apart by name, so one that is added can look like a change.
        pairs = [pair for pair in self.retyped if not pair[1].is_input] or self.retyped
        dtypes = (p for p in pairs if without_sizes(p[0].types) != without_sizes(p[1].types))
        return next(dtypes, self.retyped[0] if self.retyped else None)

    @property
    def changes_inputs(self) -> bool:
        return any(op.is_input for _, op in self.retyped)

    @property
    def changes_dtypes(self) -> bool:
        pair = self.type_change
        return pair is not None and without_sizes(pair[0].types) != without_sizes(pair[1].types)

    @property
    def category(self) -> str:
        if self.added or self.removed:
            return "ops"
        if self.retyped:
            return "dtype" if self.changes_dtypes else "shape"
        return "constant" if self.reset else "order"

    def describe(self) -> str:
        parts = [
            self.added and f"adds {_listed(self.added)}",
            self.removed and f"removes {_listed(self.removed)}",
        ]
        if pair := self.type_change:
            ops = sum(not op.is_input for _, op in self.retyped)
            what = counted(ops, "op") if ops else counted(len(self.retyped), "input")
            parts.append(f"retypes {what} ({pair[0].types} -> {pair[1].types})")
        if self.reset:
            was, now = self.reset[0]
            more = f" and {len(self.reset) - 1} more" if len(self.reset) > 1 else ""
            change = _apart(was.attributes, now.attributes)
            parts.append(f"changes a constant of {now.name} ({change}){more}")
        told = "; ".join(part for part in parts if part)
        return told or "has the same ops, with other wiring, order or constants"
