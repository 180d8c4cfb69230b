"""Prints of PIR programs, and the stages that their headings stand for."""

import re
from typing import NamedTuple

TRACED, TRANSFORMED, CAPTURED = "traced", "transformed", "captured"
SHAPES_HEADING = "[ShapeDialect]ShapeOptimizationPass Program"

PROGRAM = r"\{\n(?: ++[(}^%].*+\n)*+(?:\}\n)?+"
HEADING_START = (
    r"(?:IR After \w+ -{5}|IR (?:before|after) lowering = |(?:Forward|Backward)Program is ?:"
    r"|Splited Program \(|={5,40} \[ShapeDialect\])"
)
HEADING = (
    r"IR (?:before|after) lowering = (?=\{)"
    rf"|(?:Splited Program .*+\n(?=ForwardProgram))?{HEADING_START}.*+\n"
)
TRANSLATOR_START = r"[A-Z][a-z]{2} [A-Z][a-z]{2} \d\d \d\d:\d\d:\d\d Dynamic-to-Static "
SOURCE = r"(?:@.*+\n)*+(?:async )?def .*+\n(?:\n*+    .*+\n)*+"

_AROUND_PASSES = re.compile(r"\[JIT\] PIR (forward|backward) program (before|after) PIR PASS")
_SPLIT = re.compile(r"(Forward|Backward)Program is")
_PASS = re.compile(r"IR (before|after|After) (\w+)")
_FIRST_ID = re.compile(r'" \[id:(\d+)\]')
_GLOG_HEADER = re.compile(r"\d:\d\d\.\d{6} +\d+ [\w.]+:\d+\] ")


class Stage(NamedTuple):
    name: str
    # `forward` or `backward`, where the heading says.
    direction: str | None = None


def around_passes(direction: str, moment: str) -> str:
    return f"{direction}_{moment}_passes"


def stage_of(heading: str) -> Stage | None:
    if found := _AROUND_PASSES.search(heading):
        return Stage(around_passes(found[1], found[2]), found[1])
    if found := _SPLIT.search(heading):
        return Stage(around_passes(found[1].lower(), "before"), found[1].lower())
    if "[ShapeDialect]" in heading:
        return Stage("after_shapes" if SHAPES_HEADING in heading else "before_shapes")
    found = _PASS.match(heading)
    return Stage(f"{found[1].lower()}_{found[2]}") if found else None


def is_whole(program: str) -> bool:
    """Buffered output lets a glog record land in the middle of a line."""
    return program.endswith("\n}\n") and not _GLOG_HEADER.search(program)


def is_lowered(program: str) -> bool:
    return '(phi_kernel)"' in program


def first_op_id(program: str) -> str | None:
    """FLAGS_print_ir numbers the ops, and an op keeps its number until it is lowered."""
    found = _FIRST_ID.search(program)
    return found[1] if found else None


def before_first_run(program: str) -> str:
    """A report is printed after the run, which has added an op for each output."""
    lines = program.rstrip().split("\n")
    end = len(lines) - 1
    while lines[end - 1].startswith('    () = "builtin.shadow_output"'):
        end -= 1
    return "\n".join([*lines[:end], lines[-1]])
