"""Code as lines of tokens."""

import functools
import re
from collections.abc import Iterator

from pygments.lexers import CppLexer, PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from sotlog.analysis.ir_text import Token
from sotlog.core.text import printable
from sotlog.report import limits

_ROLES = (
    *((Comment, "note"), (String, "string"), (Number, "type"), (Keyword, "keyword")),
    *((Operator.Word, "keyword"), (Name.Function, "op"), (Name.Class, "op")),
    *((Name.Decorator, "value"), (Name.Builtin, "value")),
)
# Inductor's code holds each kernel as a string.
_KERNEL = re.compile(r"^\w+ = async_compile\.(\w+)\(.*?'''\n(?s:(.*?))^'''", re.MULTILINE)


@functools.cache
def _role(kind: object) -> str:
    return next((role for known, role in _ROLES if kind in known), "")


class Highlighter:
    def __init__(self) -> None:
        self._room = limits.HIGHLIGHTED_CHARACTERS
        self._python, self._cpp = PythonLexer(), CppLexer()

    def lines(self, text: str, *, is_python: bool = True) -> list[list[Token]]:
        """As many as `text` has."""
        text = printable(text.replace("\r\n", "\n"))
        is_coloured = is_python and len(text) <= self._room
        self._room -= len(text) * is_coloured
        lines: list[list[Token]] = [[]]
        for role, piece in self._tokens(text) if is_coloured else [("", text)]:
            for index, part in enumerate(piece.split("\n")):
                lines += [[]] if index else []
                if lines[-1] and lines[-1][-1][0] == role:
                    part = lines[-1].pop()[1] + part
                lines[-1] += [(role, part)] if part else []
        return lines

    def _tokens(self, text: str) -> Iterator[Token]:
        pieces, done = [], 0
        for kernel in _KERNEL.finditer(text):
            inner = self._cpp if kernel[1].startswith("cpp") else self._python
            pieces += [(self._python, text[done : kernel.start(2)]), (inner, kernel[2])]
            pieces.append((self._python, "'''"))
            done = kernel.end()
        for lexer, piece in (*pieces, (self._python, text[done:])):
            for _, kind, value in lexer.get_tokens_unprocessed(piece):
                yield _role(kind), value
