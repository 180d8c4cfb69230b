"""Reads Dynamo's guards: the tree of a compile, and those that failed before a recompile."""

import functools
import json
import re
from collections.abc import Container, Iterable
from typing import NamedTuple

COMMENT = "  # "
_LEAF = re.compile(r"\+- [A-Z_]+: (.*)")
_PLACE = re.compile(r"# ([^#]+?):(\d+) in ")
_FAILURE = re.compile(r"!?[\d/]+/(\d+): (.*)")
_TENSOR = re.compile(
    r"tensor '(?P<tensor>.*)' (?P<what>[\w ]+) mismatch(?: at index (?P<index>\d+))?\. "
    r"expected (?:requires_grad=)?(?P<expected>.*?)(?:, actual (?P<actual>.*?))?(?:\. Guard .*)?"
)
# From what mismatched to the cause, and the attribute that holds it.
_TENSOR_PROPERTIES = {
    "size": ("shape", "shape"),
    "rank": ("shape", "ndim"),
    "stride": ("shape", "stride()"),
    "dtype": ("dtype", "dtype"),
    "requires_grad": ("mode", "requires_grad"),
    "dispatch key set": ("mode", "device"),
}
_DTYPES = {
    "Float": "float32",
    "Double": "float64",
    "Half": "float16",
    "Long": "int64",
    "Int": "int32",
    "Short": "int16",
    "Char": "int8",
    "Byte": "uint8",
}
_GLOBAL_STATE = re.compile(r"GLOBAL_STATE changed: (.*)")
_FUNCTION_MODES = "___check_torch_function_mode_stack()"
_IDENTITY = re.compile(
    r"___check_(?:obj|type)_id\((.*?), \d+\)|expected type of '(.*)' to be|^(.*) is (?:not )?None$"
    r"|Accessor: Not a function on (.*)"
)
# A dict's guard states how it failed, and an empty container's has no `len`.
_LENGTH = re.compile(r"len\((.*)\) != (\d+)|not ([\w.\[\]']+)")
# What `mark_dynamic` and its like leave on a tensor. The message does not name the tensor.
_MARKING = re.compile(r"_(?:has_)?dynamo_\w+ ")
_SIZE = re.compile(r"[A-Za-z_][\w.]*(?:\[[^\]]*\][\w.]*)*?\.size\(\)\[\d+\]")
_COMPARISON = re.compile(r"(.*?) == (.*)")
_RANGE = re.compile(r"(?:-?[\d.]+ <=? )?([A-Za-z_][^ ]*)(?: (?:[<>]=?|!=) -?[\d.]+)?")
_MEMBER = re.compile(r"\._(?:modules|parameters|buffers)\['(\w+)'\]")
_GLOBAL = re.compile(r"\b[GL]\['(\w+)'\]")
_STACK_SLOT = re.compile(r"___stack\d+")
# Dynamo reports only the first guard that fails, and checks roughly in the reverse of this order.
_NEAREST_FIRST = ("value", "shape", "dtype", "object", "mode", "other")


class Guard(NamedTuple):
    expression: str
    # The end of a path: torch leaves out the beginning.
    file: str | None
    line: int | None


class Failure(NamedTuple):
    version: int
    guard: Guard
    cause: str
    # What was checked, in Dynamo's spelling.
    source: str | None = None
    expected: str | None = None
    actual: str | None = None

    @property
    def subject(self) -> str | None:
        return self.source and readable(self.source)


@functools.lru_cache(maxsize=4096)
def readable(source: str) -> str:
    """As the user would write it."""
    text = _MEMBER.sub(r".\1", _GLOBAL.sub(r"\1", source)).replace(".size()[", ".shape[")
    return _STACK_SLOT.sub("<result before the break>", text)


@functools.lru_cache(maxsize=1024)
def place_in(comment: str) -> tuple[str | None, int | None]:
    found = _PLACE.search("# " + comment)
    return (found[1], int(found[2])) if found else (None, None)


