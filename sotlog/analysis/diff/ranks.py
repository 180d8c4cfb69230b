"""Groups the ranks of one run that compiled alike, and says how the others differ."""

import collections
from collections.abc import Hashable
from typing import Any

from sotlog.analysis.diff.comparison import TOTALS, Comparison, totals
from sotlog.analysis.diff.evidence import Evidence
from sotlog.analysis.diff.finding import Finding
from sotlog.analysis.diff.pairing import grouped
from sotlog.analysis.diff.report import identity, plain_finding
from sotlog.analysis.diff.terms import where_known
from sotlog.core.errors import SotlogError

# So that the work stays linear in the ranks, a rank is compared with only so many groups.
_MOST_TRIED = 8


def _outline(rank: Evidence) -> Hashable:
    events = (event for compile in rank.compiles for event in compile.events)
    counts = collections.Counter(
        (e.kind, e.home, e.line, e.category, e.subject, e.status, e.fingerprint or e.op_num)
        for e in events
        if not e.kind.startswith("cache")
    )
    return frozenset(counts.items())


def _findings(usual: Evidence, other: Evidence) -> list[Finding]:
    # One rank fills a shared cache for the others.
    findings = Comparison(usual, other, strict=True).findings
    return [finding for finding in findings if finding.kind != "cache"]


def compare_ranks(run: Evidence, *, with_ir: bool) -> dict[str, Any]:
    """The first group is the usual one: the largest, and among equals that with least trouble."""
    ranks = run.of_ranks()
    if len(ranks) < 2:
        raise SotlogError(f"{run.label} is not a run of several ranks.")
    if run.reports is not None and not any(rank.compiles for rank in ranks.values()):
        raise SotlogError(f"the logs of {run.label} tell of no compile that has a rank.")
    groups: list[list[int]] = []
    # Ranks with other data have other constants and sizes, and may still be alike.
    for equal in sorted(grouped(ranks, lambda r: _outline(ranks[r])).values(), key=len)[::-1]:
        tried = groups[:_MOST_TRIED]
        alike = next((g for g in tried if not _findings(ranks[g[0]], ranks[equal[0]])), None)
        groups.append(equal) if alike is None else alike.extend(equal)
    sums = {group[0]: totals(ranks[group[0]].compiles) for group in groups}

    def oddness(group: list[int]) -> tuple[float, ...]:
        own = sums[group[0]]
        trouble = own["break_sites"] + own["recompiles"] + own["fallbacks"]
        return -len(group), not ranks[group[0]].compiles, trouble, min(group)

    usual, *others = sorted(groups, key=oddness)
    findings = {group[0]: _findings(ranks[usual[0]], ranks[group[0]]) for group in others}
    return {
        **identity(run),
        "groups": [
            {
                "ranks": sorted(group),
                "totals": where_known(run, {name: sums[group[0]][name] for name in TOTALS}),
                "findings": [
                    plain_finding(finding, with_ir=with_ir)
                    for finding in findings.get(group[0], ())
                ],
            }
            for group in (usual, *others)
        ],
    }
