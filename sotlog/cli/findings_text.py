"""Findings and totals for people, as text and as Markdown."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sotlog.analysis.wording import place_of
from sotlog.cli.formats import markdown_text
from sotlog.cli.table import wrap
from sotlog.core.text import counted, printable

Finding = Mapping[str, Any]

COLUMNS = ("kind", "change", "function", "file", "line", "summary", "source_line", "effects")
TOTAL_NAMES = {"op_num": "ops", "break_sites": "break sites"}
_CHANGES = {"added": "New", "removed": "Removed", "changed": "Changed"}
_KINDS = {"graph_break": "graph break", "cache": "cache miss"}
_MOST_EFFECTS = 8
# The summary says all that the framework's reason would.
_PLAIN_CATEGORIES = ("control_flow", "host_read", "cache_full")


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


def at_most(most: int, lines: Sequence[str], noun: str) -> list[str]:
    rest = len(lines) - most
    return [*lines[:most], f"and {counted(rest, f'more {noun}')}"] if rest > 1 else list(lines)


def _explanation(finding: Finding, *, with_guard: bool) -> Iterator[str]:
    yield finding["summary"]
    reason = finding["reason"]
    if reason and reason not in finding["summary"] and finding["category"] not in _PLAIN_CATEGORIES:
        yield f"Reason: {reason}"
    if with_guard and finding["guard"]:
        yield f"Guard: {finding['guard']}"


def text_lines(
    finding: Finding, *, with_change: bool = True, with_guard: bool = False
) -> Iterator[str]:
    yield from ("", heading(finding, with_change=with_change))
    if finding["source_line"]:
        yield f"    {finding['source_line']}"
    for text in _explanation(finding, with_guard=with_guard):
        yield from (f"  {line}" for line in text.split("\n"))
    yield from (f"  - {effect}" for effect in at_most(_MOST_EFFECTS, finding["effects"], "effect"))
    if finding["hint"]:
        yield f"  Try: {finding['hint']}"
    yield from (f"    {line}" for line in finding.get("ir", ()))


def fenced(lines: Sequence[str], language: str) -> Iterator[str]:
    text = printable("\n".join(lines))
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    yield from (fence + language, text, fence, "")


def markdown_lines(
    finding: Finding, *, with_change: bool = True, with_guard: bool = False
) -> Iterator[str]:
    yield from ("", f"### {markdown_text(heading(finding, with_change=with_change))}", "")
    if finding["source_line"]:
        yield from fenced([finding["source_line"]], "python")
    effects = at_most(_MOST_EFFECTS, finding["effects"], "effect")
    for text in (*_explanation(finding, with_guard=with_guard), *effects):
        yield f"- {markdown_text(text)}"
    if finding["hint"]:
        yield f"- Try: {finding['hint']}"  # Our own words, with their own Markdown.
    if finding.get("ir"):
        yield from ("", *fenced(finding["ir"], "diff"))


def fitted(lines: Iterable[str], width: int | None) -> Iterator[str]:
    for line in map(printable, lines):
        if width is None or len(line) <= width:
            yield line
            continue
        text = line.lstrip(" -")
        lead = line[: len(line) - len(text)]
        for index, piece in enumerate(wrap(text, max(width - len(lead), 20))):
            yield (" " * len(lead) if index else lead) + piece.lstrip()
