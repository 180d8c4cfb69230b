"""Records PIR programs, with what their prints leave out."""

import array
import re
from collections.abc import Callable, Iterator
from typing import Any

from sotlog.adapters.compiler.calls import this_thread
from sotlog.adapters.compiler.compiles import record_print
from sotlog.adapters.compiler.user_code import is_user_file
from sotlog.adapters.hooks import Watch, watch
from sotlog.adapters.paddle.internals import module
from sotlog.core.interruptions import Ignoring
from sotlog.logtext.paddle.prints import CAPTURED, around_passes
from sotlog.recording.paths import stored_path
from sotlog.recording.recorder import Recording, recorder
from sotlog.recording.session import session

Place = tuple[str, int | None] | None

# These are made wherever they are first needed, and belong to no line.
UNPLACED_OPS = ("pd_op.data", "builtin.parameter", "builtin.shadow_output")
_STACK_LINE = re.compile(r'\s*File "(.*)", line (\d+)')


def install() -> None:
    runnable = module("jit.dy2static.pir_partial_program").RunnableProgram
    watch(runnable, "apply_pir_program_pass", _watch_passes)


def walk(block: Any) -> Iterator[Any]:
    """The ops in the order in which they are printed."""
    for op in block.ops:
        yield op
        for inner in op.blocks():
            yield from walk(inner)


def place_from_callstack(op: Any) -> Place:
    """In AST mode, each op keeps the stack that made it."""
    is_placed = op.has_attr("op_callstack") and op.name() not in UNPLACED_OPS
    stack = op.callstack if is_placed else ()
    frames = filter(None, map(_STACK_LINE.match, reversed(stack)))
    return next(((stored_path(at[1]), int(at[2])) for at in frames if is_user_file(at[1])), None)


def _prints_exactly(number: float) -> bool:
    printed = float(f"{number:g}")
    return number != number or number in (printed, array.array("f", [printed])[0])


def _exact_constants(ops: list[Any]) -> str | None:
    """The constants that the print rounds to six digits, so that a fingerprint sees them whole."""
    numbers = []
    for op in ops:
        with Ignoring(Exception):  # Python cannot hold every type of attribute.
            for _, value in sorted(op.attrs().items()):
                values = value if isinstance(value, list) else [value]
                numbers += [n for n in values if type(n) is float and not _prints_exactly(n)]
    return " ".join(map(repr, numbers)) or None


def _places(ops: list[Any], place_of: Callable[[Any], Place]) -> dict[str, object]:
    places = [place_of(op) or (None, None) for op in ops]
    if not any(file for file, _ in places):
        return {}
    return {"op_files": [file for file, _ in places], "op_lines": [line for _, line in places]}


def record_subgraph(
    recording: Recording,
    program: Any,
    place_of: Callable[[Any], Place],
    *,
    name: str,
    **columns: object,
) -> None:
    """Call it before the first run, which adds to the program."""
    ops = list(walk(program.global_block()))
    recorder.event("subgraph", name=name, **columns, constants=_exact_constants(ops))
    text = None
    if session.collects("ir", "shapes"):
        from sotlog.adapters.paddle.shapes import with_symbolic_shapes

        text = with_symbolic_shapes(program)
        if text is None:
            recorder.report(f"Paddle could not infer the symbolic shapes of {name}.", "shapes")
    record_print(recording, name, CAPTURED, "pir", text or str(program), **_places(ops, place_of))


def _record_stage(runnable: Any, moment: str) -> None:
    """A subgraph's passes run lazily, inside its first call."""
    recording = recorder.active()
    if recording is None or this_thread.subgraph is None:
        return
    for direction in ("forward", "backward"):
        program = getattr(runnable, f"{direction}_program")
        if program is not None and (ops := list(walk(program.global_block()))):
            stage, places = around_passes(direction, moment), _places(ops, place_from_callstack)
            record_print(recording, this_thread.subgraph, stage, "pir", str(program), **places)


def _watch_passes(runnable: Any, /, *_: Any) -> Watch:
    if session.collects("ir", "passes"):
        _record_stage(runnable, "before")
        if (yield).error is None:
            _record_stage(runnable, "after")
