"""Rewrites the guards of bytecode capture as the user would write them, and compares them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

_ENTRY_START = re.compile(r"^  guard \[0x\w++\] \d++ \[", re.MULTILINE)
# An atomic group settles on its first match, which keeps a damaged guard from taking long.
_EQUALS = re.compile(
    r"EqGuard\((?>(.*?) == (?=\{|unknown:|\())(.*?\(type:[^()]*+\))\)(?:, location.*)?", re.S
)
_LOCATION = re.compile(r", location: In file (.{1,500}?):(\d{1,9})")
_TYPE_OR_ID = re.compile(r"(type|id)\((?>(.*)\)==)(\S+)(?:, location.*)?", re.S)
_FAILURE = re.compile(
    r"(?>.*?Guard check fail: [^\n]*+\n)(.*?)\nv\.s\.\n(.*?)(?=\nGuard check|\Z)", re.S
)
_ACTUAL = re.compile(
    r"([\w.]++)\(0x\w++\): (?:(?>(.*?) == (?=\{))(\{.*\}\(type:[^()]*+\))\s*+|.*)", re.S
)

_GRAD_MODE = re.compile(r"var:\{PyNativeExecutor::.*")
_SLOT = re.compile(
    r"var:f_(?:localsplus|freevars|cellvars)\[(\d+)\]|(?<![\w.':(])[A-Za-z_]\w*|(?<=\()\w+"
)
_COMPARISON = re.compile(r"var:operation COMPARE_OP\(arg:(\d),(?>(.*),(?=const:))(.*)\)", re.S)
_CALL = re.compile(r"var:operation CALL\w*\(arg:\d+,(?:name:\w*,)?(?=.*\)\Z)([^,]*),?(.*)\)", re.S)
_SPELLINGS = (
    (re.compile(r"const:\(str\)(.*)", re.S), lambda found: repr(found[1])),
    (re.compile(r"const:<built-in function (\w+)>"), r"\1"),
    (re.compile(r"const:\(global [\w.]*?(\w+)\)"), r"\1"),
    (re.compile(r"const:(?:\(\w+\))?|var:| at 0x[0-9a-f]+"), ""),
)

_TAG = r"\(type:-?\d+,specialize:\d,recurse:-?\d+\)"
_STRING = re.compile(rf"\{{strVal_:(.*?)\}}{_TAG}", re.S)
_SCALAR = re.compile(rf"\{{(int|float|bool)Var_:([^{{}}]*)\}}{_TAG}")
_TENSOR = re.compile(
    r"(?>.*?\{data_type_:(\w+)\}).*?\{shape_str:((?:\{shape_\[\d+\]:-?\d+\})*)", re.S
)
_CELL = re.compile(r"\{cell:\{type:([^{}]*)\}\{ptr:(\w+)\}\{training_:(\d)\}\{requires_grad_:(\d)")
_DTYPE = re.compile(r"\{tensor_type:(\w+)\}")
_CONTAINER = re.compile(r"\{(dict|list|tuple|set)\w*\[(\d+)\]")
# The last choice takes the rest of a value that has no end.
_LEAF = re.compile(
    rf"{_STRING.pattern}|{_SCALAR.pattern}|\{{tensor:.*?\}}{_TAG}|\{{(?:strVal_|tensor):.*", re.S
)


class Fact(NamedTuple):
    """One thing that a guard checks."""

    subject: str
    cause: str
    value: str
    # False for an address, which tells the reader nothing.
    is_shown: bool = True

    @property
    def expression(self) -> str:
        if not self.is_shown:
            return f"{self.subject} is the same object"
        return f"{self.subject} == {self.value}"


class Names(NamedTuple):
    """Of a frame's variables. After a break, MindSpore prints the names of other slots."""

    by_slot: Sequence[str] = ()
    by_printed: Mapping[str, str] = {}


class Failure(NamedTuple):
    expected: Fact
    # None where the log does not say.
    actual: Fact | None


def _subject(text: str, names: Names) -> str:
    if _GRAD_MODE.fullmatch(text):
        return "<recording gradients>"
    if found := _COMPARISON.fullmatch(text):
        sign = ("<", "<=", "==", "!=", ">", ">=")[int(found[1]) % 6]
        return f"({_subject(found[2], names)} {sign} {_subject(found[3], names)})"
    if found := _CALL.fullmatch(text):
        return f"{_subject(found[1], names)}({_subject(found[2], names).replace(',', ', ')})"

    def named(found: re.Match[str]) -> str:
        if found[1] is None:
            return names.by_printed.get(found[0], found[0])
        slot = int(found[1])
        return names.by_slot[slot] if slot < len(names.by_slot) else f"<variable {slot}>"

    if not text.startswith("const:(str)"):
        text = _SLOT.sub(named, text)
    for pattern, spelling in _SPELLINGS:
        text = pattern.sub(spelling, text)
    return text


def _scalar(found: re.Match[str]) -> str:
    kind, text = found.groups()
    if kind == "float":
        return repr(float(text))
    return str(text != "0") if kind == "bool" else text


def _shape_and_dtype(tensor: re.Match[str]) -> tuple[str, str]:
    return f"[{', '.join(re.findall(r':(-?[0-9]+)', tensor[2]))}]", tensor[1].lower()


