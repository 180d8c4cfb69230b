"""Code objects and frames as Paddle prints them, and the names that SOT generates."""

import functools
import re
from typing import NamedTuple

_CODE = re.compile(r'<code object (\S+) at 0x[0-9a-fA-F]+, file "([^"\n]*)", line (\d{1,9})>')
_GENERATED = re.compile(r"#?\$\w+@")
_SUFFIX = re.compile(r"_[0-9a-f]{5}$")
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")


class Code(NamedTuple):
    # Such as `$resume_1@$resume_0@forward_af1a0`.
    name: str
    file: str
    # Of the `def`, also in generated code.
    line: int

    @property
    def is_generated(self) -> bool:
        """The rest of a function after a break, or the body of a loop."""
        return _GENERATED.match(self.name) is not None

    @property
    def is_comprehension(self) -> bool:
        return self.name in _COMPREHENSIONS

    @property
    def function(self) -> str:
        """Paddle prints no class."""
        return _SUFFIX.sub("", self.name.rpartition("@")[2]) if self.is_generated else self.name


@functools.lru_cache(maxsize=4096)
def parent_of(code: Code | None) -> Code | None:
    """The code that it was generated from."""
    if not (code and code.is_generated):
        return None
    rest = code.name.partition("@")[2]
    return code._replace(name=rest if "@" in rest else code.function)


@functools.lru_cache(maxsize=4096)
def code_in(text: str) -> Code | None:
    found = _CODE.search(text)
    return Code(found[1], found[2], int(found[3])) if found else None
