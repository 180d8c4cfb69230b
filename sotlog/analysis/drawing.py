"""Op graphs and backward graphs in Graphviz's language, and as pictures."""

import base64
import itertools
import json
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence

from sotlog.analysis.database import Row
from sotlog.analysis.ir_text import Style
from sotlog.analysis.prints import Print
from sotlog.analysis.wording import place_of
from sotlog.core.errors import SotlogError
from sotlog.core.text import printable
from sotlog.ir.dialects import DIALECTS

_WIDEST_LABEL = 44
# A process of its own can be stopped, and its warnings about the machine's fonts reach nobody.
_GRAPHVIZ = """
import base64, json, sys, pygraphviz
for dot in json.load(sys.stdin):
    picture = pygraphviz.AGraph(string=dot).draw(format=sys.argv[1], prog="dot")
    print(base64.b64encode(picture).decode(), flush=True)
"""


def _quoted(*lines: str | None) -> str:
    half = _WIDEST_LABEL // 2
    shown = (printable(line) for line in lines if line)
    text = "\n".join(s if len(s) <= _WIDEST_LABEL else f"{s[:half]}…{s[-half:]}" for s in shown)
    # JSON's escapes for quotes, backslashes and newlines are also those of DOT.
    return json.dumps(text.expandtabs(1).replace("&", "&amp;"), ensure_ascii=False)


def _node(number: int, label: str, *, computes: bool) -> str:
    role, fill = ("op", "#dbe9f6") if computes else ("end", "#eeeeee")
    return f'n{number} [label={label}, class={role}, fillcolor="{fill}"];'


def _digraph(name: str | None, statements: Iterable[str]) -> str:
    head = [
        f"digraph {_quoted(name)} {{",
        'graph [fontname="monospace", fontsize=10, ranksep=0.3, nodesep=0.2];',
        'node [shape=box, style="rounded,filled", fontname="monospace", fontsize=10, height=0.3];',
        "edge [arrowsize=0.6];",
    ]
    return "\n".join([*head, *statements, "}\n"])


def first_ops(source: Print, most: int) -> set[int]:
    """The positions of so many ops, and of the inputs that they read."""
    inputs = DIALECTS[str(source.dialect)].source_ops
    others = (position for position, op in enumerate(source.ops) if op.op not in inputs)
    first = set(itertools.islice(others, most))
    read = {value for position in first for value in source.ops[position].operands}
    return first | {at for at, op in enumerate(source.ops) if not read.isdisjoint(op.results)}


def op_graph(source: Print, style: Style, only: set[int] | None = None) -> str:
    """A node for each op, an edge for each use of a value, and a box around each region."""
    dialect = DIALECTS[str(source.dialect)]
    ops = {at: op for at, op in enumerate(source.ops) if only is None or at in only}
    children: dict[int | None, dict[int, list[int]]] = {}
    makers: dict[str, int] = {}
    for position, op in ops.items():
        children.setdefault(op.parent, {}).setdefault(op.region, []).append(position)
        makers |= dict.fromkeys((*op.results, *op.region_arguments), position)

    def nodes(positions: list[int]) -> Iterator[str]:
        for position in positions:
            op = ops[position]
            is_named = dialect.is_input_or_output(op)
            label = _quoted(
                op.op or "?",
                dialect.name_of(op) if is_named else None,
                (style.shapes and op.symbolic_shape) or ", ".join(op.result_types),
                source.place(position) if style.lines else None,
            )
            yield _node(position, label, computes=not is_named)
            for region, inner in children.get(position, {}).items():
                yield f"subgraph cluster_{position}_{region} {{"
                yield f"label={_quoted(f'{op.op}, region {region}')}; style=dashed;"
                yield from nodes(inner)
                yield "}"
                yield f"n{inner[-1]} -> n{position} [style=dashed];"

    uses = ((makers.get(value), at) for at, op in ops.items() for value in op.operands)
    edges = (f"n{maker} -> n{user};" for maker, user in uses if maker is not None)
    return _digraph(source.subgraph, [*nodes(children.get(None, {}).get(0, [])), *edges])


def backward_graph(nodes: Sequence[Row]) -> str:
    """From rows of `grad_nodes`, numbered by position. An edge points as the gradient flows."""
    known = {row["node"]: at for at, row in enumerate(nodes)}
    boxes = (
        _node(at, _quoted(row["name"], place_of(row)), computes=bool(row["next_ids"]))
        for at, row in enumerate(nodes)
    )
    flows = ((at, target) for at, row in enumerate(nodes) for target in row["next_ids"] or ())
    edges = (f"n{at} -> n{known[target]};" for at, target in flows if target in known)
    return _digraph("backward", [*boxes, *edges])


def pictures(graphs: Sequence[str], format: str, seconds: float | None = None) -> list[bytes]:
    """With `seconds`, the first of them: those that were drawn before a failure or that time."""
    command = [sys.executable, "-P", "-c", _GRAPHVIZ, format]
    try:
        given = json.dumps(graphs).encode()
        done = subprocess.run(command, input=given, capture_output=True, timeout=seconds)
        if done.returncode and seconds is None:
            raise SotlogError(f"Graphviz failed: {done.stderr.decode(errors='replace')}")
        printed = done.stdout
    except subprocess.TimeoutExpired as stopped:
        printed = stopped.stdout or b""
    return [base64.b64decode(line) for line in printed.split(b"\n")[:-1]]
