"""The user's functions, files and lines, from what one process's log has named so far."""

import re
from collections.abc import Callable

from sotlog.importing.scanning.places import is_user_file
from sotlog.logtext.torch.breaks import Frame, Reason
from sotlog.logtext.torch.frames import Columns
from sotlog.logtext.torch.guards import path_ending_in
from sotlog.recording.origins import function_name

_CONTINUATION = ("torch_dynamo_resume_in_", "<resume in ")
_OLDEST_CONTINUATION = re.compile(r"<resume in (.*)>")


def is_continuation(start: Frame | None) -> bool | None:
    return start.name.startswith(_CONTINUATION) if start and start.name else None


def _function_of(frame: Frame) -> str | None:
    name = frame.name
    if name and (oldest := _OLDEST_CONTINUATION.match(name)):
        return oldest[1]
    return name and function_name(name)


def _with_expressions_named(stack: list[Frame], start: Frame | None) -> list[Frame]:
    """A generator expression goes by the name of its function, which as a rule also runs it."""
    named: list[Frame] = []
    for frame in stack:
        around = (at for at in (*reversed(named), start) if at and at.file == frame.file)
        name = next(around, frame).name if frame.name == "<genexpr>" else frame.name
        named.append(frame._replace(name=name))
    return named


def _is_within(at: Frame, start: Frame) -> bool:
    return (
        at.file == start.file and at.line >= start.line and _function_of(at) == _function_of(start)
    )


class Places:
    def __init__(self, stored_path: Callable[[str], str]) -> None:
        self._stored_path = stored_path
        self._stored: dict[str, str] = {}
        self._by_ending: dict[str | None, str | None] = {}

    def stored_path(self, path: str) -> str:
        if path not in self._stored:
            self._stored[path] = self._stored_path(path)
            self._by_ending.clear()
        return self._stored[path]

    def full_path(self, ending: str | None) -> str | None:
        """The stored path of a file that a guard names. None for torch's own machinery."""
        if ending not in self._by_ending:
            found = path_ending_in(ending, self._stored)
            self._by_ending[ending] = found and self._stored[found]
        return self._by_ending[ending]

    def columns(self, frame: Frame | None) -> Columns:
        if frame is None:
            return dict.fromkeys(("function", "file", "line"))
        function, file = _function_of(frame), self.stored_path(frame.file)
        return {"function": function, "file": file, "line": frame.line or None}

    def cause(self, start: Frame | None, stack: list[Frame], reason: Reason) -> Columns:
        """A printed stack begins with the callers of the frame, and a repeated one has no names."""
        own = [index for index, at in enumerate(stack) if start and _is_within(at, start)]
        stack = _with_expressions_named(stack[own[-1] :] if own else stack, start)
        frame = start._replace(line=stack[0].line if own else 0) if start else None
        users = [at for at in stack if is_user_file(at.file)] or stack
        root = users[-1] if users else frame
        places = map(self.columns, stack if own else stack[-1:])
        lines = ("{file}:{line} in {function}".format_map(at) for at in places if at["function"])
        return {
            **self.columns(root),
            **{f"frame_{name}": value for name, value in self.columns(frame).items()},
            "source_line": root and root.source_line,
            "reason": reason.explanation,
            "native_type": reason.kind,
            "stack": "\n".join(lines) or None,
        }
