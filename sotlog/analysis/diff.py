"""Compares two runs by what they compiled. Names and line numbers that move do not count."""

import collections
import posixpath
from collections.abc import Callable, Hashable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from sotlog.analysis.catalog import shipped_query
from sotlog.analysis.database import Database
from sotlog.analysis.overview import TOTALS, totals
from sotlog.core.text import counted

Row = dict[str, Any]
# The file, as far as it counts, and the qualified function.
Function = tuple[str, str | None]


class Side(NamedTuple):
    """What is compared of one run."""

    run: Row
    totals: Row
    settings: dict[str, str | None]
    sites: list[Row]
    subgraphs: list[Row]
    recompiles: list[Row]


def read_side(database: Database) -> Side:
    """The database must hold one run."""
    run = database.runs[0].row()
    settings, sites, subgraphs, recompiles = (
        database.rows(shipped_query(f"_diff/{name}").sql)
        for name in ("settings", "sites", "subgraphs", "recompiles")
    )
    values = {"git_commit": run["git_commit"], **{row["key"]: row["value"] for row in settings}}
    return Side(run, totals(database), values, sites, subgraphs, recompiles)


@dataclass
class Finding:
    kind: str
    change: str
    function: str | None
    file: str | None
    line: int | None
    summary: str
    source_line: str | None = None
    effects: list[str] = field(default_factory=list)


def _function(row: Row) -> Function:
    return row["file_key"], row["function"]


def _key_files(a: Side, b: Side) -> None:
    """A file counts by its last name, and not at all if only one run has it: it was renamed."""

    def rows(side: Side) -> list[Row]:
        frames = [frame for site in side.sites for frame in site["frames"]]
        return [*side.sites, *side.subgraphs, *side.recompiles, *frames]

    def name(row: Row) -> str:
        return posixpath.basename(row["file"] or "")

    shared = set(map(name, rows(a))) & set(map(name, rows(b)))
    for row in (*rows(a), *rows(b)):
        row["file_key"] = name(row) if name(row) in shared else ""


def _finding(kind: str, change: str, row: Row, summary: str) -> tuple[Finding, Row]:
    place = row["function"], row["file"], row["line"]
    return Finding(kind, change, *place, summary, row.get("source_line")), row


def _unmatched(a: list[Row], b: list[Row], *keys: Callable[[Row], Hashable]) -> list[list[Row]]:
    """What is left of each side once equal rows are paired off, by each key in turn."""
    for key in keys:
        paired = collections.Counter(map(key, a)) & collections.Counter(map(key, b))
        a, b = (list(_skipping(rows, key, paired.copy())) for rows in (a, b))
    return [a, b]


def _skipping(
    rows: list[Row], key: Callable[[Row], Hashable], quota: collections.Counter[Hashable]
) -> Iterable[Row]:
    for row in rows:
        quota[key(row)] -= 1
        if quota[key(row)] < 0:
            yield row


def _site_findings(kind: str, a: list[Row], b: list[Row]) -> Iterable[tuple[Finding, Row]]:
    """Breaks and fallbacks. A site is its text, or if that was edited, its reason."""

    def by_text(row: Row) -> Hashable:
        return _function(row), row["source_line"] or row["reason"]

    def by_reason(row: Row) -> Hashable:
        return _function(row), row["reason"]

    removed, added = _unmatched(a, b, lambda row: (by_text(row), row["line"]), by_text, by_reason)
    for change, rows in (("added", added), ("removed", removed)):
        for row in rows:
            yield _finding(kind, change, row, row["reason"] or row["category"] or kind)


def _recompile_findings(a: list[Row], b: list[Row]) -> Iterable[tuple[Finding, Row]]:
    before, after = (
        {(_function(row), row["cause"], row["subject"]): row for row in rows} for rows in (a, b)
    )
    for key, row in {**before, **after}.items():
        old, new = (side[key]["recompiles"] if key in side else 0 for side in (before, after))
        if old == new:
            continue
        what = {"object": "identity", "other": "state"}.get(row["cause"], row["cause"] or "state")
        because = f"because the {what} of {row['subject'] or 'an input'} changed"
        if not old:
            yield _finding("recompile", "added", row, f"{counted(new, 'recompile')} {because}")
        elif not new:
            yield _finding("recompile", "removed", row, f"{counted(old, 'recompile')} {because}")
        else:
            yield _finding("recompile", "changed", row, f"recompiles {old} -> {new} {because}")


