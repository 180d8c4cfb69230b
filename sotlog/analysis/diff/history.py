"""The totals of many runs, and the run in which each finding first appears."""

import datetime
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from sotlog.analysis.diff.comparison import Comparison, against_nothing, totals
from sotlog.analysis.diff.evidence import Evidence
from sotlog.analysis.diff.finding import Finding
from sotlog.analysis.diff.report import identity


def _names(run: Evidence) -> set[str | None]:
    return {compile.start.function for compile in run.compiles}


def _subject(finding: Finding) -> Hashable:
    text = finding.summary if finding.kind == "subgraph" else finding.source_line
    return finding.kind, finding.category, finding.function, text


def history(runs: Iterable[Evidence]) -> Iterator[dict[str, Any]]:
    """Oldest first. A store holds many programs, so each run is compared with its latest like."""
    earlier: list[tuple[Evidence, set[str | None]]] = []
    first_seen: dict[Hashable, str] = {}
    for run in runs:
        names = _names(run)
        alike = [known for known, theirs in earlier if 2 * len(names & theirs) >= len(theirs) > 0]
        # One that stopped short would make all that it did not reach look new.
        before = next((known for known in alike[::-1] if not known.is_unfinished), None)
        before = before or next(reversed(alike), None)
        findings = (Comparison(before, run) if before else against_nothing(run)).findings
        yield {
            **identity(run),
            "started": datetime.datetime.fromtimestamp(run.run["started"] // 10**9).astimezone(),
            "status": run.run["status"],
            "git_commit": run.run["git_commit"],
            **totals(run.compiles),
            "compared_with": before and before.label,
            "findings": [
                found.plain() | {"first_run": first_seen.setdefault(_subject(found), run.label)}
                for found in findings
            ],
        }
        earlier.append((run, names))
