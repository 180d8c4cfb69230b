"""The totals of many runs, and the run in which each finding first appears."""

import datetime
from collections.abc import Hashable, Iterable, Iterator, Set
from typing import Any, NamedTuple

from sotlog.analysis.diff.comparison import Comparison, against_nothing, totals
from sotlog.analysis.diff.evidence import Evidence
from sotlog.analysis.diff.finding import Finding
from sotlog.analysis.diff.report import identity
from sotlog.analysis.diff.terms import where_known


class _Program(NamedTuple):
    names: set[str | None]
    fingerprints: set[str]

    @staticmethod
    def of(run: Evidence) -> "_Program":
        events = [event for compile in run.compiles for event in compile.events]
        names = {compile.start.function for compile in run.compiles}
        return _Program(names, {event.fingerprint for event in events if event.fingerprint})

    def continues(self, earlier: "_Program") -> bool:
        return _has_half(self.names, earlier.names) or _has_half(
            self.fingerprints, earlier.fingerprints
        )


def _has_half(ours: Set[object], theirs: Set[object]) -> bool:
    return 2 * len(ours & theirs) >= len(theirs) > 0


def _subject(finding: Finding) -> Hashable:
    text = finding.summary if finding.kind == "subgraph" else finding.source_line
    return finding.kind, finding.category, finding.function, text


def history(runs: Iterable[Evidence]) -> Iterator[dict[str, Any]]:
    """Oldest first. A store holds many programs, so each run is compared with its latest like."""
    earlier: list[tuple[Evidence, _Program]] = []
    first_seen: dict[Hashable, str] = {}
    for run in runs:
        program = _Program.of(run)
        alike = [known for known, theirs in earlier if program.continues(theirs)]
        # One that stopped short would make all that it did not reach look new.
        before = next((known for known in alike[::-1] if not known.is_unfinished), None)
        before = before or next(reversed(alike), None)
        findings = (Comparison(before, run) if before else against_nothing(run)).findings
        yield {
            **identity(run),
            "started": datetime.datetime.fromtimestamp(run.run["started"] // 10**9).astimezone(),
            "status": run.run["status"],
            "git_commit": run.run["git_commit"],
            **where_known(run, totals(run.compiles)),
            "compared_with": before and before.label,
            "findings": [
                found.plain() | {"first_run": first_seen.setdefault(_subject(found), run.label)}
                for found in findings
            ],
        }
        earlier.append((run, program))
