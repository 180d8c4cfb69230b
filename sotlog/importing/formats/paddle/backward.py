"""The files that a backward pass dumps. Those of one pass differ only in how their names end."""

import collections
import hashlib
import math
import re

from sotlog.importing.formats.paddle.events import FRAMEWORK
from sotlog.importing.scanning.places import is_user_file
from sotlog.importing.scanning.rows import ImportedRun, LogSite, Process, Spot
from sotlog.importing.scanning.rules import Dump, DumpFormat
from sotlog.logtext.paddle import backward
from sotlog.logtext.paddle.backward import Edge, Frame, Node, Tensor

_SITE = LogSite(FRAMEWORK, "backward")
_ENDING = re.compile(r"(?:backward_graph|ref_forward_graph|call_stack|grad_tensors)[^/]*$")
_BEGINNINGS = {
    "graph": re.compile(r'digraph G \{\n\s*node_\d+\[label="[^"\n]*\\n(?:Ptr|GradNode): 0x'),
    "stacks": re.compile(r"Note : If you want to see the call stack|GradNodeBase \S+ ptr : 0x"),
    "tensors": re.compile(r"(?:Variable: .*\n)?  - lod: .*\n  - place: "),
}
# The Print op writes the same lines into a job's log.
_NOT_A_TENSOR = re.compile(r"^(?!Variable: |  - |$)", re.MULTILINE)


def _kind_of(text: str) -> str | None:
    kind = next((kind for kind, start in _BEGINNINGS.items() if start.match(text)), None)
    if kind == "tensors" and _NOT_A_TENSOR.search(text.rpartition("\n")[0].rpartition("\n")[0]):
        return None
    return "forward" if kind == "graph" and "\\nGradNode: 0x" in text else kind


def _from_the_loss(nodes: dict[str, Node], edges: list[Edge]) -> dict[str, list[str]]:
    """Each node with those that its gradients flow to, breadth first."""
    following = collections.defaultdict(list)
    for edge in edges:
        following[edge.source].append(edge.target)
    targets = {edge.target for edge in edges}
    queue = collections.deque(key for key in (*following, *nodes) if key not in targets)
    ordered: dict[str, list[str]] = {}
    while queue:
        if (key := queue.popleft()) not in ordered:
            ordered[key] = following[key]
            queue.extend(ordered[key])
    return ordered | {key: following[key] for key in nodes if key not in ordered}


def _statistics(tensor: Tensor) -> dict[str, object]:
    columns: dict[str, object] = {"shape": tensor.shape, "dtype": tensor.dtype}
    if (values := tensor.values) is not None:
        columns["nan_count"] = nans = sum(map(math.isnan, values))
        columns["inf_count"] = sum(map(math.isinf, values))
        columns["norm"] = math.nan if nans else math.hypot(*values)
    return columns


class _Passes:
    """Those of one rank."""

    def __init__(self, run: ImportedRun, process: Process) -> None:
        self._run, self._process = run, process
        self._graphs: set[str] = set()

    def read(self, dumps: list[Dump]) -> list[Dump]:
        texts: dict[str, tuple[str, str]] = {}
        unread = []
        for dump in dumps:
            kind = _kind_of(text := dump.text())
            if kind is None or kind in texts:
                unread.append(dump)
                continue
            texts[kind] = dump.log_file, text
            lines = {n: line for n, line in enumerate(text.split("\n"), 1) if line.strip()}
            self._process.logs(_SITE, list(lines.values()), dump.log_file, lines)
        log_file, dot = texts.get("graph", ("", ""))
        nodes, edges = backward.graph_in(dot)
        stacks = backward.stacks_in(texts.get("stacks", ("", ""))[1])
        makers = self._add_graph(log_file, nodes, edges, stacks)
        if "tensors" in texts:
            self._add_gradients(*texts["tensors"], edges, makers)
        return unread

    def _place(self, stack: list[Frame]) -> dict[str, object]:
        frame = next((frame for frame in reversed(stack) if is_user_file(frame.file)), None)
        return frame._replace(file=self._run.stored_path(frame.file))._asdict() if frame else {}

    def _add_graph(
        self, file: str, nodes: dict[str, Node], edges: list[Edge], stacks: dict[int, list[Frame]]
    ) -> dict[str, dict[str, object]]:
        """Returns the columns that name each node."""
        following = _from_the_loss(nodes, edges)
        numbers = {key: number for number, key in enumerate(following)}
        rows: list[dict[str, object]] = []
        for key, targets in following.items():
            name = nodes[key].name
            # FLAGS_enable_unique_name makes exp1GradNode of ExpGradNode.
            op = backward.op_of(name, unique_names=name[:1].islower())
            place = self._place(stacks.get(nodes[key].address, []))
            rows.append({"op": op, "next_ids": [numbers[target] for target in targets], **place})
        structure = [
            (row["op"] or nodes[key].name, row) for key, row in zip(numbers, rows, strict=True)
        ]
        graph = hashlib.sha256(repr(structure).encode()).hexdigest()[:16]
        named: dict[str, dict[str, object]] = {
            key: {"graph": graph, "node": number, "name": nodes[key].name}
            for key, number in numbers.items()
        }
        if graph not in self._graphs:
            self._graphs.add(graph)
            for (key, targets), row in zip(following.items(), rows, strict=True):
                names, at = (
                    [nodes[target].name for target in targets],
                    Spot(file, nodes[key].log_line),
                )
                self._process.event("grad_node", at, **named[key], **row, next_nodes=names)
        return named

    def _add_gradients(
        self, file: str, text: str, edges: list[Edge], nodes: dict[str, dict[str, object]]
    ) -> None:
        """A tensor is dumped for each edge, in the same order."""
        tensors = list(backward.tensors_in(text))
        rows = list(map(_statistics, tensors))
        if len(edges) == len(tensors) and all(
            edge.label.endswith(str(tensor.shape))
            for edge, tensor in zip(edges, tensors, strict=True)
        ):
            received = collections.defaultdict(list)
            for edge, row in zip(edges, rows, strict=True):
                is_finite = not (row["nan_count"] or row["inf_count"]) if "norm" in row else None
                received[edge.target].append(is_finite)
                row.update(nodes[edge.source])
                if is_finite is False and (inputs := received[edge.source]) and None not in inputs:
                    row["is_origin"] = all(inputs)
        for tensor, row in zip(tensors, rows, strict=True):
            self._process.event("gradient", Spot(file, tensor.log_line), **row)


def _read(run: ImportedRun, dumps: list[Dump]) -> list[Dump]:
    passes = collections.defaultdict(list)
    for dump in dumps:
        passes[dump.rank, _ENDING.sub("", dump.log_file)].append(dump)
    ranks = {
        rank: _Passes(run, run.new_process(rank))
        for rank in dict.fromkeys(dump.rank for dump in dumps)
    }
    return [dump for (rank, _), files in passes.items() for dump in ranks[rank].read(files)]


DUMPS = DumpFormat("Paddle's backward dumps", lambda _, head: _kind_of(head) is not None, _read)
