"""Which line of the user's made each node of a backward graph.

At FLAGS_call_stack_level=3 Paddle calls `traceback.format_stack` for each new node. It gives the
text back only in the dump of a backward graph.
"""

import sys
import traceback
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from sotlog.adapters.compiler.user_code import nearest_user_origin
from sotlog.adapters.hooks import Watch, watch
from sotlog.adapters.paddle.internals import module
from sotlog.core.untraced import Untraced
from sotlog.logtext.paddle.backward import stacks_in

_FLAG = "FLAGS_call_stack_level"
_LEVEL_WITH_STACKS = 3
_MAX_LABELS = 100_000
_IN_BLOCK = " (inside sotlog.backward)"


class Maker(NamedTuple):
    file: str
    line: int | None
    function: str
    in_block: bool


def _is_silent(native: Any) -> bool:
    """Paddle keeps no stack for these hand-written nodes."""
    return bool(native.name().startswith(("Conv2dGradNodeFinal", "Dy2St")))


class _Tracking:
    def __init__(self) -> None:
        self.open_blocks = 0
        self._real_format_stack: Any = None
        self._users_level: int | None = None
        # By the address of a silent node. A later one at that address overwrites the entry.
        self._labels: dict[int, Maker | None] = {}

    def switch(self, on: bool) -> None:
        if not on and self._real_format_stack is None:
            return
        level = module().get_flags(_FLAG)[_FLAG]
        if level != _LEVEL_WITH_STACKS or self._real_format_stack is None:
            self._users_level = level  # They may have set it in the meantime.
        module().set_flags({_FLAG: _LEVEL_WITH_STACKS if on else self._users_level})
        real = self._real_format_stack or traceback.format_stack
        traceback.format_stack = self._format_stack if on else real
        self._real_format_stack = real if on else None

    def label_silent_nodes(self) -> None:
        watch(module("nn.functional.conv"), "_conv_nd", self._watch_making)
        layer = module("jit.dy2static.pir_partial_program").PartialProgramLayer
        watch(layer, "__call__", self._watch_making)
        watch(layer, "sot_call", self._watch_making)

    def label_of(self, native: Any) -> Maker | None:
        return self._labels.get(native.node_ptr()) if _is_silent(native) else None

    def _watch_making(self, *_: Any, **__: Any) -> Watch:
        outputs = (yield).result
        if len(self._labels) > _MAX_LABELS:
            self._labels.clear()
        for output in module("utils").flatten(outputs):
            native = output.grad_fn if isinstance(output, module().Tensor) else None
            if native is not None and native.name().startswith("Add"):  # A convolution's bias.
                native = native.next_functions[0]
            if native is not None and _is_silent(native):
                self._labels[native.node_ptr()] = self._maker(sys._getframe())

    def _maker(self, caller: FrameType) -> Maker | None:
        origin = nearest_user_origin(caller)
        return origin and Maker(origin.file, origin.line, origin.function, self.open_blocks > 0)

    def _format_stack(self, f: Any = None, limit: int | None = None) -> list[str]:
        """For Paddle, only the user's true line, which is also far cheaper than a whole stack."""
        caller = sys._getframe(1)
        if f or limit or "format_stack" in caller.f_code.co_names:
            return traceback.format_list(traceback.extract_stack(f or caller, limit))
        with Untraced():
            maker = self._maker(caller)
        if maker is None:
            return []
        block = _IN_BLOCK if maker.in_block else ""
        return [f'  File "{maker.file}", line {maker.line}, in {maker.function}{block}\n']


tracking = _Tracking()


def read_dump(folder: str) -> dict[int, Maker]:
    """By the address of the node."""
    makers = {}
    for path in sorted(Path(folder).glob("*call_stack.log"))[-1:]:  # The newest.
        for address, stack in stacks_in(path.read_text(errors="replace")).items():
            for file, line, function in stack[:1]:
                in_block = function.endswith(_IN_BLOCK)
                makers[address] = Maker(file, line, function.removesuffix(_IN_BLOCK), in_block)
    return makers
