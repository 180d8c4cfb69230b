"""Backward passes: marks the events inside them, and records their graphs on request."""

import contextlib
import hashlib
import re
import tempfile
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from sotlog.adapters.hooks import Watch, watch
from sotlog.adapters.paddle import forward_lines, gradients
from sotlog.adapters.paddle.forward_lines import Maker, tracking
from sotlog.adapters.paddle.internals import module
from sotlog.core.errors import notify_once
from sotlog.journal.format import IN_BACKWARD
from sotlog.recording.recorder import Recording, recorder
from sotlog.recording.session import position, session

_OP_NODE = re.compile(r"(\w+?)GradNode(?:Final)?")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")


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
    # Whether a block was entered since the last backward pass.
    block_is_pending = False


# By graph: the nodes that are recorded.
_members: dict[str, set[int]] = {}


def install() -> None:
    eager = module("framework").core.eager
    watch(eager, "run_backward", _watch_backward)
    watch(eager, "run_partial_grad", _watch_backward)


def apply_settings() -> None:
    everywhere = session.collects("backward") and not _State.restricted
    tracking.switch(everywhere or tracking.open_blocks > 0)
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
                glog.capture()
                stack.enter_context(guard(verbosity))
        _State.restricted = _State.block_is_pending = True
        tracking.open_blocks += 1
        apply_settings()
        try:
            yield
        finally:
            tracking.open_blocks -= 1
            apply_settings()


def _op_of(name: str, unique_names: bool) -> str | None:
    match = _OP_NODE.fullmatch(name)
    if not match or name.startswith("Dy2St"):
        return None
    op = match[1].rstrip("0123456789") if unique_names else match[1]
    return _WORD_START.sub("_", op).lower()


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
        nodes.append(_Node(native, name, _op_of(name, unique_names), inputs))
    return nodes


def _structure(nodes: list[_Node]) -> str:
    """Unique names count up from step to step, so the ops stand for them."""
    shape = [(node.op or node.name, node.inputs) for node in nodes]
    return hashlib.sha256(repr((shape, _State.restricted)).encode()).hexdigest()[:16]


def _record_graph(graph: str, nodes: list[_Node], makers: dict[int, Maker]) -> set[int]:
    members = set()
    for index, node in enumerate(nodes):
        maker = makers.get(node.native.node_ptr())
        if _State.restricted and not (maker and maker.in_block):
            continue
        members.add(index)
        following = [target for target in node.inputs if target is not None]
        recorder.event(
            "grad_node",
            graph=graph,
            node=index,
            name=node.name,
            op=node.op,
            next_nodes=[nodes[target].name for target in following],
            next_ids=following,
            **(
                {"function": maker.function, "file": maker.file, "line": maker.line}
                if maker
                else {}
            ),
        )
    return members


def _watch_backward(outputs: list[Any], *rest: Any) -> Watch:
    call, depth = position.get()
    session.move_to(call, depth | IN_BACKWARD)
    try:
        wanted = _State.block_is_pending if _State.restricted else session.collects("backward")
        if wanted and (recording := recorder.active()):
            yield from _watch_recorded_pass(recording, outputs, rest)
        else:
            yield None
    finally:
        session.move_to(call, depth)


def _watch_recorded_pass(recording: Recording, outputs: list[Any], rest: tuple[Any, ...]) -> Watch:
    measured: list[dict[str, object]] = []
    arguments = None
    with contextlib.ExitStack() as stack:
        _State.block_is_pending = tracking.open_blocks > 0
        nodes = _walk(outputs)
        graph = _structure(nodes)
        is_new = recording.is_first(("backward", graph))
        # From 3.3 the last argument is a folder to dump the graph to, or None.
        if is_new and rest[-1] is None:
            dump = stack.enter_context(tempfile.TemporaryDirectory(prefix="sotlog-"))
            arguments = (outputs, *rest[:-1], dump)
        for index, node in enumerate(nodes if session.collects("backward", "grads") else []):
            if gradients.can_hook(node.op, len(node.inputs)) and (
                is_new or index in _members[graph]
            ):
                hook = gradients.hook_node(node.native, measured, node=index, name=node.name)
                stack.callback(hook.remove)
        started = time.perf_counter_ns()
        error = (yield arguments).error
        duration_ms = (time.perf_counter_ns() - started) / 1e6
        if is_new:
            folder = (arguments or rest)[-1]
            makers = forward_lines.read_dump(folder) if isinstance(folder, str) else {}
            _members[graph] = _record_graph(graph, nodes, makers)
        rows = [row for row in measured if row["node"] in _members[graph]]
        if session.collects("backward", "grads") and not _State.restricted:
            rows += gradients.of_parameters()
        for row in rows:
            recorder.event("gradient", graph=graph, **row)
        failure = error and type(error).__name__
        recorder.event(
            "span", name="backward", category="backward", duration_ms=duration_ms, error=failure
        )
