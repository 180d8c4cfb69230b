"""Takes the program's data out of what MindSpore prints."""

import hashlib
import re
from collections.abc import Callable

# A tensor without dimensions is how MindSpore writes a plain number, so that one stays.
_TENSOR = re.compile(r"\bdtype=\w+, value=\s*(?P<value>\[(?!\.\.\.\]).*?\])(?=\)|, name=)", re.S)
_OBJECT = re.compile(
    r"PythonObject\(type: <class '[^']*'>, value: (?P<value>.*?)\)"
    r"(?=[\]}>]|, \[\d+\]: |, Shape: |$)",
    re.S | re.MULTILINE,
)
# The same inside a name, where a character is written as `_0x28`.
_OBJECT_IN_NAME = re.compile(r"_0x2c_0x20_value_0x3a_0x20_(?P<value>\w*)_0x29__")
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
_IN_RECORDS = (
    # The `repr` of what failed a guard.
    re.compile(r"(?<=\nv\.s\.\n)[\w.]+\(0x\w+\): (?P<value>.*?)(?= == \{|\nGuard check|\Z)", re.S),
    re.compile(r"strVal_:(?P<value>.*?)\}\(type:", re.S),
    re.compile(r"value=String:(?P<value>.*?)\}(?= +inputs=|\s*\Z)", re.S),
    re.compile(r"const:\(str\)(?P<value>[^\n]*)\)"),
)
_EVERYWHERE = (_TENSOR, _OBJECT, _OBJECT_IN_NAME)


def _replaced(
    text: str, patterns: tuple[re.Pattern[str], ...], stand_in: Callable[[str], str]
) -> str:
    def replace(found: re.Match[str]) -> str:
        start, end = (at - found.start() for at in found.span("value"))
        return f"{found[0][:start]}{stand_in(found['value'])}{found[0][end:]}"

    for pattern in patterns:
        text = pattern.sub(replace, text)
    return text


def without_values(message: str) -> str:
    """Without the contents of tensors, strings and objects."""
    return _replaced(message, (*_IN_RECORDS, *_EVERYWHERE), lambda _: "...")


def _digest(value: str) -> str:
    return f"hash_{hashlib.sha256(_ADDRESS.sub('', value).encode()).hexdigest()[:8]}"


def with_hashed_values(ir: str) -> str:
    """A batch can be folded into a graph. The hash still tells two constants apart."""
    return _replaced(ir, _EVERYWHERE, _digest)
