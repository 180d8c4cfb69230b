"""Reads what a PIR program's print leaves out."""

import array
import contextlib
from collections.abc import Iterator
from typing import Any


def walk(block: Any) -> Iterator[Any]:
    """The ops in the order in which they are printed."""
    for op in block.ops:
        yield op
        for inner in op.blocks():
            yield from walk(inner)


def _prints_exactly(number: float) -> bool:
    printed = float(f"{number:g}")
    return number != number or number in (printed, array.array("f", [printed])[0])


def exact_constants(program: Any) -> str | None:
    """The constants that the print rounds to six digits, so that a fingerprint sees them whole."""
    numbers = []
    for op in walk(program.global_block()):
        with contextlib.suppress(Exception):  # Python cannot hold every type of attribute.
            for _, value in sorted(op.attrs().items()):
                values = value if isinstance(value, list) else [value]
                numbers += [n for n in values if type(n) is float and not _prints_exactly(n)]
    return " ".join(map(repr, numbers)) or None