def _sizes(rows: list[Row]) -> str:
    sizes = ["?" if row["op_num"] is None else str(row["op_num"]) for row in rows]
    shown = sizes if len(sizes) <= 8 else [*sizes[:8], "..."]
    return f"{counted(len(rows), 'subgraph')} of {' + '.join(shown)} ops"


def _subgraph_findings(a: list[Row], b: list[Row]) -> Iterable[tuple[Finding, Row]]:
    def content(row: Row) -> Hashable:
        return row["fingerprint"] or (_function(row), row["op_num"])

    by_function: dict[Function, tuple[list[Row], list[Row]]] = {}
    sides = _unmatched(a, b, lambda row: (_function(row), content(row)), content)
    for side, rows in enumerate(sides):
        for row in rows:
            by_function.setdefault(_function(row), ([], []))[side].append(row)
    for old, new in by_function.values():
        if not (old and new) and all(row["is_variant"] for row in old or new):
            continue  # The recompile that made it is the finding.
        if not old:
            yield _finding("subgraph", "added", new[0], f"adds {_sizes(new)}")
        elif not new:
            yield _finding("subgraph", "removed", old[0], f"loses {_sizes(old)}")
        elif _sizes(old) == _sizes(new):
            summary = f"other ops, constants or types in {_sizes(new)}"
            yield _finding("subgraph", "changed", new[0], summary)
        else:
            yield _finding("subgraph", "changed", new[0], f"{_sizes(old)} became {_sizes(new)}")


def _findings(a: Side, b: Side) -> list[Finding]:
    _key_files(a, b)
    findings: list[Finding] = []
    # A break or fallback explains what else changed in the functions that it reached.
    explains: dict[Function, Finding] = {}
    for kind in ("graph_break", "fallback"):
        old, new = ([row for row in rows if row["kind"] == kind] for rows in (a.sites, b.sites))
        for finding, row in _site_findings(kind, old, new):
            findings.append(finding)
            for function in (row, *row["frames"]):
                explains.setdefault(_function(function), finding)
    subgraphs = _subgraph_findings(a.subgraphs, b.subgraphs)
    for finding, row in (*subgraphs, *_recompile_findings(a.recompiles, b.recompiles)):
        cause = explains.get(_function(row))
        if cause is None:
            findings.append(finding)
            continue
        text = "no longer " if finding.kind == "recompile" and finding.change == "removed" else ""
        where = "" if finding.function == cause.function else f" in {finding.function}"
        cause.effects.append(text + finding.summary + where)
    order = ("graph_break", "fallback", "recompile", "subgraph")
    return sorted(findings, key=lambda found: (found.change == "removed", order.index(found.kind)))


def _warnings(run: Row) -> Iterable[str]:
    label = run["run"] or run["run_id"]
    if run["status"] not in ("finished", "imported"):
        yield f"the status of {label} is {run['status']}, so it may have stopped short."
    if run["lost_events"]:
        yield f"{label} lost {counted(run['lost_events'], 'event')}."


def diff(a: Side, b: Side) -> dict[str, Any]:
    """The result is plain data, as `--format json` prints it."""
    runs, old, new, before, after = (a.run, b.run), a.totals, b.totals, a.settings, b.settings
    timings = {"name": "compile_ms", "a": old["compile_ms"], "b": new["compile_ms"], "n": 1}
    return {
        "a": {"run_id": runs[0]["run_id"], "run": runs[0]["run"]},
        "b": {"run_id": runs[1]["run_id"], "run": runs[1]["run"]},
        "findings": [asdict(finding) for finding in _findings(a, b)],
        "totals": {name: [old[name], new[name]] for name in TOTALS},
        "settings": [
            {"key": key, "a": before.get(key), "b": after.get(key)}
            for key in sorted(before.keys() | after.keys())
            if before.get(key) != after.get(key)
        ],
        "timings": [timings] if None not in timings.values() else [],
        "warnings": [warning for run in runs for warning in _warnings(run)],
    }
