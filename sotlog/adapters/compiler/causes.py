"""Why a compiler broke a graph or gave up on a frame, and at which line of the user's."""

import sys
from typing import NamedTuple

from sotlog.adapters.compiler.user_code import is_user_code, nearest_user_origin
from sotlog.recording.origins import Origin
from sotlog.recording.sources import source_line


class Cause(NamedTuple):
    # The frame being compiled first, then the calls inlined into it.
    stack: list[Origin]
    category: str
    reason: str
    native_type: str | None

    def columns(self) -> dict[str, object]:
        stack = self.stack
        if not any(is_user_code(origin.code) for origin in stack):
            caller = nearest_user_origin(sys._getframe())
            stack = [caller, *stack] if caller else stack
        root = next((origin for origin in reversed(stack) if is_user_code(origin.code)), stack[-1])
        return {
            **root.columns(),
            **self.stack[0].columns("frame_"),
            "source_line": source_line(root),
            "category": self.category,
            "reason": self.reason,
            "native_type": self.native_type,
            "stack": "\n".join(f"{at.file}:{at.line} in {at.function}" for at in stack),
        }
