"""The messages of SOT_LOG_LEVEL. They have no level or end mark, so their shapes tell them."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sotlog.logtext.paddle.breaks import MESSAGE_GOES_ON

_LINE = r".*+\n"
_CACHE = r"\[Cache\]:? "
_CALLBACK = r"\[eval_frame_callback\] "
_GUARD = r"(?P<guard>lambda frame: .*+\n|def built_guard_fn.*+\n(?:    (?:_sot|return ).*+\n)*+)?"
# 2.6 spells it StatmentIR.
_SIR = (
    r"(?P<text>State?mentIR: (?P<name>SIR_\d++) *+\n"
    r"(?:  (?:inputs|params|outputs|statements):.*+\n)*+(?:    \w++ *+\|\|.*+\n)*+)"
)
_BYTECODE = (
    r"(?:[ \d]{2,}+(?:>>[ \d]++|-1 |(?:-- ++)?+L\d++: ++|-- ++)?+(?<=[ \d>:L-]{10})"
    r"[A-Z]{2}.*+\n\n?+"
    r"|Disassembly of <code.*+\n|ExceptionTable:\n|  L?\d+ to L?\d+ -> .*+\n)*+"
)
# From Python 3.13, a listing has no offsets.
_FIRST_INSTRUCTION = (
    r"(?:[ \d]{14,}+(?<= 0 )(?:RESUME|[A-Z]++_[A-Z])"
    r"|[ \d-]{12,}+(?<=  )(?:RESUME |COPY_FREE_VARS |MAKE_CELL |RETURN_GENERATOR\b))"
)
_REASON = r'(?:File ".*caused by\n    )*+.*+\n'
_TRACEBACKS = (
    r"(?:Traceback \(most recent call last\):\n(?:  .*+\n)*+"
    rf"(?:(?:paddle\.jit\.|\w+(?:Error|Exception)\b).*+\n(?:{MESSAGE_GOES_ON}.*+\n)*+)?+"
    r"(?:\n++(?:During handling of|The above exception was) .*+\n\n?+)?+)*+"
)
_UNTIL_NEXT = r"(?:[^\[\n]++|\[(?!EXECUTOR RUN\] Start |eval_frame_callback\] ))*+\n?+"


@dataclass(frozen=True)
class Kind:
    # Empty for a message that tells nothing beyond its text.
    name: str
    verbosity: int
    start: str
    # Its named groups are what the message tells.
    rest: str = _LINE
    # Bytecode follows, as a message of its own.
    has_listing: bool = False

    @functools.cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.start + self.rest)


KINDS = (
    Kind("frame", 2, _CALLBACK + "start to translate: ", r"(?P<code>.*+)\n"),
    Kind("hit", 2, _CACHE + "Cache hit, Guard is", _LINE + _GUARD),
    Kind("ran", 2, r"\[FallbackWrapper\] start run SIR: ?\n ", _SIR),
    Kind("", 3, _CALLBACK + "OriginCode: ", has_listing=True),
    Kind("new_code", 3, _CALLBACK + "NewCode", r"(?:: |(?P<same> \(same)).*+\n", has_listing=True),
    Kind("step", 3, r"\[Translate (?=\w++(?: \d++)?\]:? \(line )", r"(?P<text>.{1,60}+).*+\n"),
    Kind("missed", 2, _CACHE + "(?:Cache miss, )?Guard is", _LINE + _GUARD),
    Kind("missed_at", 2, _CACHE + "missed at ", r"(?P<term>.*+)\n"),
    Kind("guard_raised", 2, _CACHE + "Error occurred when checking guard ", r"(?P<text>.*+)\n"),
    Kind("first_call", 2, _CACHE + "Firstly call ", r"(?P<code>.*+)\n"),
    Kind("all_missed", 2, _CACHE + "all guards missed"),
    Kind("refused", 2, _CACHE + "Exceed max ", r"(?P<what>.*+)\n"),
    Kind("", 4, _CACHE + "(?:meet global object|Guard tree):"),
    Kind("", 2, _CACHE + "(?:Guard function error|Mirror guard|missed guard|The CACHE_HIT)"),
    Kind("entered", 3, r"\[EXECUTOR RUN\] Start ", r"(?P<code>.*+)\n"),
    Kind("left", 3, r"\[EXECUTOR RUN\] End ", r"(?P<code>.*+)\n"),
    Kind("branch", 3, r"\[BreakGraph\] (?:break graph for if|jump break graph)"),
    Kind(
        "broke",
        3,
        r"\[BreakGraph\] (?:call function Break graph|FOR_ITER sim for loop failed for):",
        rf"(?:\n    | (?=\S))(?P<reason>{_REASON})",
    ),
    Kind("guarded", 3, r"\[Guard\]:? (?=lambda frame: )", r"(?P<guard>.*+)\n"),
    Kind("", 4, r"\[Guard(?: Tree)?\]:? guard_fn for "),
    Kind("traced", 2, "(?=State?mentIR: SIR_)", _SIR),
    # Something came between the heading and the SIR.
    Kind("ran", 2, " (?=State?mentIR: SIR_)", _SIR),
    Kind("", 2, r"\[FallbackWrapper\] "),
    Kind("", 2, r"start subgraph compile and execution\."),
    Kind("gave_up", 2, "Unsupported Frame is ", rf"(?P<code>.*+)\n(?P<traceback>{_TRACEBACKS})"),
    Kind("captured", 1, "Note: This fallback may be triggered by user code"),
    Kind("axes_of", 1, "Start analyse dynamic axes for ", r"(?P<code>.*+)\n"),
    Kind("", 1, r"  frame\.f_(?:loc|glob)als\['"),
    Kind("dynamic", 1, "  -> Tensor ", r"(?P<tensor>.*) with dynamic axes \[(?P<axes>[\d, ]*)\]\n"),
    Kind("", 3, r"(?:call (?:paddle\.|numpy\.|symbolic )api| {9}inputs) : "),
    Kind("", 3, r"\[(?:Resumed Function\] |Generator\] Create generator)", has_listing=True),
    Kind("", 3, r"\[(?:(?:BreakGraph|FasterGuard|call AST)\] |Executor\] code options)"),
    Kind("", 3, r"(?:Need guard value for|get_py_value from|Fallback) SymbolicVariable"),
    # A listing is not flushed, so what C++ prints can part it from its heading.
    Kind("", 3, _FIRST_INSTRUCTION, _LINE + r"\n?+" + _BYTECODE),
    Kind("", 2, r"\[Cost Model\] "),
    Kind("", 4, r"\[Opcode Pass\]: ", has_listing=True),
    # A variable, which may be a layer.
    Kind("", 4, _CALLBACK, _LINE + r"(?: ++\(\w++\): .*+\n| *+\)\n)*+"),
    Kind("", 4, r"\[CompileCache\] run sir"),
    Kind("", 4, r"<paddle\.jit\.dy2static\.\w+\.RunnableProgram object"),
    # These two lack a newline.
    Kind("", 4, r"\{'default': \[(?:\]\}\{'|'VariableBase')", _UNTIL_NEXT),
    Kind("", 5, r"\[INLINE CALL\] ", _UNTIL_NEXT),
    Kind("", 5, r"find paddle function with __module__: "),
    Kind("", 5, r" {21}with (?:__name__|results) +:"),
    Kind("", 5, r"cache hit:  \("),
)
START = f"(?:{'|'.join(kind.start for kind in KINDS)})"
_PLAIN = [re.sub(r"\(\?P<\w+>", "(?:", kind.start + kind.rest) for kind in KINDS]
# One message with its listing.
ANY = "|".join(
    plain + _BYTECODE * kind.has_listing for plain, kind in zip(_PLAIN, KINDS, strict=True)
)
FRAME_START = "[eval_frame_callback] start to translate: "

_WHICH = re.compile("|".join(f"{plain}()" for plain in _PLAIN))
_LISTING = re.compile(_BYTECODE)
_STEP = re.compile(r"(\w+)(?: (\d{1,9}))?\]:? \(line +(-?\d{1,9})\)")
_DEBUG_NAME = re.compile(r", object_\d+, ([^\s,()]+)\)")


class Message(NamedTuple):
    name: str
    verbosity: int
    # As it was printed, with its newline.
    text: str
    parts: tuple[str | None, ...] = ()


class Step(NamedTuple):
    """One simulated instruction."""

    # `Executor` for the frame itself, and `Inline`, `InlineFn` or `InlineGen` for a callee.
    executor: str
    # From 1. Paddle 3.0 does not print it.
    depth: int | None
    line: int | None


def split(text: str) -> Iterator[Message]:
    """`text` is a run of `ANY`."""
    position = 0
    while position < len(text):
        which = _WHICH.match(text, position)
        kind = KINDS[which.lastindex - 1]  # type: ignore[union-attr, operator]
        found = kind.pattern.match(text, position)
        assert found
        yield Message(kind.name, kind.verbosity, found[0], found.groups())
        position = found.end()
        if kind.has_listing and (listing := _LISTING.match(text, position)) and listing[0]:
            yield Message("", kind.verbosity, listing[0])
            position = listing.end()


def is_whole_sir(text: str) -> bool:
    """Of a `traced` message, whose last line has one space more than the others."""
    # An editor may have trimmed them. Then only an empty one is known to be whole.
    return text.endswith(("  \n", "statements:\n"))


def is_from_2_6(sir: str) -> bool:
    return sir.startswith("StatmentIR")


def step_in(message: str) -> Step | None:
    found = _STEP.match(message)
    if not found:
        return None
    line = int(found[3])
    return Step(found[1], int(found[2]) if found[2] else None, line if line > 0 else None)


def names_on_stack(text: str) -> set[str]:
    """The variables whose values the simulated instructions in `text` show."""
    return set(_DEBUG_NAME.findall(text))


def constants_named(name: str, text: str) -> set[str]:
    value = r"ConstantVariable\(((?:(?!, object_).){1,2000}+), object_\d+, "
    return set(re.findall(value + re.escape(name) + r"\)", text))
