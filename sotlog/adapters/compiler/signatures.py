"""Finds the cause of a recompile by comparing arguments, where a compiler keeps no guards."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sotlog.adapters.compiler.compiles import Compile
from sotlog.recording.masking import masker
from sotlog.recording.objects import described
from sotlog.recording.values import shortened


class Fact(NamedTuple):
    """One thing that a compiled program depends on."""

    cause: str
    value: str


Signature = dict[str, Fact]
# The facts of a tensor by attribute, or None for any other value.
TensorFacts = Callable[[Any], Signature | None]


def facts(name: str, value: Any, of_tensor: TensorFacts) -> Iterator[tuple[str, Fact]]:
    if attributes := of_tensor(value):
        yield from ((f"{name}.{attribute}", fact) for attribute, fact in attributes.items())
    elif isinstance(value, list | tuple | dict):
        yield f"len({name})", Fact("shape", str(len(value)))
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from facts(f"{name}[{key!r}]", item, of_tensor)
    elif value is None or isinstance(value, str | int | float):
        yield name, Fact("value", described(value))
    else:
        yield name, Fact("object", f"{type(value).__name__} {id(value):#x}")


def record_retrace(compile: Compile, earlier: list[Signature], new: Signature) -> None:
    def changed(old: Signature) -> list[str]:
        return [subject for subject in {**new, **old} if old.get(subject) != new.get(subject)]

    nearest = min(reversed(earlier), key=lambda old: len(changed(old)))
    details: dict[str, object] = {"cause": "other"}
    for subject in changed(nearest)[:1]:
        was, now = nearest.get(subject), new.get(subject)
        details = {"cause": (now or nearest[subject]).cause, "subject": subject}
        if details["cause"] != "object":  # Its values are addresses.
            values = [fact and fact.value for fact in (was, now)]
            if details["cause"] == "value":
                values = [masker.concealed(subject, value) for value in values]
            values = list(map(shortened, values))
            guard = was and f"{subject} == {values[0]}"
            details |= {"expected": values[0], "actual": values[1], "guard": guard}
    compile.event("recompile", **compile.start.columns(), versions=len(earlier), **details)
