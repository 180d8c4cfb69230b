"""One print of a subgraph's IR, and what differs between two."""

import difflib
import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sotlog.analysis.database import Database, Row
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
    # The user's file and line of each op, where they are known.
    places: list[tuple[str | None, int | None]]

    def place(self, position: int) -> str | None:
        file, line = self.places[position]
        return file and f"{file}:{line}"

    def renamed(self, names: Mapping[str, str]) -> "Print":
        def of(values: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(names.get(value, value) for value in values)

        ops = [op._replace(operands=of(op.operands), results=of(op.results)) for op in self.ops]
        return self._replace(ops=ops)


def read_print(
    database: Database, subgraph: str, stage: str | None, rank: int | None = None
) -> Print:
    """Without `rank`, it is that of the lowest rank that has a subgraph of that name."""
    of_rank = "true" if rank is None else f"rank = {_known_rank(database, rank)}"
    rows = database.rows(
        f"""SELECT subgraph, stage, dialect, text, op_files, op_lines FROM ir
        WHERE {of_rank} AND lower(subgraph) = lower({literal(subgraph)})
        QUALIFY dense_rank() OVER (ORDER BY rank, process) = 1 ORDER BY seq"""
    )
    if not rows:
        known = database.rows(
            f"SELECT subgraph FROM ir WHERE {of_rank} GROUP BY 1 ORDER BY min(seq) LIMIT 20"
        )
        names = ", ".join(str(row["subgraph"]) for row in known) or "none"
        owner = "the run" if rank is None else f"rank {rank}"
        raise SotlogError(f"{owner} has no IR of a subgraph {subgraph!r}. It has: {names}.")
    by_stage = {row["stage"]: row for row in rows}
    row = by_stage.get(stage) if stage else by_stage.get("captured", rows[0])
    if row is None:
        hint = " SOTLOG_COLLECT=ir[passes] records more." if "pass" in str(stage) else ""
        stages = ", ".join(map(str, by_stage))
        raise SotlogError(f"{subgraph} has no stage {stage!r}. It has: {stages}.{hint}")
    return print_of(row)


def _known_rank(database: Database, rank: int) -> int:
    rows = database.rows("SELECT DISTINCT rank FROM ir WHERE rank IS NOT NULL ORDER BY 1")
    ranks = [row["rank"] for row in rows]
    if rank not in ranks:
        known = f"Those that do: {', '.join(map(str, ranks))}." if ranks else "The run has none."
        raise SotlogError(f"no rank {rank!r} has IR. {known}")
    return int(rank)


def print_of(row: Row) -> Print:
    """From a row of the table `ir`."""
    text = row["text"] or ""
    ops = DIALECTS[row["dialect"]].parse(text) if row["dialect"] in DIALECTS else []
    given = list(zip(row["op_files"] or (), row["op_lines"] or (), strict=False))
    places = [*given, *((op.file, op.line) for op in ops[len(given) :])][: len(ops)]
    return Print(row["subgraph"], row["stage"], row["dialect"], text, ops, places)


def _matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Most edits are local, and matching only what lies between the equal ends is far quicker."""

    def equal_start(*sides: Iterable[Hashable]) -> int:
        pairs = zip(*sides, strict=False)
        return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))

    head = equal_start(old, new)
    tail = equal_start(reversed(old[head:]), reversed(new[head:]))
    were, are = (side[head : len(side) - tail] for side in (old, new))
    blocks = difflib.SequenceMatcher(None, were, are, autojunk=False).get_matching_blocks()
    runs = [(0, 0, head), *((head + i, head + j, size) for i, j, size in blocks)]
    runs.append((len(old) - tail, len(new) - tail, tail))
    return [(i + step, j + step) for i, j, size in runs for step in range(size)]


def paired(old: Print, new: Print) -> list[tuple[int | None, int | None]]:
    """The positions of all ops in order. One that only one print has stands beside None.

    An op that only reads the result of a replaced one has not changed.
    """

    def contents(side: Print) -> list[Hashable]:
        essential = DIALECTS[str(side.dialect)].essential_attributes
        return [(op.op, op.depth, essential(op), op.result_types) for op in side.ops]

    matches = _matches(contents(old), contents(new))
    names = _newer_names(old, new, matches)
    kept = set(names.values())
    pairs: list[tuple[int | None, int | None]] = []
    i = j = 0
    for next_i, next_j in (*matches, (len(old.ops), len(new.ops))):
        if next_j < len(new.ops):
            operands = zip(old.ops[next_i].operands, new.ops[next_j].operands, strict=False)
            if any(names.get(was, now) != now and now in kept for was, now in operands):
                continue  # It is wired differently.
        pairs += [(position, None) for position in range(i, next_i)]
        pairs += [(None, position) for position in range(j, next_j)]
        pairs += [(next_i, next_j)] * (next_j < len(new.ops))
        i, j = next_i + 1, next_j + 1
    return pairs


def _newer_names(
    old: Print, new: Print, pairs: Iterable[tuple[int | None, int | None]]
) -> dict[str, str]:
    return {
        was: now
        for i, j in pairs
        if i is not None and j is not None
        for was, now in zip(old.ops[i].results, new.ops[j].results, strict=False)
    }


def aligned(old: Print, new: Print) -> Iterator[tuple[str, Print, int]]:
    """Each op as (" ", "-" or "+", its print, its position), with the newer print's value names."""
    pairs = paired(old, new)
    # A value that only the older print has must not be taken for one of the newer.
    names = {value: f"{value}'" for op in old.ops for value in op.results}
    old = old.renamed(names | _newer_names(old, new, pairs))
    for i, j in pairs:
        if j is not None:
            yield "+" if i is None else " ", new, j
        elif i is not None:
            yield "-", old, i
