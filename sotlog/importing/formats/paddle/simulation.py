"""Follows SOT through the calls that it simulates, which level 3 shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sotlog.importing.limits import DEEPEST_NESTING
from sotlog.importing.scanning.places import is_user_file
from sotlog.importing.scanning.rows import ImportedRun, Spot
from sotlog.logtext.paddle.breaks import Reason, is_unknown_opcode
from sotlog.logtext.paddle.codes import Code
from sotlog.logtext.paddle.messages import Step

Columns = dict[str, object]


@dataclass
class Frame:
    code: Code
    function: str
    # Of the instruction being simulated, where the log shows it.
    line: int | None = None
    # Its row of `inlines`, for a call of the user's.
    inline: Columns | None = None

    @property
    def true_line(self) -> int | None:
        """The line tables of generated code are often wrong."""
        return None if self.code.is_generated else self.line


def _called(code: Code, callers: Sequence[Frame]) -> Frame:
    is_part = code.is_comprehension and callers
    return Frame(code, callers[-1].function if is_part else code.function)


def _without_loops(frames: Sequence[Frame]) -> list[Frame]:
    """SOT inlines the body of a loop as if it were a function."""
    stack: list[Frame] = []
    for frame in frames:
        if stack and frame.code.is_generated:
            stack.pop()
        stack.append(frame)
    return stack


@dataclass
class Simulation:
    run: ImportedRun
    # The frame being compiled. An excerpt may not show it.
    code: Code | None
    # For a continuation, the line of the break before it.
    resumes_at: int | None = None
    inlines: list[tuple[Spot, Columns]] = field(default_factory=list)
    is_in_callee: bool = False
    _frames: list[Frame] = field(default_factory=list)

    @property
    def line(self) -> int | None:
        return self._frames[0].line if self._frames else None

    def enter(self, code: Code, at: Spot) -> None:
        if not self._frames and code != self.code:
            return
        frame = _called(code, self._frames)
        # Paddle's own helpers are only noise.
        if self._frames and not code.is_generated and is_user_file(code.file):
            stack = _without_loops([f for f in self._frames if is_user_file(f.code.file)])
            caller = stack[-1] if stack else self._frames[0]
            frame.inline = {
                "function": caller.function,
                "file": self.run.stored_path(caller.code.file),
                "line": caller.true_line,
                "callee": frame.function,
                "depth": len(stack) or 1,
            }
            self.inlines.append((at, frame.inline))
        self._frames[DEEPEST_NESTING:] = [frame]

    def leave(self, code: Code) -> None:
        """A call that raised prints no end."""
        if any(frame.code == code for frame in self._frames):
            while self._frames[-1].code != code:
                self._pop(inlined=False)
            self._pop(inlined=True)

    def step(self, step: Step) -> None:
        self.is_in_callee = step.executor != "Executor"
        depth = step.depth if self.is_in_callee else 1
        while depth and len(self._frames) > depth:
            self._pop(inlined=False)
        if self._frames and self.is_in_callee == (len(self._frames) > 1):
            frame = self._frames[-1]
            frame.line = step.line
            # A continuation prints the line of the `def` until a new line begins.
            if not self.is_in_callee and step.line == frame.code.line:
                frame.line = self.resumes_at or step.line
            if step.executor == "InlineGen" and frame.inline:  # Resuming a generator is no call.
                frame.inline.clear()

    def stop(self, calls: Sequence[Code] | None, reason: Reason, root: str | None) -> Columns:
        """The columns of a break or fallback. `calls` lead to it, where its message names them."""
        frames = self._frames or ([_called(self.code, ())] if self.code else [])
        if calls is not None:
            seen, frames = frames[1:], frames[:1]
            for index, code in enumerate(calls):
                is_seen = index < len(seen) and seen[index].code == code
                frames.append(seen[index] if is_seen else _called(code, frames))
        while len(self._frames) > 1:
            self._pop(inlined=False, reason=root)
        columns = reason.columns() | self._place(_without_loops(frames))
        if frames and is_unknown_opcode(root):
            columns["line_unreliable"] = True
        return columns

    def _pop(self, **outcome: object) -> None:
        if inline := self._frames.pop().inline:
            inline.update(outcome)

    def _place(self, stack: list[Frame]) -> Columns:
        if not stack:
            return {}
        path, outermost = self.run.stored_path, stack[0]
        root = next((f for f in reversed(stack) if is_user_file(f.code.file)), stack[-1])
        columns: Columns = {
            "function": root.function,
            "file": path(root.code.file),
            "line": root.line or root.code.line,
            "line_unreliable": root.true_line is None,
            "stack": "\n".join(
                f"{path(frame.code.file)}:{frame.line or frame.code.line} in {frame.function}"
                for frame in stack
            ),
        }
        if self.code:
            columns["frame_function"] = outermost.function
            columns["frame_file"] = path(outermost.code.file)
            columns["frame_line"] = columns["line"] if root is outermost else outermost.true_line
        return columns
