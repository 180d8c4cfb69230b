"""Leads from the code that a compiler generated back to the user's function and line."""

import bisect
import re
from collections.abc import Callable, Mapping
from types import CodeType, FrameType
from typing import NamedTuple

from sotlog.recording.paths import stored_path

_COMPREHENSION = re.compile(r"(?:\.<locals>)?\.<(?:listcomp|setcomp|dictcomp|genexpr)>")
_CONTINUATION = re.compile(r"torch_dynamo_resume_in_([^.]*)_at_\d+")


def function_name(code_name: str) -> str:
    """A continuation or a comprehension goes by the name of its function."""
    if "torch_dynamo_resume_in_" in code_name:
        code_name = _CONTINUATION.sub(r"\1", code_name)
    return _COMPREHENSION.sub("", code_name) if code_name.endswith(">") else code_name


class Origin(NamedTuple):
    """A place in code as the user wrote it."""

    code: CodeType
    line: int | None

    @property
    def function(self) -> str:
        return function_name(self.code.co_qualname)

    @property
    def file(self) -> str:
        return stored_path(self.code.co_filename)

    def columns(self, prefix: str = "") -> dict[str, object]:
        values = {"function": self.function, "file": self.file, "line": self.line}
        return {prefix + name: value for name, value in values.items()}


class _Generated(NamedTuple):
    code: CodeType  # Held so that its id stays its own.
    source: CodeType
    offsets: list[int]
    lines: list[int | None]


# By id, since code objects from different files can be equal.
_generated: dict[int, _Generated] = {}
_rewritten: dict[str, tuple[CodeType, Callable[[int], int | None]]] = {}
# A compiler's helpers through which generated code makes its calls.
trampolines: list[CodeType] = []


def register_generated(code: CodeType, parent: CodeType, lines: Mapping[int, int | None]) -> None:
    """Note that `code` was made from `parent`, and the true line at each copied offset."""
    offsets = sorted(lines)
    source = start_of(parent).code
    _generated[id(code)] = _Generated(code, source, offsets, [lines[at] for at in offsets])


def register_rewritten(file: str, code: CodeType, true_line: Callable[[int], int | None]) -> None:
    """Note that a compiler wrote `file` from the source of `code`."""
    _rewritten[file] = code, true_line


def is_generated(code: CodeType) -> bool:
    return id(code) in _generated


def line_table(code: CodeType) -> dict[int, int | None]:
    """The true line at each offset."""
    if generated := _generated.get(id(code)):
        return dict(zip(generated.offsets, generated.lines, strict=True))
    return {at: line for start, end, line in code.co_lines() for at in range(start, end, 2)}


def start_of(code: CodeType) -> Origin:
    generated = _generated.get(id(code))
    if generated is None:
        return Origin(code, code.co_firstlineno)
    return Origin(generated.source, next(filter(None, generated.lines), None))


def origin_at(code: CodeType, offset: int) -> Origin:
    generated = _generated.get(id(code))
    if generated is None:
        lines = (line for start, end, line in code.co_lines() if start <= offset < end)
        return Origin(code, next(lines, None))
    index = bisect.bisect_right(generated.offsets, offset)
    return Origin(generated.source, generated.lines[index - 1] if index else None)


def origin_of(frame: FrameType) -> Origin:
    while frame.f_code in trampolines and frame.f_back:
        frame = frame.f_back
    if rewritten := _rewritten.get(frame.f_code.co_filename):
        return Origin(rewritten[0], rewritten[1](frame.f_lineno))
    if is_generated(frame.f_code):
        return origin_at(frame.f_code, frame.f_lasti)
    return Origin(frame.f_code, frame.f_lineno)
