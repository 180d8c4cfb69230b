"""An op of a printed program, in terms that hold for every framework."""

from typing import NamedTuple


class Op(NamedTuple):
    # None for a line that was not understood. The line is then in `attributes`.
    op: str | None
    depth: int
    # The position of the op whose region holds this one.
    parent: int | None
    operands: tuple[str, ...] = ()
    results: tuple[str, ...] = ()
    result_types: tuple[str, ...] = ()
    result_shapes: tuple[str | None, ...] = ()
    attributes: str = ""
    symbolic_shape: str | None = None
    # Which region of its parent holds it: an `if` has two.
    region: int = 0
    # The values that its own regions receive, such as loop variables.
    region_arguments: tuple[str, ...] = ()
    # The user's line that made it, where the print says so.
    file: str | None = None
    line: int | None = None
