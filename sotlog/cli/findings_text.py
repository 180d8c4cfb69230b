"""Findings and totals for people, as text and as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from sotlog.analysis.diff.sentences import Finding, explanation, heading
from sotlog.cli.formats import markdown_text
from sotlog.cli.table import wrap
from sotlog.core.text import counted, printable

COLUMNS = ("kind", "change", "function", "file", "line", "summary", "source_line", "effects")
_MOST_EFFECTS = 8


def at_most(most: int, lines: Sequence[str], noun: str) -> list[str]:
    rest = len(lines) - most
    return [*lines[:most], f"and {counted(rest, f'more {noun}')}"] if rest > 1 else list(lines)


def text_lines(
    finding: Finding, *, with_change: bool = True, with_guard: bool = False
) -> Iterator[str]:
    yield from ("", heading(finding, with_change=with_change))
    if finding["source_line"]:
        yield f"    {finding['source_line']}"
    for text in explanation(finding, with_guard=with_guard):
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
    for text in (*explanation(finding, with_guard=with_guard), *effects):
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
