"""The table of a rank's subgraphs, and the IR and guards of each."""

import collections
from collections.abc import Hashable
from typing import Any

from sotlog.analysis.database import Database, Row
from sotlog.analysis.diff.pairing import grouped
from sotlog.analysis.prints import print_of
from sotlog.analysis.wording import place_of
from sotlog.core.text import printable
from sotlog.report import limits
from sotlog.report.drawings import Drawings, Holder
from sotlog.report.highlight import Highlighter
from sotlog.report.page import Page
from sotlog.report.stages import PROVENANCE, Stages
from sotlog.storage.engine import literal

_NUMBERS = ("op_num", "calls", "run_ms", "steady_ms", "compile_ms")
_DRAWN_STAGES = ("captured", "backward", "backward_before_passes")


class Subgraphs:
    """The costliest come first, and are the last to be left out."""

    def __init__(self, page: Page, database: Database, of_rank: str, run: str) -> None:
        self._page, self._database, self._of_rank, self._run = page, database, of_rank, run
        self._details: dict[str, list[Holder]] = {}
        # Those with a backward program, and its stage.
        self.backward: list[tuple[str, str]] = []
        self._rows = database.rows(
            f"""WITH own AS (
                SELECT * EXCLUDE (constants, extra, time) FROM subgraphs WHERE {of_rank}
            )
            SELECT g.*, c.duration_ms AS compile_ms, count(*) OVER () AS total,
                count(is_ir_only) OVER () AS ir_only
            FROM (
                FROM own
                UNION ALL BY NAME
                SELECT ir.process, subgraph AS name, min(seq) AS seq, true AS is_ir_only
                FROM ir ANTI JOIN own
                    ON ir.process = own.process AND subgraph IS NOT DISTINCT FROM own.name
                WHERE {of_rank} AND text IS NOT NULL GROUP BY ALL
            ) AS g
            LEFT JOIN compiles AS c USING (process, compile_id)
            ORDER BY g.run_ms DESC, g.op_num DESC, g.seq LIMIT {limits.SUBGRAPHS}"""
        )
        self.count = self._rows[0]["total"] if self._rows else 0
        # Such as an ahead-of-time compile, whose log has IR and no subgraph.
        self.ir_only = self._rows[0]["ir_only"] if self._rows else 0
        page.note_cut("subgraphs", len(self._rows), self.count, "subgraphs", "SQL has them all.")
        # Two processes of a rank may use one name.
        uses = collections.Counter[str]()
        self._placed: dict[Hashable, str] = {}
        for row in sorted(self._rows, key=lambda row: (row["process"], row["seq"])):
            uses[name := printable(row["name"] or "unnamed")] += 1
            row["id"] = name if uses[name] == 1 else f"{name} ({uses[name]})"
            self._placed.setdefault(_name_and_place(row["name"], row), row["id"])
        self.ids = {(row["process"], row["name"]): row["id"] for row in self._rows}

    def id_in_tree(self, node: Row) -> str | None:
        """That of the first subgraph that the node stands for."""
        names = node["subgraphs"]
        return self._placed.get(_name_and_place(names[0], node)) if names else None

    def read_prints(self, highlighter: Highlighter, drawings: Drawings) -> None:
        later = []
        for (process, name), rows in grouped(self._chosen_prints(), _owner).items():
            prints = {
                row["stage"]: print_of(row | {"text": printable(row["text"])}) for row in rows
            }
            stages, id = Stages(prints, highlighter), self.ids[process, name]
            self._details[id] = []
            for row in (row for row in rows if row["dialect"] != PROVENANCE):
                stage, source = row["stage"], prints[row["stage"]]
                holder = {"stage": stage, "lines": stages.lines(stage)}
                if row["size"] > limits.PRINT_CHARACTERS:
                    holder["shortened"] = f"This is the start of {row['size']:,} characters."
                self._details[id].append(holder)
                if stage in _DRAWN_STAGES[1:] and source.ops and not self._has_backward(id):
                    self.backward.append((id, stage))
                    later.append((holder, source))
                elif stage == "captured" and source.ops:
                    drawings.add_ops(holder, source)
        for holder, source in later:
            drawings.add_ops(holder, source)

    def _has_backward(self, id: str) -> bool:
        return bool(self.backward) and self.backward[-1][0] == id

    def _chosen_prints(self) -> list[Row]:
        order = {key: index for index, key in enumerate(self.ids)}
        listed = self._database.rows(
            f"""SELECT process, seq, subgraph, stage, length(text) AS size FROM ir
            WHERE {self._of_rank} AND text IS NOT NULL ORDER BY seq"""
        )
        # As in `sotlog ir`, the last print of a stage counts.
        prints = list({(_owner(r), r["stage"]): r for r in listed if _owner(r) in order}.values())
        prints.sort(key=lambda row: (row["stage"] != "captured", order[_owner(row)]))
        chosen, room = {}, limits.IR_CHARACTERS
        for row in prints:
            if (room := room - min(row["size"], limits.PRINT_CHARACTERS)) < 0:
                break
            chosen[f"{row['process']} {row['seq']}"] = row
        remedy = f"The costliest subgraphs have theirs. `sotlog ir {self._run} NAME` prints any."
        self._page.note_cut("subgraphs", len(chosen), len(prints), "prints of IR", remedy)
        rows = self._database.rows(
            f"""SELECT process, seq, subgraph, coalesce(stage, 'no stage') AS stage, dialect,
                op_files, op_lines, left(text, {limits.PRINT_CHARACTERS}) AS text,
                length(text) AS size
            FROM ir SEMI JOIN (SELECT unnest({literal(list(chosen))}::TEXT[]) AS wanted)
                ON process || ' ' || seq = wanted"""
        )
        return sorted(rows, key=lambda row: (order[_owner(row)], row["seq"]))

    def pack(self) -> None:
        """Call it when the drawings are there."""
        for id, stages in self._details.items():
            self._page.pack(f"subgraph/{id}", stages)
        columns = ("subgraph", "function", "place", *_NUMBERS, "fingerprint")
        self._page.pack_table("subgraphs", columns, map(_cells, self._rows))
        self._page.pack("ir queries", self._ir_queries())

    def _ir_queries(self) -> dict[str, str]:
        """SQL for the subgraphs whose name `sotlog ir` takes for that of another process."""
        hidden = self._database.rows(
            """FROM (SELECT DISTINCT rank, process, subgraph FROM ir)
            QUALIFY dense_rank() OVER (PARTITION BY lower(subgraph) ORDER BY rank, process) > 1"""
        )
        return {
            self.ids[process, name]: "SELECT stage, text FROM ir "
            f"WHERE process = {literal(process)} AND subgraph = {literal(name)}"
            for process, name in map(_owner, hidden)
            if (process, name) in self.ids
        }

    def pack_guards(self) -> int:
        rows = self._database.rows(
            f"""SELECT failed, function, version, expression, file, line, process, compile_id,
                count(*) OVER () AS total
            FROM guards WHERE {self._of_rank} ORDER BY failed DESC, process, seq
            LIMIT {limits.GUARDS}"""
        )
        total: int = rows[0]["total"] if rows else 0
        remedy = "Those that failed come first. The table `guards` has all."
        self._page.note_cut("guards", len(rows), total, "guards", remedy)
        known = (row for row in self._rows if row["compile_id"] is not None)
        made = {(row["process"], row["compile_id"]): row["id"] for row in known}
        cells = (
            (
                *("failed" if row["failed"] else None, row["function"]),
                made.get((row["process"], row["compile_id"])),
                *(row["version"], row["expression"], place_of(row) or None),
            )
            for row in rows
        )
        columns = ("outcome", "function", "subgraph", "version", "expression", "place")
        self._page.pack_table("guards", columns, cells)
        return total


def _owner(row: Row) -> tuple[Hashable, Any]:
    return row["process"], row["subgraph"]


def _name_and_place(name: str | None, row: Row) -> Hashable:
    return name, row["function"], row["file"], row["line"]


def _cells(row: Row) -> tuple[Any, ...]:
    numbers = (row[name] for name in _NUMBERS)
    return row["id"], row["function"], place_of(row) or None, *numbers, row["fingerprint"]
