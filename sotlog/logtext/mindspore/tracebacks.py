"""Reads the table that bytecode capture prints of its compiles, which it calls a Traceback."""

import re
from typing import NamedTuple

from sotlog.logtext.mindspore.captures import CodeName, Frame, parse_code

NO_GRAPH = "No graph captured"
_NO_STOP = "NonStopTrace"
# The stop of code that MindSpore gave up on before it had a result.
_GAVE_UP = "unknown"
# Columns that are full run together.
_ROW = re.compile(r"(\S++) ++--> ++\S*? *+(\[GRAPH\]|PYNATIVE) *+(.*\D)?\d+ *+(?:=====>)?")
_INLINE = re.compile(r"( ++)\| inline_info:(.*?) line:(-?\d{1,9})(?: func_name:(.*))?")
_IN_THE_GRAPH = ("Inline", "GraphSupportedByMS", "FuncSpecialize")
_LONGEST_ROW = 2_000


class Inline(NamedTuple):
    # 0 for a call from the compiled code.
    depth: int
    verdict: str
    line: int
    callee: CodeName


class Row(NamedTuple):
    name: str
    is_graph: bool
    stop: str
    # Only MindSpore 2.3 and its neighbours print these. A callee comes before its caller.
    inlines: list[Inline]

    @property
    def gave_up(self) -> bool:
        return self.stop == _GAVE_UP and not self.is_graph

    @property
    def is_break(self) -> bool:
        return is_break(self.stop)

    def calls(self, root: Frame) -> list[Frame]:
        """In the order in which they were made."""
        callers, frames = [root], []
        for inline in _callers_first(self.inlines):
            del callers[inline.depth + 1 :]
            frame = Frame(inline.callee, callers[-1], inline.line if inline.line > 0 else None)
            if inline.verdict not in _IN_THE_GRAPH:
                frame.is_broken, frame.verdict = True, inline.verdict
            callers.append(frame)
            frames.append(frame)
        return frames


def is_break(stop: str) -> bool:
    return stop not in (_NO_STOP, _GAVE_UP, NO_GRAPH, "")


def _callers_first(inlines: list[Inline]) -> list[Inline]:
    trees: list[list[Inline]] = []
    for inline in inlines:
        first = len(trees)
        while first and trees[first - 1][0].depth > inline.depth:
            first -= 1
        trees[first:] = [[inline, *(callee for tree in trees[first:] for callee in tree)]]
    return [inline for tree in trees for inline in tree]


def parse_rows(text: str) -> list[Row]:
    rows: list[Row] = []
    for line in text.split("\n"):
        if len(line) > _LONGEST_ROW:
            continue
        if found := _ROW.fullmatch(line):
            rows.append(Row(found[1], found[2] == "[GRAPH]", (found[3] or "").strip(), []))
        elif rows and (found := _INLINE.fullmatch(line)) and found[4]:
            name = found[4].partition(" code_size:")[0]
            callee = parse_code(name) or CodeName(name, "", -1)
            depth = max(len(found[1]) // 2 - 1, 0)
            rows[-1].inlines.append(Inline(depth, found[2], int(found[3]), callee))
    return rows
