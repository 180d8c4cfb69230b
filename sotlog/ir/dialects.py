"""The IR languages that sotlog parses, and the fingerprint of a parsed program."""

import hashlib
from collections.abc import Callable, Collection
from types import ModuleType
from typing import NamedTuple

from sotlog.ir import anf, fx, pir
from sotlog.ir.model import Op


class Dialect(NamedTuple):
    parse: Callable[[str], list[Op]]
    # An op's attributes without names, ids and addresses.
    essential_attributes: Callable[[Op], str]
    shown_attributes: Callable[[Op], str]
    name_of: Callable[[Op], str]
    # Whether `op_num` counts it, where the framework gives no count.
    is_counted: Callable[[Op], bool]
    # Ops for inputs and outputs, whose order follows the names of variables.
    source_ops: Collection[str]
    output_ops: Collection[str]

    def is_input_or_output(self, op: Op) -> bool:
        return op.op in self.source_ops or op.op in self.output_ops


def _defined_by(module: ModuleType) -> Dialect:
    return Dialect(
        *(module.parse, module.essential_attributes, module.shown_attributes, module.name_of),
        *(module.is_counted, module.SOURCE_OPS, module.OUTPUT_OPS),
    )


DIALECTS = {"anf": _defined_by(anf), "fx": _defined_by(fx), "pir": _defined_by(pir)}


def fingerprint(ops: list[Op], dialect: Dialect) -> str:
    """A hash of the ops with their wiring, constants and types, and of nothing else."""
    numbers: dict[str, int] = {}
    lines: list[str] = []
    # An input enters at its first use, and not where it is printed.
    unused_sources = {op.results[0]: op for op in ops if op.op in dialect.source_ops and op.results}

    def describe(op: Op) -> str:
        for operand in op.operands:
            if operand in unused_sources:
                lines.append(describe_alone(unused_sources.pop(operand)))
        return describe_alone(op)

    def describe_alone(op: Op) -> str:
        operands = [numbers.setdefault(value, len(numbers)) for value in op.operands]
        for value in (*op.results, *op.region_arguments):
            numbers.setdefault(value, len(numbers))
        attributes = dialect.essential_attributes(op)
        return f"{op.depth} {op.region} {op.op} {operands} {attributes} {op.result_types}"

    for op in ops:
        if not dialect.is_input_or_output(op):
            lines.append(describe(op))
    outputs = sorted(describe(op) for op in ops if op.op in dialect.output_ops)
    described = "\n".join([*lines, *outputs]).encode(errors="backslashreplace")
    return hashlib.sha256(described).hexdigest()[:16]


def summary(ops: list[Op], dialect: Dialect) -> dict[str, object]:
    """The columns of the table `fingerprints`."""
    return {"fingerprint": fingerprint(ops, dialect), "op_num": sum(map(dialect.is_counted, ops))}
