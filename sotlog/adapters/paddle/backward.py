"""Backward passes: marks the events inside them, and records their graphs on request."""

import contextlib
import functools
import hashlib
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sotlog.adapters.hooks import Watch, surround, watch
from sotlog.adapters.paddle import forward_lines, gradients
from sotlog.adapters.paddle.forward_lines import Maker, tracking
from sotlog.adapters.paddle.internals import module
from sotlog.core.errors import notify_once
from sotlog.journal.format import IN_BACKWARD
from sotlog.logtext.paddle.backward import op_of
from sotlog.recording.recorder import Recording, recorder
from sotlog.recording.session import position, session

_ENTRY_POINTS = ("run_backward", "run_partial_grad")
# A block's nodes may belong to several losses. After this many passes without one, they are gone.
_PATIENCE = 16


class _Node(NamedTuple):
    native: Any
    name: str
    # The forward op. None for a parameter, a compiled region or a PyLayer.
    op: str | None
    # One for each input of the op: the index of a node, or None if it needs no gradient.
    inputs: list[int | None]


class _State:
    # After the first `sotlog.backward` block, only what is made in such blocks is recorded.
    restricted = False
    # How many more passes are searched for the nodes of a block.
    passes_to_search = 0
    dump_folder: str | None = None


def install() -> None:
    eager = module("framework").core.eager
    for name in _ENTRY_POINTS:
        surround(eager, name, _before_pass, _after_pass)


def _before_pass(*_: Any) -> tuple[int | None, int]:
    call, depth = outside = position.get()
    session.move_to(call, depth | IN_BACKWARD)
    return outside


def _after_pass(outside: tuple[int | None, int], *_: Any) -> None:
    session.move_to(*outside)


@functools.cache
def _record_passes() -> None:
    """Installed only on request, since it is in the way of every step."""
    eager = module("framework").core.eager
    for name in _ENTRY_POINTS:
        setattr(eager, name, _dumping(getattr(eager, name)))
    # `paddle.grad` copies nodes with their hooks, and after an error the copies abort the process.
    watch(eager, "run_partial_grad", functools.partial(_watch_pass, can_hook=False))
    watch(eager, "run_backward", functools.partial(_watch_pass, can_hook=True))
    tracking.label_silent_nodes()


def _dumping(run: Callable[..., Any]) -> Callable[..., Any]:
    """From 3.3 the last argument is a folder to dump the graph to, or None."""

    def run_and_dump(*arguments: Any) -> Any:
        folder, _State.dump_folder = _State.dump_folder, None
        return run(*arguments[:-1], folder) if folder else run(*arguments)

    return run_and_dump


def apply_settings() -> None:
    everywhere = session.collects("backward") and not _State.restricted
    tracking.switch(everywhere or tracking.open_blocks > 0)
    if everywhere or tracking.open_blocks:
        _record_passes()
    if session.collects("backward", "grads"):
        gradients.track_parameters()


@contextlib.contextmanager
def block(verbosity: int | None) -> Iterator[None]:
    """`sotlog.backward`."""
    with contextlib.ExitStack() as stack:
        if verbosity:
            from sotlog.adapters.paddle import glog

            guard = getattr(module("base.framework"), "backward_vlog_guard", None)
            if guard is None or glog.is_chosen_by_user():
                notify_once("sotlog.backward: verbosity needs Paddle 3.3, and GLOG_v unset.")
            else:
                glog.capture(raised_elsewhere=True)
                stack.enter_context(guard(verbosity))
        _State.restricted, _State.passes_to_search = True, _PATIENCE
        tracking.open_blocks += 1
        apply_settings()
        try:
            yield
        finally:
            tracking.open_blocks -= 1
            apply_settings()


