"""Calls of compiled functions, and the subgraphs that run inside them. These run every step."""

import itertools
import threading
from time import perf_counter_ns, time_ns
from typing import Any
from weakref import ref

from sotlog.recording.recorder import PlainEvent, Recording, recorder
from sotlog.recording.session import position, session

_MAX_TRACKED_OUTPUTS = 512

# The call's index, the position outside it, and when it began.
Call = tuple[int, tuple[int | None, int], int]


class _ThisThread(threading.local):
    # The subgraph being called.
    subgraph: str | None = None

    def __init__(self) -> None:
        # Written when the call ends. Between subgraphs the caches are cold, and each write
        # would take ten times as long.
        self.finished_subgraphs: list[tuple[int, str, float, list[str]]] = []


this_thread = _ThisThread()
_call_numbers = itertools.count()
# By the id of a tensor: a reference that shows it is still that tensor, and its subgraph.
_producers: dict[int, tuple[ref[Any], str]] = {}


def enter_call() -> Call:
    call, depth = outside = position.get()
    number = next(_call_numbers) if call is None else call
    session.move_to(number, depth + 1)
    return number, outside, perf_counter_ns()


def leave_call(
    recording: Recording, call: Call, fields: dict[str, Any], error: BaseException | None
) -> None:
    """`fields` are those of the call's span, with at least its name."""
    number, outside, started = call
    # Read together, since a pause between the two would shift the call on the timeline.
    stopped, ended_ns = perf_counter_ns(), time_ns()
    fields["category"], fields["duration_ms"] = "call", (stopped - started) / 1e6
    if error:
        fields["error"] = type(error).__name__
    try:
        position.set((number, outside[1]))
        _write(recording, outside[1] + 1, (ended_ns, outside[1], "span", fields))
    finally:
        session.move_to(*outside)


def before_subgraph(name: str, /, *inputs: Any) -> Any:
    sources = []
    for tensor in inputs:
        made = _producers.get(id(tensor))
        if made and made[0]() is tensor and made[1] not in sources:
            sources.append(made[1])
    outer, this_thread.subgraph = this_thread.subgraph, name
    return name, sources, outer, perf_counter_ns()


def after_subgraph(state: Any, outputs: Any, error: BaseException | None) -> None:
    name, sources, this_thread.subgraph, started = state
    stopped, ended_ns = perf_counter_ns(), time_ns()
    for output in outputs or ():
        if type(output).__weakrefoffset__:  # A number has none.
            _producers[id(output)] = ref(output), name
    this_thread.finished_subgraphs.append((ended_ns, name, (stopped - started) / 1e6, sources))
    # A compiler can also be entered without its decorator, and then no call ends.
    call, depth = position.get()
    if call is None and (recording := recorder.current):
        _write(recording, depth)


forget_outputs = _producers.clear


def _write(recording: Recording, depth: int, *last: PlainEvent) -> None:
    """The calls of subgraphs that are waiting, and then `last`."""
    if len(_producers) > _MAX_TRACKED_OUTPUTS:
        for key, (tensor, _) in list(_producers.items()):
            if tensor() is None:
                _producers.pop(key, None)
    finished, this_thread.finished_subgraphs = this_thread.finished_subgraphs, []
    events: list[PlainEvent] = []
    for ended_ns, name, duration_ms, sources in finished:
        fields = {"subgraph": name, "duration_ms": duration_ms, "inputs_from": sources}
        events.append((ended_ns, depth, "subgraph_call", fields))
    recording.plain_events([*events, *last])
