"""The rules of `--fail-on`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sotlog.analysis.diff.comparison import Comparison, totals
from sotlog.analysis.diff.paths import FileTest
from sotlog.analysis.diff.terms import is_known
from sotlog.analysis.diff.timings import compile_verdict
from sotlog.core.errors import SotlogError
from sotlog.core.text import counted

_METRICS = {
    **dict.fromkeys(("break_sites", "breaks", "graph_breaks"), "break_sites"),
    **dict.fromkeys(("op_num", "opnum", "ops"), "op_num"),
    **dict.fromkeys(("compile_ms", "compile_time"), "compile_ms"),
    **{name: name for name in ("recompiles", "fallbacks", "subgraphs")},
}
_RULE = re.compile(r"([a-z_-]+?)(?:(>\+|>|\+)(\d{1,12}(?:\.\d+)?)(%|ms|s)?)?")
_SITE_KINDS = {"break_sites": "graph_break", "fallbacks": "fallback"}
_HOW = (
    "A rule is break_sites, recompiles, fallbacks, subgraphs, op_num or compile_time: alone for "
    "any rise, with +2 or +10% for the rise allowed, or with >5 for a ceiling."
)


class Rule(NamedTuple):
    text: str
    metric: str
    # None for any rise.
    limit: float | None
    is_ceiling: bool
    is_percent: bool


class Verdict(NamedTuple):
    rule: str
    tripped: bool
    summary: str


def parse_rules(texts: Sequence[str]) -> list[Rule]:
    rules = []
    for text in (part.strip() for given in texts for part in given.split(",")):
        found = _RULE.fullmatch("".join(text.lower().split()))
        metric = _METRICS.get(found[1].replace("-", "_")) if found else None
        if not found or not metric or (found[4] in ("ms", "s") and metric != "compile_ms"):
            raise SotlogError(f"{text!r} is not a rule. {_HOW}")
        _, sign, number, unit = found.groups()
        limit = float(number) * (1000 if unit == "s" else 1) if number else None
        rules.append(Rule(text, metric, limit, sign == ">" and unit != "%", unit == "%"))
    return rules


def _amount(metric: str, value: float) -> str:
    return f"{value:,.0f} ms" if metric == "compile_ms" else f"{value:,.0f}"


def _ceiling_verdict(rule: Rule, of_run: dict[str, float]) -> Verdict:
    value = of_run[rule.metric]
    return Verdict(rule.text, value > (rule.limit or 0), _amount(rule.metric, value))


def _rise_verdict(rule: Rule, comparison: Comparison, counts: FileTest) -> Verdict:
    metric = rule.metric
    old, new = (totals(s.compiles, counts)[metric] for s in (comparison.old, comparison.new))
    rise, summary = new - old, f"{_amount(metric, old)} -> {_amount(metric, new)}"
    if comparison.old.evidence.is_blank:
        summary = _amount(metric, new)
    if metric in _SITE_KINDS:
        # Mending one site does not pay for a new one.
        added = [s for s in comparison.stops.sites.only_new if s.kind == _SITE_KINDS[metric]]
        rise = sum(counts(site.first.file) for site in added)
        summary += f", {counted(int(rise), 'new site')}" if rise != new - old and rise else ""
    if rule.limit is None and metric == "compile_ms":
        return Verdict(rule.text, compile_verdict(old, new) == "slower", summary)
    allowed = (rule.limit or 0) * (old / 100 if rule.is_percent else 1)
    return Verdict(rule.text, rise > allowed, summary)


def incompleteness(comparison: Comparison) -> Iterator[str]:
    """A run that shows less has fewer problems, and must not pass for that."""
    old, new = comparison.old.evidence, comparison.new.evidence
    compiled = {compile.start.function for compile in new.compiles}
    compiled |= {compile.entry for compile in new.compiles}
    if unseen := sorted({str(row["name"]) for row in new.calls if row["name"] not in compiled}):
        yield f"{new.label} calls {', '.join(unseen)}, which was compiled before it began"
    elif not new.compiles:
        yield f"{new.label} compiled nothing, or only used what was compiled before it began"
    if new.is_unfinished:
        yield f"the status of {new.label} is {new.run['status']}, so it may not show everything"
    if new.run["lost_events"]:
        yield f"{new.label} lost events"
    elif new.run["damaged"]:
        yield f"{new.label} is damaged"
    if old.is_unfinished and comparison.new.left_out:
        yield f"{old.label} stopped short, so not all of {new.label} could be compared"


def judge(rules: list[Rule], comparison: Comparison, counts: FileTest) -> list[dict[str, Any]]:
    verdicts = [
        _ceiling_verdict(rule, totals(comparison.new.evidence.compiles, counts))
        if rule.is_ceiling
        else _rise_verdict(rule, comparison, counts)
        for rule in rules
    ]
    runs = comparison.old.evidence, comparison.new.evidence
    for index, rule in enumerate(rules):
        needed = runs[1:] if rule.is_ceiling or runs[0].is_blank else runs
        if not all(is_known(run, rule.metric) for run in needed):
            verdicts[index] = Verdict(rule.text, True, "an imported log does not show it")
    if rules:
        verdicts += [Verdict("complete", True, text) for text in incompleteness(comparison)]
    return [verdict._asdict() for verdict in sorted(verdicts, key=lambda v: not v.tripped)]
