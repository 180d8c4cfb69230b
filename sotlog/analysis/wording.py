"""Rows in words, the same in every command."""

from collections.abc import Mapping

_ASPECTS = {"value": "the value of {}", "object": "the identity of {}"}


def place_of(row: Mapping[str, object]) -> str:
    return ":".join(str(row[key]) for key in ("file", "line") if row[key])


def change_of(
    cause: str | None, subject: str | None, expected: str | None = None, actual: str | None = None
) -> str:
    """Of a recompile, such as `x.shape[0] changed from 4 to 8`."""
    if subject is None:
        return "a guard failed" if cause in (None, "other") else f"the {cause} of an input changed"
    text = f"{_ASPECTS.get(cause or '', '{}').format(subject)} changed"
    return (
        text + f" from {expected}" * (expected is not None) + f" to {actual}" * (actual is not None)
    )


def named(function: str | None) -> str:
    """An imported log may not name it."""
    return function or "a function"
