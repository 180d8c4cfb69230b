"""Words what came of a compile by bytecode capture."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sotlog.logtext.mindspore.breaks import first_sentence
from sotlog.logtext.mindspore.captures import Capture, Frame

_CACHE_TRAP = "Bytecode capture fails while the compile cache is on, so the function runs eagerly."
_LOOP = "A break inside a loop makes the whole function run eagerly."
_GAVE_UP = "MindSpore captured no graph, and will not try again."
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")


class Call(NamedTuple):
    callee: Frame
    # The nearest frame of the user's above it, and its line.
    caller: Frame
    line: int | None
    depth: int


def break_reason(capture: Capture) -> str | None:
    stop = capture.stop
    if stop and capture.stop_detail and stop.native_type == "StopTraceFunc_Trace_Fail":
        return f"{stop.reason}: {first_sentence(capture.stop_detail)}"
    if stop and capture.refused and stop.native_type == "StopTraceFunc_Type_Unsupported":
        return "{}: {} is in the module {}, which MindSpore does not trace".format(
            stop.reason, *capture.refused
        )
    return stop.reason if stop else None


def fallback_columns(capture: Capture, is_cache_on: bool) -> dict[str, object]:
    """Its place is that of the break, unless there was an error or no break."""
    if capture.error:
        return {
            "category": "other" if is_cache_on else "exception",
            "reason": _CACHE_TRAP if is_cache_on else "MindSpore failed while compiling it.",
            "detail": first_sentence(capture.error),
        }
    if capture.stopped_in_loop:
        return {"category": "break_in_loop", "reason": _LOOP, "detail": break_reason(capture)}
    category = "unsupported_code" if capture.stop else "other"
    return {"category": category, "reason": _GAVE_UP, "detail": break_reason(capture)}


def user_calls(capture: Capture, is_user_file: Callable[[str], bool]) -> Iterator[Call]:
    """The frames of MindSpore's own layers and of comprehensions are passed over."""
    depths = {id(capture.root): 0}
    for frame in capture.calls:
        if not is_user_file(frame.code.file) or frame.code.name in COMPREHENSIONS:
            continue
        below, caller = frame, frame.caller
        while caller and id(caller) not in depths:
            below, caller = caller, caller.caller
        assert caller
        depths[id(frame)] = depths[id(caller)] + 1
        yield Call(frame, caller, below.called_at, depths[id(frame)])