def _leaves(item: str) -> list[str]:
    """The strings, numbers and tensors in a value, in order."""
    leaves = []
    for leaf in _LEAF.finditer(item):
        if leaf[1] is not None:
            leaves.append(repr(leaf[1]))
        elif scalar := _SCALAR.fullmatch(leaf[0]):
            leaves.append(_scalar(scalar))
        elif tensor := _TENSOR.match(leaf[0]):
            leaves.append("Tensor(shape={}, dtype={})".format(*_shape_and_dtype(tensor)))
    return leaves


def _facts_of_value(subject: str, item: str) -> Iterator[Fact]:
    if cell := _CELL.match(item):
        yield Fact(subject, "object", cell[2], is_shown=False)
        yield Fact(f"{subject}.training", "mode", str(cell[3] == "1"))
        yield Fact(f"{subject}.requires_grad", "mode", str(cell[4] == "1"))
    elif container := _CONTAINER.match(item):
        leaves = _leaves(item)
        is_flat_dict = container[1] == "dict" and len(leaves) == 2 * int(container[2])
        if is_flat_dict:
            for key, value in zip(leaves[::2], leaves[1::2], strict=True):
                yield Fact(f"{subject}[{key}]", "value", value)
        elif container[1] != "dict" and len(leaves) == int(container[2]):
            yield Fact(subject, "value", f"[{', '.join(leaves)}]")
        else:  # Without its structure, a secret could no longer be told by its key.
            yield Fact(subject, "value", item, is_shown=False)
    elif _STRING.fullmatch(item) or _SCALAR.fullmatch(item):
        cause = "shape" if subject.startswith("len(") or ".shape" in subject else "value"
        is_mode = subject.endswith((".training", ".requires_grad", "<recording gradients>"))
        yield Fact(subject, "mode" if is_mode else cause, _leaves(item)[0])
    elif dtype_name := _DTYPE.match(item):
        yield Fact(subject, "dtype", dtype_name[1].lower())
    elif tensor := _TENSOR.match(item):
        shape, dtype = _shape_and_dtype(tensor)
        yield Fact(f"{subject}.dtype", "dtype", dtype)
        yield Fact(f"{subject}.shape", "shape", shape)
    else:
        yield Fact(subject, "object", item, is_shown=False)


def facts_of(guard: str, names: Names) -> list[Fact]:
    if found := _EQUALS.fullmatch(guard):
        return list(_facts_of_value(_subject(found[1], names), found[2]))
    if found := _TYPE_OR_ID.fullmatch(guard):
        subject = _subject(found[2], names)
        if found[1] == "type":
            return [Fact(f"type({subject})", "object", found[3])]
        cause = "value" if "COMPARE_OP" in found[2] else "object"
        return [Fact(subject, cause, found[3], is_shown=False)]
    return [Fact(_subject(guard.partition("(")[0], names), "other", guard, is_shown=False)]


def parse_guards(text: str, names: Names) -> dict[Fact, tuple[str, int] | None]:
    """Each with the file and line that needed it, where the log says so."""
    guards: dict[Fact, tuple[str, int] | None] = {}
    for piece in _ENTRY_START.split(text)[1:]:
        entry, end, _ = f"{piece}\n".partition("]\n")
        if not end:
            continue
        entry = entry.rstrip(" ")
        place = _LOCATION.search(entry)
        guards |= dict.fromkeys(facts_of(entry, names), place and (place[1], int(place[2])))
    return guards


def parse_failure(text: str, names: Names) -> Failure | None:
    """The one guard that the log names. It is of any earlier version, near or far."""
    found = _FAILURE.match(text)
    if not found:
        return None
    expected, given = facts_of(found[1].strip(), names), _ACTUAL.fullmatch(found[2])
    checked = _EQUALS.fullmatch(found[1].strip())
    if not expected or not given or not checked or not given[3]:
        return Failure(expected[0], None) if expected else None
    subject = _subject(checked[1], names)
    actual = {fact.subject: fact for fact in _facts_of_value(subject, given[3])}
    # The guard that is made of the new value has only six decimals, and empty strings.
    if given[1] in ("float", "str") and subject in actual:
        exact = repr(given[2]) if given[1] == "str" else given[2]
        actual[subject] = actual[subject]._replace(value=exact)
    elif "{strVal_:" in given[3]:
        return Failure(expected[0], None)
    if actual.keys().isdisjoint(fact.subject for fact in expected):
        return Failure(Fact(subject, "object", "", is_shown=False), None)
    differing = (fact for fact in expected if actual.get(fact.subject) != fact)
    fact = next(differing, expected[0])
    return Failure(fact, actual.get(fact.subject))


def differences(old: Sequence[Fact], new: Sequence[Fact]) -> list[Failure]:
    now = {(fact.subject, fact.is_shown): fact for fact in new}
    pairs = ((fact, now.get((fact.subject, fact.is_shown), fact)) for fact in old)
    return [Failure(was, current) for was, current in pairs if was != current]


def nearest_failure(
    earlier: Sequence[Sequence[Fact]], new: Sequence[Fact], logged: Failure | None
) -> Failure | None:
    """What changed since the version that came nearest to matching, the newest among equals."""

    def distance(old: Sequence[Fact]) -> int:
        return len(set(old).symmetric_difference(new))

    changed = differences(min(reversed(earlier), key=distance), new) if earlier else []
    if logged and logged.actual and logged.expected in (item.expected for item in changed):
        return logged
    return changed[0] if changed else logged
