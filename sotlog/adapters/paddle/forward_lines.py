"""Which line of the user's made each node of a backward graph.

At FLAGS_call_stack_level=3 Paddle calls `traceback.format_stack` for each new node. It gives the
text back only in the dump of a backward graph.
"""

import re
import sys
import traceback
from pathlib import Path
from typing import Any, NamedTuple

from sotlog.adapters.paddle.internals import is_user_code, module
from sotlog.recording.origins import origin_of

_FLAG = "FLAGS_call_stack_level"
_IN_BLOCK = " (inside sotlog.backward)"
_DUMPED = re.compile(
    r'ptr : (0x[0-9a-f]+) call stack: \n(?:  File "(.*)", line (\d+|None), in (.*))?'
)


class Maker(NamedTuple):
    file: str
    line: int | None
    function: str
    in_block: bool


class _Tracking:
    def __init__(self) -> None:
        self.open_blocks = 0
        self._before: tuple[Any, dict[str, int]] | None = None

    def switch(self, on: bool) -> None:
        if on and self._before is None:
            self._before = traceback.format_stack, module().get_flags(_FLAG)
            traceback.format_stack = self._format_stack
            module().set_flags({_FLAG: 3})
        elif not on and self._before:
            (traceback.format_stack, flags), self._before = self._before, None
            module().set_flags(flags)

    def _format_stack(self, f: Any = None, limit: int | None = None) -> list[str]:
        """For Paddle, only the user's true line. The whole stack would cost 30 times as much."""
        caller = sys._getframe(1)
        if f or limit or "format_stack" in caller.f_code.co_names:
            return traceback.format_list(traceback.extract_stack(f or caller, limit))
        frames = (frame for frame, _ in traceback.walk_stack(caller))
        origin = next((origin_of(frame) for frame in frames if is_user_code(frame.f_code)), None)
        if origin is None:
            return []
        block = _IN_BLOCK if self.open_blocks else ""
        return [f'  File "{origin.file}", line {origin.line}, in {origin.function}{block}\n']


tracking = _Tracking()


def read_dump(folder: str) -> dict[int, Maker]:
    """By the address of the node."""
    makers = {}
    for path in Path(folder).glob("*call_stack.log"):
        for address, file, line, function in _DUMPED.findall(path.read_text(errors="replace")):
            if file:
                number = int(line) if line.isdecimal() else None
                in_block = function.endswith(_IN_BLOCK)
                makers[int(address, 16)] = Maker(
                    file, number, function.removesuffix(_IN_BLOCK), in_block
                )
    return makers
