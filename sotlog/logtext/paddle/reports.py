"""The reports of SOT_COLLECT_INFO. Paddle 3.0 puts a colon after each tag."""

import base64
import collections
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from sotlog.logtext.paddle.breaks import Reason, break_reason, unwrapped
from sotlog.logtext.paddle.codes import Code
from sotlog.logtext.paddle.prints import PROGRAM

TITLE = (
    r"(?:SubGraphInfo|CompileCountInfo|BreakGraphReasonInfo|NewSymbolHitRateInfo"
    r"|SubGraphRelationInfo) \(\w+\):"
)
TOTALS = (
    r"(?:SubGraphInfo \(subgraph_info\):\n)?"
    r"\[Number of subgraph\]:? (\d{1,9}) \[Sum of opnum\]:? (\d{1,9})\n"
)
TOTALS_IN_2_6 = (
    r"-+ PaddleSOT graph info -+\nSubgraphNum: (\d{1,9})\nOpNum: (\d{1,9})\n"
    r"(?:-+ PaddleSOT graph info -+\n)?"
)
DETAILS = (
    r"(\[SubGraphIdx\]:? \d+ +\[SIR Name\]:? (SIR_\d+) +\[OpNum\]:? (\d{1,9}))\n"
    rf"({PROGRAM})?\n{{0,2}}"
)
COUNT = r"    (\S++) \((.{1,4096}):(\d{1,9})\): (\d{1,9})\n"
REASON_CLASS = r"[A-Z]\w{0,60}Break(?:Reason)? \(\d+\):\n"
REASONS = REASON_CLASS + r'(?:\t(?:File ".*caused by\n    )*+.*+\n)*+'
_REASON = re.compile(r"\t(.*(?:\n    .*)*)\n")


class ReportedBreak(NamedTuple):
    # The inlined calls that lead to it, outermost first.
    calls: tuple[Code, ...]
    reason: Reason
    # One of the messages that was counted.
    message: str


def compile_count(line: str) -> tuple[Code, int] | None:
    found = re.match(COUNT, line)
    return (Code(found[1], found[2], int(found[3])), int(found[4])) if found else None


def reasons_in(block: str) -> list[tuple[int, str, str]] | None:
    """Of a match of `REASONS`: each message with its line, from 0, and its class.

    None if some are missing.
    """
    native_type, _, count = block.partition("):")[0].partition(" (")
    messages = _REASON.findall(block)
    offsets = itertools.accumulate((text.count("\n") + 1 for text in messages), initial=1)
    found = list(zip(offsets, itertools.repeat(native_type), messages))
    return found if str(len(found)) == count else None


def looks_cut(native_type: str, message: str, others: Iterable[str]) -> bool:
    """Of the message that ends a log. An error that wraps another repeats its words."""
    calls, root = unwrapped(message)
    if "InlineCall" in native_type and (not calls or 'File "'.startswith(root[:6])):
        return True
    roots = (unwrapped(other)[1] for other in others)
    return any(other.startswith(root) and other != root for other in roots)


def decoded(line: str) -> str:
    """The JSON in a `<sot>` line."""
    if not line.endswith("</sot>"):
        raise ValueError("the report was cut")
    return base64.b64decode(line[len("<sot>") : -len("</sot>")], validate=True).decode()


def real_breaks(counts: Mapping[tuple[str, str], int]) -> Iterator[ReportedBreak]:
    """`counts` is by class and message.

    Paddle counts error objects, and makes one more for each inlined call that a break leaves. So
    the breaks are the errors that no other wraps.
    """
    errors = {key: unwrapped(key[1]) for key in counts}
    root_types = {root: name for (name, _), (calls, root) in errors.items() if not calls}
    wrapped = collections.Counter[tuple[tuple[Code, ...], str]]()
    for key, (calls, root) in errors.items():
        if calls:
            wrapped[calls[1:], root] += counts[key]
    for key, (calls, root) in errors.items():
        inner = min(counts[key], wrapped[calls, root])
        wrapped[calls, root] -= inner
        root_type = root_types.get(root, "FallbackError" if "Fallback" in key[0] else None)
        reason = break_reason(root, [root_type] if root_type else [])
        yield from [ReportedBreak(calls, reason, key[1])] * (counts[key] - inner)
