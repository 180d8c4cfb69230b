"""Reads Dynamo's account of a graph break or of a frame that it gave up on."""

import re
from typing import NamedTuple

_USER_STACK = re.compile(
    r"(?:User code traceback|in the following user code|from user code at):\n(.*?)"
    r"(?:\nTraceback \(|\Z)",
    re.DOTALL,
)
# How torch 2.1 wraps a reason.
_OLDEST_FORM = re.compile(r"^Graph break: (?=.)|\s*from user code at:$")
_FRAME = re.compile(r'^  File "(.*)", line (\d+), in (.*)(?:\n    (.*))?', re.MULTILINE)
_PLACE = re.compile(r" in user code at (.*):(\d+)$", re.MULTILINE)
_EXPLAINED = re.compile(
    r"^(?:Graph Break Reason: |[\w.]+\.Unsupported: )?(\S.*)\n  Explanation: (.*)", re.MULTILINE
)
_BARE_REASON = re.compile(
    r"^(?:(?:Graph Break )?Reason: (?:Unsupported: )?|torch\._dynamo\.exc\.\w+: )(.*)", re.MULTILINE
)
_INCIDENTAL = re.compile(r" at 0x[0-9a-f]+| in file (?:`[^`]*`|/\S+)")
_OUTPUT = re.compile(
    r"builtin(?: operator `|: |Variable\()print\b|logging\.Logger methods", re.IGNORECASE
)
# By what Dynamo calls the break, or called it before torch 2.7.
_BREAK_CATEGORIES = (
    (
        "control_flow",
        re.compile(r"Data-dependent (?:branching|assertion|jump)|^Dynamic control flow"),
    ),
    (
        "host_read",
        re.compile(
            r"Tensor\.(?:item|tolist|numpy)\b|[Dd]ata dependent operator|^repr\(\) on tensor"
        ),
    ),
    ("dynamic_shape", re.compile(r"[Dd]ynamic shape operator|data-dependent")),
    (
        "explicit",
        re.compile(
            r"Call to `torch\._dynamo|torch\.compiler\.disable|Forced graph|function graph_break"
        ),
    ),
    ("random", re.compile(r"random|RNG", re.IGNORECASE)),
    ("side_effect", re.compile(r"side.effect|mutat", re.IGNORECASE)),
    ("unsupported_call", re.compile(r"builtin|function|method|call|operator", re.IGNORECASE)),
)
_FALLBACK_CATEGORIES = (
    ("cache_full", re.compile(r"recompile.limit|cache_size_limit")),
    ("break_in_loop", re.compile(r"graph break in loop")),
    ("explicit", re.compile(r"skip_frame")),
    ("exception", re.compile(r"Observed exception")),
)

# Dynamo raises these even under `suppress_errors`.
NEVER_SUPPRESSED = (
    "UncapturedHigherOrderOpError",
    "ResumePrologueTracingError",
    "CompileOnOneRankUnsupported",
    "PrecompileError",
)


class Frame(NamedTuple):
    file: str
    line: int
    name: str | None
    source_line: str | None = None


class Reason(NamedTuple):
    # Dynamo's own name for it.
    kind: str
    explanation: str

    @property
    def break_category(self) -> str:
        is_output = _OUTPUT.search(self.explanation)
        return "side_effect" if is_output else self._category(_BREAK_CATEGORIES)

    @property
    def fallback_category(self) -> str:
        return self._category(_FALLBACK_CATEGORIES)

    def _category(self, patterns: tuple[tuple[str, re.Pattern[str]], ...]) -> str:
        found = (category for category, pattern in patterns if pattern.search(self.kind))
        return next(found, "unsupported_code")


class Break(NamedTuple):
    # Outermost first. It begins with the frames that called the compiled function.
    stack: list[Frame]
    reason: Reason
    # Why the frame could not be split there, if it could not.
    obstacle: Reason | None
    trigger: str | None


def reasons(text: str) -> list[Reason]:
    """Those in an error's message, or else its first line."""
    explained = [
        Reason(kind, _INCIDENTAL.sub("", explanation).strip() or kind)
        for kind, explanation in _EXPLAINED.findall(text)
    ]
    bare = _BARE_REASON.search(text)
    first_line = _INCIDENTAL.sub("", bare[1] if bare else text.strip().partition("\n")[0])
    first_line = _OLDEST_FORM.sub("", first_line).strip("'") or first_line
    return explained or [Reason(first_line, first_line)]


def parse_break(payload: str) -> Break:
    stack = _USER_STACK.search(payload)
    # A repeated break is printed without its stack.
    frames = (
        _FRAME.findall(stack[1]) if stack else [(*at, "", "") for at in _PLACE.findall(payload)]
    )
    # torch's own traceback comes after the user's, and repeats the reasons.
    head = payload[: stack.start()] if stack else payload
    first, *later = reasons(head if "  Explanation: " in head else payload)
    trigger = "call" if "attempting to trace CALL" in head else None
    return Break(
        [
            Frame(file, int(line), name or None, code.strip() or None)
            for file, line, name, code in frames
        ],
        first,
        later[-1] if later and "While handling this graph break" in head else None,
        trigger or ("if" if "branching" in first.kind else None),
    )
