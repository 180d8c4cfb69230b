"""Rows in words, the same in every command."""

from sotlog.analysis.database import Row

_ASPECTS = {"value": "the value of {}", "object": "the identity of {}"}


def place_of(row: Row) -> str:
    return ":".join(str(row[key]) for key in ("file", "line") if row[key])


def change_of(recompile: Row, *, with_values: bool = True) -> str:
    """Such as `x.shape[0] changed from 4 to 8`."""
    cause, subject = recompile["cause"], recompile["subject"]
    if subject is None:
        return "a guard failed" if cause in (None, "other") else f"the {cause} of an input changed"
    text = f"{_ASPECTS.get(cause, '{}').format(subject)} changed"
    for word, column in (("from", "expected"), ("to", "actual")):
        if with_values and recompile[column] is not None:
            text += f" {word} {recompile[column]}"
    return text
