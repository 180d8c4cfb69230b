"""`sotlog ir`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from sotlog.analysis import ir_text
from sotlog.analysis.prints import Print
from sotlog.cli.formats import write_lines
from sotlog.cli.options import Help, StoreOption
from sotlog.core.errors import SotlogError, notify_once
from sotlog.core.output_file import replacing
from sotlog.core.text import printable
from sotlog.store import Store

_PICTURES = (".svg", ".png", ".pdf")


def ir(
    names: Annotated[
        list[str], Help("The subgraph, after the run if not the latest.", "[RUN] SUBGRAPH")
    ],
    *,
    stage: Annotated[
        str | None, Help("The stage. Default: captured, or else the first.", "STAGE")
    ] = None,
    diff: Annotated[
        str | None, Help("Show what changes from --stage to this one.", "STAGE")
    ] = None,
    rank: Annotated[int | None, Help("The rank. Default: the lowest that has it.", "N")] = None,
    shapes: Annotated[bool, Help("Add symbolic shapes, recorded with ir[shapes].")] = False,
    lines: Annotated[bool, Help("Add the source line of each op.")] = False,
    raw: Annotated[bool, Help("Print the framework's own text.")] = False,
    graph: Annotated[bool, Help("Print the graph in Graphviz's DOT language.")] = False,
    output: Annotated[
        str | None,
        Help("Draw the graph to a .svg, .png, .pdf or .dot file.", "FILE", "-o"),
    ] = None,
    store: StoreOption = None,
) -> None:
    """Print, compare or draw a subgraph's IR."""
    if len(names) > 2:
        raise SotlogError("ir takes a subgraph, or a run and a subgraph.")
    if raw + (graph or bool(output)) + bool(diff) > 1:
        raise SotlogError("choose one of --raw, --diff and --graph.")
    run, subgraph = ["latest", *names][-2:]
    source = Store(store).ir(subgraph, stage, run, rank)
    style = ir_text.Style(shapes, lines, sys.stdout.isatty() and not os.environ.get("NO_COLOR"))
    if shapes and not any(op.symbolic_shape for op in source.ops):
        notify_once("no symbolic shapes here. SOTLOG_COLLECT=ir[shapes] adds them to `captured`.")
    if raw:
        print(printable(source.text))
    elif diff:
        write_lines(ir_text.diff_lines(source, Store(store).ir(subgraph, diff, run, rank), style))
    elif graph or output:
        _draw(source, style, output)
    else:
        write_lines(ir_text.print_lines(source, style))


def _draw(source: Print, style: ir_text.Style, output: str | None) -> None:
    from sotlog.analysis import drawing

    if not source.ops:
        raise SotlogError(f"the stage {source.stage} has no ops to draw.")
    dot = drawing.op_graph(source, style)
    if output is None:
        sys.stdout.write(dot)
        return
    suffix = Path(output).suffix.lower()
    if suffix not in (".dot", ".gv", *_PICTURES):
        raise SotlogError(f"{output} must end in .dot, {', '.join(_PICTURES)}.")
    with replacing(output) as file:
        file.write(drawing.pictures([dot], suffix[1:])[0] if suffix in _PICTURES else dot.encode())
