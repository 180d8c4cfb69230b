"""Findings and timings in words, the same in the terminal and on a page."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sotlog.analysis.wording import place_of
from sotlog.core.text import counted

Finding = Mapping[str, Any]
Report = dict[str, Any]

TOTAL_NAMES = {"op_num": "ops", "break_sites": "break sites"}
_CHANGES = {"added": "New", "removed": "Removed", "changed": "Changed"}
_KINDS = {"graph_break": "graph break", "cache": "cache miss"}
# The summary says all that the framework's reason would.
_PLAIN_CATEGORIES = ("control_flow", "host_read", "cache_full")
_NO_FINDINGS = "No difference in graph breaks, fallbacks, recompiles or subgraphs"
TIMING_COLUMNS = ("time", "function", "before", "after", "change")
TIMING_NOTE = "In ms, from one run each. [Brackets] hold 80% of the calls, and ~ is within noise."


def ranks_text(ranks: Sequence[int]) -> str:
    """Such as `ranks 0-3, 5`."""
    known = set(ranks)
    firsts = [rank for rank in ranks if rank - 1 not in known]
    lasts = [rank for rank in ranks if rank + 1 not in known]
    spans = (str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))
    return f"rank{'s' * (len(ranks) > 1)} {', '.join(spans)}"


def heading(finding: Finding, *, with_change: bool = True) -> str:
    kind = "cache hit" if finding["category"] == "stale" else finding["kind"]
    what = _KINDS.get(kind, kind)
    what = f"{_CHANGES[finding['change']]} {what}" if with_change else what.capitalize()
    ranks = finding["ranks"] and f"on {ranks_text(finding['ranks'])}"
    where = ", ".join(filter(None, (finding["function"], place_of(finding))))
    return (
        f"{what} in {', '.join(filter(None, (where, ranks)))}"
        if where
        else f"{what} {ranks or ''}".strip()
    )


def explanation(finding: Finding, *, with_guard: bool) -> Iterator[str]:
    yield finding["summary"]
    reason = finding["reason"]
    if reason and reason not in finding["summary"] and finding["category"] not in _PLAIN_CATEGORIES:
        yield f"Reason: {reason}"
    if with_guard and finding["guard"]:
        yield f"Guard: {finding['guard']}"


def labels(report: Report) -> list[str]:
    a, b = report["a"], report["b"]
    key = "run_id" if a["run"] == b["run"] else "run"
    return [side[key] or side["run_id"] for side in (a, b)]


def no_findings(report: Report) -> str:
    if all(None in pair for pair in report["totals"].values()):
        return "The runs have no compiler events that can be compared."
    is_whole = report["complete"] and not report["notes"]
    return _NO_FINDINGS + ("." if is_whole else ", as far as both runs went.")


def _time(timing: dict[str, Any], side: str) -> str:
    def number(ms: float) -> str:
        return f"{ms:,.0f}" if ms >= 100 else f"{ms:.3g}"

    if timing[side] is None:
        return "no steady call"
    if interval := timing[f"{side}_interval"]:
        return f"{number(timing[side])} [{', '.join(map(number, interval))}]"
    calls: str = f" ({counted(timing[f'{side}_n'], 'call')})" * (timing["name"] == "steady_ms")
    return number(timing[side]) + calls


def timing_rows(timings: Iterable[dict[str, Any]]) -> Iterator[tuple[str, ...]]:
    for timing in timings:
        a, b, verdict = timing["a"], timing["b"], timing["verdict"]
        if verdict not in ("~", None) and min(a, b) > 0:
            verdict = f"{max(a, b) / min(a, b):.1f}x {verdict}"
        name = "compile" if timing["name"] == "compile_ms" else "per call"
        yield name, timing["function"], _time(timing, "a"), _time(timing, "b"), verdict
