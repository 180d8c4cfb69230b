"""Takes the program's data out of what MindSpore prints."""

import hashlib
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple


class _Value(NamedTuple):
    # Text that each match holds, which is far quicker to look for.
    hint: str
    pattern: re.Pattern[str]


def _value(hint: str, pattern: str) -> _Value:
    return _Value(hint, re.compile(pattern, re.S | re.MULTILINE))


# A value whose end was cut off runs to the end of the text, which also keeps each search linear.
_EVERYWHERE = (
    # A tensor without dimensions is how MindSpore writes a plain number, so that one stays.
    _value(
        ", value=",
        r"dtype=\w++, value=\s*+(?P<value>\[(?!\.\.\.\]).*?(?:\](?=\)|, name=)|\Z))",
    ),
    _value(
        "PythonObject(",
        r"PythonObject\(type: <class '[^']*+'>, value: (?P<value>.*?)"
        r"(?:\)(?=[\]}>]|, \[\d+\]: |, Shape: |$)|\Z)",
    ),
    # The same inside a name, where a character is written as `_0x28`.
    _value("_value_0x3a", r"_0x2c_0x20_value_0x3a_0x20_(?P<value>\w*(?=_0x29__)|\w*)"),
)
STRING_ARGUMENT = _value("Type: String, ", r"Type: String, Value: (?P<value>.*?)(?:, Shape: |\Z)")
_IN_RECORDS = (
    # The `repr` of what failed a guard.
    _value("\nv.s.\n", r"\nv\.s\.\n[\w.]+\(0x\w+\): (?P<value>.*?)(?= == \{|\nGuard check|\Z)"),
    _value("strVal_:", r"strVal_:(?P<value>.*?)(?:\}\(type:|\Z)"),
    _value(
        "value=String:",
        r"value=String:(?P<value>.*?)(?:\}(?= ++(?:inputs=|AnfNode\(|Not find Anf)|\s*+\Z)|\Z)",
    ),
    STRING_ARGUMENT,
    _value("const:(str)", r"const:\(str\)(?P<value>[^\n]*)\)"),
    *_EVERYWHERE,
)
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")


def _replaced(text: str, values: Iterable[_Value], stand_in: Callable[[str], str]) -> str:
    def replace(found: re.Match[str]) -> str:
        start, end = found.span("value")
        before, after = found.string[found.start() : start], found.string[end : found.end()]
        return f"{before}{stand_in(found['value'])}{after}"

    for hint, pattern in values:
        if hint in text:
            text = pattern.sub(replace, text)
    return text


def _dots(_: str) -> str:
    return "..."


def without_values(message: str) -> str:
    """Without the contents of tensors, strings and objects."""
    return _replaced(message, _IN_RECORDS, _dots)


def all_without_values(messages: list[str]) -> list[str]:
    """For many messages, of which few have any."""
    joined = "".join(messages)
    for value in _IN_RECORDS:
        if (hint := value.hint) in joined:
            messages = [_replaced(m, (value,), _dots) if hint in m else m for m in messages]
    return messages


def _digest(value: str) -> str:
    return f"hash_{hashlib.sha256(_ADDRESS.sub('', value).encode()).hexdigest()[:8]}"


def with_hashed_values(ir: str) -> str:
    """A batch can be folded into a graph. The hash still tells two constants apart."""
    return _replaced(ir, _EVERYWHERE, _digest)
