"""One print of a subgraph's IR, and what differs between two."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

from sotlog.analysis.database import Database
from sotlog.core.errors import SotlogError
from sotlog.ir.dialects import DIALECTS
from sotlog.ir.model import Op
from sotlog.storage.engine import literal


class Print(NamedTuple):
    subgraph: str
    stage: str
    dialect: str | None
    text: str
    # Empty for a dialect that sotlog does not parse.
    ops: list[Op]
    # The user's "file:line" of each op, where it is known.
    places: list[str | None]


def read_print(database: Database, subgraph: str, stage: str | None) -> Print:
    """Where several processes have a subgraph of that name, it is that of the lowest rank."""
    rows = database.rows(
        f"""SELECT subgraph, stage, dialect, text, op_files, op_lines FROM ir
        WHERE lower(subgraph) = lower({literal(subgraph)})
        QUALIFY dense_rank() OVER (ORDER BY rank, process) = 1 ORDER BY seq"""
    )
    if not rows:
        known = database.rows("SELECT subgraph FROM ir GROUP BY 1 ORDER BY min(seq) LIMIT 20")
        names = ", ".join(str(row["subgraph"]) for row in known) or "none"
        raise SotlogError(f"the run has no IR of a subgraph {subgraph!r}. It has: {names}.")
    by_stage = {row["stage"]: row for row in rows}
    row = by_stage.get(stage) if stage else by_stage.get("captured", rows[-1])
    if row is None:
        hint = " SOTLOG_COLLECT=ir[passes] records more." if "pass" in str(stage) else ""
        stages = ", ".join(map(str, by_stage))
        raise SotlogError(f"{subgraph} has no stage {stage!r}. It has: {stages}.{hint}")
    text = row["text"] or ""
    ops = DIALECTS[row["dialect"]].parse(text) if row["dialect"] in DIALECTS else []
    given_places = zip(row["op_files"] or (), row["op_lines"] or (), strict=False)
    known_places = list(given_places) or [(op.file, op.line) for op in ops]
    places = [file and f"{file}:{line}" for file, line in known_places]
    places += [None] * (len(ops) - len(places))
    return Print(row["subgraph"], row["stage"], row["dialect"], text, ops, places)


def aligned(old: Print, new: Print) -> Iterator[tuple[str, Print, int]]:
    """Each op as (" ", "-" or "+", its print, its position). Value numbers do not count."""

    def contents(side: Print) -> list[tuple[object, ...]]:
        essential = DIALECTS[str(side.dialect)].essential_attributes
        makers = {value: op.op for op in side.ops for value in op.results}
        return [
            (op.op, op.depth, tuple(map(makers.get, op.operands)), essential(op), op.result_types)
            for op in side.ops
        ]

    matcher = difflib.SequenceMatcher(None, contents(old), contents(new), autojunk=False)
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if change != "equal":
            yield from (("-", old, position) for position in range(old_start, old_end))
        mark = " " if change == "equal" else "+"
        yield from ((mark, new, position) for position in range(new_start, new_end))
