"""The result of `sotlog diff`, as plain data."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from sotlog.analysis.database import Database
from sotlog.analysis.diff import context, gate
from sotlog.analysis.diff.comparison import TOTALS, Comparison, totals
from sotlog.analysis.diff.context import Context
from sotlog.analysis.diff.evidence import Evidence, read_evidence
from sotlog.analysis.diff.finding import Finding
from sotlog.analysis.diff.paths import checked_paths
from sotlog.analysis.diff.terms import where_known
from sotlog.analysis.diff.timings import timings
from sotlog.analysis.ir_text import Style, diff_lines

_IR_CONTEXT = 3


def plain_finding(finding: Finding, *, with_ir: bool) -> dict[str, Any]:
    if not with_ir:
        return finding.plain()
    diffs = (diff_lines(*pair, Style(lines=True), _IR_CONTEXT) for pair in finding.prints)
    return finding.plain() | {"ir": [line for lines in diffs for line in lines]}


def identity(run: Evidence) -> dict[str, Any]:
    return {"run_id": run.run["run_id"], "run": run.run["run"]}


def read_both(databases: Sequence[Database]) -> tuple[Sequence[Evidence], Sequence[Context]]:
    """DuckDB works outside the GIL, so the two sides are read at once."""
    with ThreadPoolExecutor() as pool:
        read = pool.map(lambda side: (read_evidence(side), context.read_context(side)), databases)
        runs, contexts = zip(*read, strict=True)
    return runs, contexts


def report(
    comparison: Comparison,
    runs: Sequence[Evidence],
    contexts: Sequence[Context],
    rules: Sequence[gate.Rule] = (),
    paths: Sequence[str] = (),
    *,
    with_ir: bool = False,
) -> dict[str, Any]:
    counts = checked_paths(paths, runs)
    old, new = comparison.old, comparison.new
    before, after = (where_known(s.evidence, totals(s.compiles, counts)) for s in (old, new))
    findings = (finding for finding in comparison.findings if counts(finding.file))
    return {
        "a": identity(runs[0]),
        "b": identity(runs[1]),
        "findings": [plain_finding(finding, with_ir=with_ir) for finding in findings],
        "totals": {name: [before[name], after[name]] for name in TOTALS},
        "settings": context.changed_settings(old, new, *contexts),
        "timings": timings(old, new),
        "messages": context.changed_messages(old, new, *contexts),
        "warnings": list(context.warnings(old, new, *contexts)),
        "notes": [*context.unreported(runs), *context.notes(old, new)],
        "complete": not any(gate.incompleteness(comparison)),
        "gate": gate.judge(list(rules), comparison, counts),
    }