def _guard(text: str) -> Guard:
    expression, _, comment = text.partition(COMMENT)
    return Guard(expression.rstrip(), *place_in(comment))


def parse_guards(tree: str) -> list[str]:
    """Each with its comment, if it has one."""
    return _LEAF.findall(tree)


def parse_listed_guards(payload: str) -> list[str]:
    """Before torch 2.5 a trace also had them as JSON, and at first only so."""
    return [str(guard["code"]) for guard in json.loads(payload)]


def path_ending_in(ending: str | None, paths: Iterable[str]) -> str | None:
    """torch may cut a guard's path in the middle of a name."""
    return min((path for path in paths if ending and path.endswith(ending)), key=len, default=None)


def guarded_string(expression: str) -> tuple[str, str] | None:
    """The subject and the quoted value of a guard on a string."""
    found = _COMPARISON.fullmatch(expression)
    return (readable(found[1]), found[2]) if found and found[2].startswith(("'", '"')) else None


def _tensor_failure(version: int, guard: Guard, found: re.Match[str]) -> Failure:
    cause, attribute = _TENSOR_PROPERTIES.get(found["what"], ("other", found["what"]))
    index = f"[{found['index']}]" if found["index"] else ""
    expected, actual = found["expected"], found["actual"]
    if cause == "dtype":
        expected, actual = (_DTYPES.get(name, name.lower()) for name in (expected, actual or ""))
    elif attribute == "requires_grad":
        expected, actual = str(expected == "1"), str(expected != "1")
    return Failure(version, guard, cause, f"{found['tensor']}.{attribute}{index}", expected, actual)


def _failure(version: int, guard: Guard) -> Failure:
    text = guard.expression
    if found := _TENSOR.fullmatch(text):
        return _tensor_failure(version, guard, found)
    if found := _GLOBAL_STATE.match(text):
        return Failure(version, guard, "mode", found[1].strip())
    if text == _FUNCTION_MODES:
        return Failure(version, guard, "mode", "torch function modes")
    if found := _LENGTH.fullmatch(text):
        return Failure(version, guard, "shape", f"len({found[1] or found[3]})", found[2] or "0")
    if found := _IDENTITY.search(text):
        source = next(filter(None, found.groups()), "")
        return Failure(version, guard, "mode" if source.endswith(".training") else "object", source)
    if _MARKING.match(text):
        return Failure(version, guard, "shape", "marked dimensions")
    if found := _SIZE.search(text):
        return Failure(version, guard, "shape", found[0])
    if found := _COMPARISON.fullmatch(text):
        source = found[1]
        cause = "mode" if source.endswith(".training") else "value"
        return Failure(
            version, guard, "shape" if source.startswith("len(") else cause, *found.groups()
        )
    if found := _RANGE.fullmatch(text):
        return Failure(version, guard, "value", found[1])
    return Failure(version, guard, "other")


def parse_failures(payload: str) -> list[Failure]:
    """One for each earlier version. A single reason is bare text, and several are JSON."""
    return failures_of(json.loads(payload) if payload.startswith("[") else [payload])


def failures_of(reasons: list[str]) -> list[Failure]:
    """The latest version comes first. Before torch 2.5 the reasons had no ids."""
    if numbered := list(filter(None, map(_FAILURE.match, reasons))):
        return [_failure(int(found[1]), _guard(found[2])) for found in numbered]
    lines = (reason.partition("\n")[0] for reason in reasons)
    return [_failure(len(reasons) - 1 - age, _guard(line)) for age, line in enumerate(lines)]


def real_cause(failures: list[Failure], earlier_causes: Container[str | None]) -> Failure:
    """The failure that shows what is new.

    One on a subject that caused an earlier recompile may only tell two old versions apart.
    """
    return min(
        failures,
        key=lambda failure: (
            failure.subject in earlier_causes,
            _NEAREST_FIRST.index(failure.cause),
            -failure.version,
        ),
    )
