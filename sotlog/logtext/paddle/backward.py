"""The files that Paddle dumps in a backward pass: graphs, call stacks and gradients."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

_OP_NODE = re.compile(r"(\w+?)GradNode(?:Final)?")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_NODE = re.compile(r'\s*(node_\d+)\[label="([^"\\]*)\\nPtr: (0x[0-9a-f]+)')
_EDGE = re.compile(r'\s*(node_\d+)->(node_\d+)(?:\[label="([^"]*)")?')
_STACK = re.compile(r"ptr : (0x[0-9a-f]+) call stack: ?\n((?:  .*+\n)*+)")
_FRAME = re.compile(r'^  File "([^"\n]*)", line (\d{1,9}|None), in (.*)', re.MULTILINE)
_FIELD = re.compile(r"  - (\w+): (.*)")


class Frame(NamedTuple):
    file: str
    line: int | None
    function: str


class Node(NamedTuple):
    name: str
    address: int
    # In its file, from 1.
    log_line: int


class Edge(NamedTuple):
    source: str
    target: str
    # Ends with the gradient's dtype and shape.
    label: str


class Tensor(NamedTuple):
    log_line: int
    shape: list[int]
    dtype: str | None
    # None unless all the elements were printed as real numbers.
    values: list[float] | None


def op_of(name: str, unique_names: bool) -> str | None:
    """The forward op of a node. None for a parameter, a compiled region or a PyLayer."""
    match = _OP_NODE.fullmatch(name)
    if not match or name.startswith("Dy2St"):
        return None
    op = match[1].rstrip("0123456789") if unique_names else match[1]
    return _WORD_START.sub("_", op).lower()


def graph_in(dot: str) -> tuple[dict[str, Node], list[Edge]]:
    """The edges are in the order in which the pass took them."""
    nodes, edges = {}, []
    for number, line in enumerate(dot.split("\n"), 1):
        if found := _NODE.match(line):
            nodes[found[1]] = Node(found[2], int(found[3], 16), number)
        elif found := _EDGE.match(line):
            edges.append(Edge(found[1], found[2], found[3] or ""))
    return nodes, [edge for edge in edges if edge.source in nodes and edge.target in nodes]


def stacks_in(text: str) -> dict[int, list[Frame]]:
    """By the address of the node, outermost first. They need FLAGS_call_stack_level=3."""
    return {
        int(address, 16): [
            Frame(file, int(line) if line.isdecimal() else None, function)
            for file, line, function in _FRAME.findall(stack)
        ]
        for address, stack in _STACK.findall(text)
    }


def _values(printed: str, shape: list[int]) -> list[float] | None:
    try:
        values = list(map(float, printed.strip("[]").split()))
    except ValueError:
        return None
    return values if printed.endswith("]") and len(values) == math.prod(shape) else None


def tensors_in(text: str) -> Iterator[Tensor]:
    fields: dict[str, str] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if found := _FIELD.match(line):
            fields[found[1]] = found[2]
            if found[1] == "data" and "shape" in fields:
                shape = list(map(int, re.findall(r"\d{1,18}", fields["shape"][:1000])))
                yield Tensor(number, shape, fields.get("dtype"), _values(found[2], shape))
                fields = {}