def _walk(outputs: list[Any]) -> list[_Node]:
    unique_names = False
    with contextlib.suppress(ValueError):  # 3.0 has no such flag.
        (unique_names,) = module().get_flags("FLAGS_enable_unique_name").values()
    found: list[Any] = []
    indexes: dict[int, int] = {}

    def index_of(native: Any) -> int | None:
        if native is None:
            return None
        if native.node_ptr() not in indexes:
            indexes[native.node_ptr()] = len(found)
            found.append(native)
        return indexes[native.node_ptr()]

    for output in outputs:
        index_of(output.grad_fn)
    nodes = []
    for native in found:  # It grows as it is walked.
        name = native.name()
        inputs = [] if "Accumulation" in name else list(map(index_of, native.next_functions))
        nodes.append(_Node(native, name, op_of(name, unique_names), inputs))
    return nodes


def _record_graph(recording: Recording, nodes: list[_Node], makers: dict[int, Maker | None]) -> str:
    """`makers` has the nodes to record, by index. Returns the name of the graph."""
    # Unique names count up from step to step, so the ops stand for them.
    structure = [(node.op or node.name, node.inputs) for node in nodes]
    graph = hashlib.sha256(repr((structure, makers)).encode()).hexdigest()[:16]
    if not recording.is_first(("backward", graph)):
        return graph
    for index, maker in makers.items():
        node = nodes[index]
        following = [target for target in node.inputs if target is not None]
        place = (
            {"function": maker.function, "file": maker.file, "line": maker.line} if maker else {}
        )
        recorder.event(
            "grad_node",
            graph=graph,
            node=index,
            name=node.name,
            op=node.op,
            next_nodes=[nodes[target].name for target in following],
            next_ids=following,
            **place,
        )
    return graph


def _hook_nodes(nodes: list[_Node], stack: contextlib.ExitStack) -> list[gradients.Statistics]:
    """The list fills as the pass runs."""
    measured: list[gradients.Statistics] = []
    for index, node in enumerate(nodes):
        if gradients.can_hook(node.op, len(node.inputs)):
            hook = gradients.hook_node(node.native, measured, node=index, name=node.name)
            stack.callback(hook.remove)
    return measured


def _wanted_makers(nodes: list[_Node], folder: object) -> dict[int, Maker | None]:
    dumped = forward_lines.read_dump(folder) if isinstance(folder, str) else {}
    makers = {
        index: dumped.get(node.native.node_ptr()) or tracking.label_of(node.native)
        for index, node in enumerate(nodes)
    }
    if not _State.restricted:
        return makers
    makers = {index: maker for index, maker in makers.items() if maker and maker.in_block}
    is_alive = makers or tracking.open_blocks
    _State.passes_to_search = _PATIENCE if is_alive else _State.passes_to_search - 1
    return makers


def _watch_pass(outputs: list[Any], *rest: Any, can_hook: bool) -> Watch:
    wanted = _State.passes_to_search if _State.restricted else session.collects("backward")
    if not wanted or not (recording := recorder.active()):
        return
    nodes, folder = _walk(outputs), rest[-1]
    measuring = can_hook and session.collects("backward", "grads")
    with contextlib.ExitStack() as stack:
        stack.callback(_after_pass, _before_pass())
        # Every pass is dumped, because graphs of one shape may come from different lines.
        if folder is None:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sotlog-"))
            _State.dump_folder = folder
        measured = _hook_nodes(nodes, stack) if measuring else []
        started = time.perf_counter_ns()
        error = (yield).error
        stopped, ended_ns = time.perf_counter_ns(), time.time_ns()
        makers = _wanted_makers(nodes, folder)
        if not makers:
            return
        graph = _record_graph(recording, nodes, makers)
        rows = [row for row in measured if row["node"] in makers]
        if measuring and not _State.restricted:
            rows += gradients.of_parameters()
        for row in rows:
            recorder.event("gradient", graph=graph, **row)
        span = {"name": "backward", "category": "backward", "error": error and type(error).__name__}
        recording.event("span", {**span, "duration_ms": (stopped - started) / 1e6}, ended_ns)
