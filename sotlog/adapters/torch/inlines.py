"""The calls that Dynamo traces through, which its trace does not report."""

from typing import Any

from sotlog.adapters.compiler import secrets
from sotlog.adapters.compiler.user_code import is_user_code
from sotlog.adapters.hooks import Watch, watch
from sotlog.adapters.torch import places
from sotlog.adapters.torch.attempt import Attempt, Inline, current
from sotlog.adapters.torch.internals import module
from sotlog.logtext.torch.breaks import Frame
from sotlog.recording.origins import Origin
from sotlog.recording.sources import record_source


def install() -> None:
    # A hook around the tracing itself would show in the stacks that torch prints.
    tracer = module("_dynamo.symbolic_convert").InliningInstructionTranslator
    watch(tracer, "__init__", _watch_tracer)


def _watch_tracer(tracer: Any, /, *_: Any, **__: Any) -> Watch:
    if (yield).error is None and (attempt := current.attempt):
        attempt.catch_up(module("_guards").CompileContext.get().attempt)
        if is_user_code(tracer.f_code) and attempt.recording.is_first(
            ("globals", id(tracer.f_code))
        ):
            secrets.learn_globals(tracer.f_code, tracer.f_globals)
        if attempt.stop is None:
            caller = Origin(tracer.parent.f_code, tracer.parent.lineno)
            attempt.inlines.append(Inline(caller, tracer.f_code, tracer.inline_depth))
            places.note_file(tracer.f_code.co_filename)


def open_calls(inlines: list[Inline], stack: list[Frame]) -> list[Inline]:
    """Those of the latest calls at each depth that the stack of a break passes through."""
    chain: list[Inline] = []
    for inline in inlines:
        chain[inline.depth - 1 :] = [inline]
    for length in range(min(len(chain), len(stack) - 1), 0, -1):
        pairs = zip(stack[-length - 1 :], chain[:length], strict=False)
        if all(places.is_at(frame, inline.caller) for frame, inline in pairs):
            return chain[:length]
    return []


def traced_stack(attempt: Attempt, stack: list[Frame]) -> list[Origin]:
    """The frames of a break from the traced function on. Empty if one of them is unknown.

    A generator is resumed away from the call that made it, so the calls do not give its stack.
    """
    root = attempt.traced_code or attempt.start.code
    codes = dict.fromkeys(inline.callee for inline in reversed(attempt.inlines))
    # The callers of the traced function come first.
    first = next((at for at, frame in enumerate(stack) if places.is_in(frame, root)), len(stack))
    origins = [Origin(root, frame.line) for frame in stack[first : first + 1]]
    for frame in stack[first + 1 :]:
        code = next((code for code in codes if places.is_in(frame, code)), None)
        if code is None:
            return []
        origins.append(Origin(code, frame.line))
    return origins


def record_inlines(attempt: Attempt) -> None:
    """Only the user's functions count, as callees and towards the depth."""
    stop = attempt.stop
    stopped = {id(inline) for inline in stop.open_calls} if stop else set()
    chain: list[Inline] = []
    for inline in attempt.inlines:
        chain[inline.depth - 1 :] = [inline]
        if not _is_listed(inline, attempt):
            continue
        record_source(attempt.recording, inline.callee)
        callers = (call.caller for call in reversed(chain) if is_user_code(call.caller.code))
        is_stopped = id(inline) in stopped
        attempt.event(
            "inline",
            **next(callers, attempt.start).columns(),
            callee=Origin(inline.callee, None).function,
            depth=sum(_is_listed(call, attempt) for call in chain),
            inlined=not is_stopped,
            reason=stop.cause.reason if stop and is_stopped else None,
        )


def _is_listed(inline: Inline, attempt: Attempt) -> bool:
    code = inline.callee
    is_behind_wrapper = code is attempt.start.code and code is not attempt.traced_code
    is_comprehension = code.co_name.startswith("<") and code.co_name != "<lambda>"
    return is_user_code(code) and not is_behind_wrapper and not is_comprehension
