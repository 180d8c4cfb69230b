"""The result of `sotlog diff` for people, as text and as Markdown."""

from collections.abc import Iterator
from typing import Any

from sotlog.analysis.diff.sentences import (
    TIMING_COLUMNS,
    TIMING_NOTE,
    TOTAL_NAMES,
    Report,
    labels,
    no_findings,
    ranks_text,
    timing_rows,
)
from sotlog.cli import findings_text, formats
from sotlog.cli.findings_text import at_most, fenced
from sotlog.cli.formats import markdown_text
from sotlog.core.text import counted

_MOST_SETTINGS, _MOST_MESSAGES, _MOST_TIMINGS = 20, 10, 10
# GitHub takes 65,536 characters in a comment.
_MARKDOWN_ROOM = 45_000


def headline(report: Report) -> str:
    totals = [
        f"{TOTAL_NAMES.get(name, name)} {old}" + (f" -> {new}" if new != old else "")
        for name, (old, new) in report["totals"].items()
        if (old or new) and None not in (old, new)
    ]
    return "   ".join([" -> ".join(labels(report)) + "   " * bool(totals), *totals])


def _settings(report: Report) -> list[str]:
    def shown(key: str, value: str | None) -> str:
        return "unset" if value is None else value[: 12 if key == "git_commit" else 200]

    lines = [
        f"{row['key']}: {shown(row['key'], row['a'])} -> {shown(row['key'], row['b'])}"
        for row in report["settings"]
    ]
    return at_most(_MOST_SETTINGS, lines, "setting")


def _messages(report: Report) -> list[str]:
    lines = [
        ("+" if row["change"] == "added" else "-")
        + f" {row['level'] or row['source']}: {row['message']}"
        + (f"  (x{row['count']})" if row["count"] > 1 else "")
        for row in report["messages"]
    ]
    return at_most(_MOST_MESSAGES, lines, "message")


def gate_lines(report: Report) -> Iterator[str]:
    for row in report["gate"]:
        yield f"{'FAILED' if row['tripped'] else 'passed'} {row['rule']}: {row['summary']}"


def text_lines(report: Report, width: int | None) -> Iterator[str]:
    yield headline(report)
    yield from (f"  {line}" for line in (*_settings(report), *report["notes"]))
    for finding in report["findings"]:
        yield from findings_text.text_lines(finding)
    if not report["findings"]:
        yield from ("", no_findings(report))
    if report["messages"]:
        yield from ("", "Log messages", *(f"  {line}" for line in _messages(report)))
    if report["timings"]:
        yield from (
            "",
            *formats.text_table(
                TIMING_COLUMNS, timing_rows(report["timings"][:_MOST_TIMINGS]), width
            ),
        )
        yield TIMING_NOTE
    if report["gate"]:
        yield from ("", *gate_lines(report))


def _markdown_findings(findings: list[Any], room: int, **options: bool) -> Iterator[str]:
    for shown, finding in enumerate(findings):
        lines = list(findings_text.markdown_lines(finding, **options))
        if sum(map(len, lines)) + len(lines) > room:
            lines = list(findings_text.markdown_lines(finding | {"ir": None}, **options))
        if (room := room - sum(map(len, lines)) - len(lines)) < 0:
            yield from ("", f"And {counted(len(findings) - shown, 'more finding')}.")
            return
        yield from lines


def _folded(title: str, lines: list[str]) -> list[str]:
    return ["", f"<details><summary>{title}</summary>", "", *lines, "</details>"]


def markdown_lines(report: Report) -> Iterator[str]:
    yield from (f"## {markdown_text(' -> '.join(labels(report)))}", "")
    for row in report["gate"]:
        outcome = "**Failed**" if row["tripped"] else "Passed"
        yield f"- {outcome} {markdown_text(row['rule'])}: {markdown_text(row['summary'])}"
    yield from [""] * bool(report["gate"])
    names = [TOTAL_NAMES.get(name, name) for name in report["totals"]]
    sides = zip(labels(report), zip(*report["totals"].values(), strict=True), strict=True)
    yield from formats.markdown_table(("run", *names), ((run, *row) for run, row in sides))
    cautions = [f"Warning: {warning}" for warning in report["warnings"]]
    if notes := [*cautions, *_settings(report), *report["notes"]]:
        yield from ("", *(f"- {markdown_text(note)}" for note in notes))
    yield from _markdown_findings(report["findings"], _MARKDOWN_ROOM)
    if not report["findings"]:
        yield from ("", no_findings(report))
    if report["messages"]:
        yield from _folded("Log messages", list(fenced(_messages(report), "diff")))
    if report["timings"]:
        table = formats.markdown_table(
            TIMING_COLUMNS, timing_rows(report["timings"][:_MOST_TIMINGS])
        )
        yield from _folded("Timings", [*table, "", markdown_text(TIMING_NOTE), ""])


def rank_lines(report: Report, width: int | None, *, as_markdown: bool) -> Iterator[str]:
    usual, *odd = groups = report["groups"]
    columns = ("group", *(TOTAL_NAMES.get(name, name) for name in usual["totals"]))
    rows = [(ranks_text(group["ranks"]), *group["totals"].values()) for group in groups]
    yield from (
        formats.markdown_table(columns, rows)
        if as_markdown
        else formats.text_table(columns, rows, width)
    )
    if not odd:
        yield from ("", "All ranks compiled alike.")
    for group in odd:
        title = f"{ranks_text(group['ranks']).capitalize()}, against {ranks_text(usual['ranks'])}"
        yield from ("", f"## {title}" if as_markdown else f"{title}:")
        if as_markdown:
            room = _MARKDOWN_ROOM // len(odd)
            yield from _markdown_findings(group["findings"], room, with_guard=True)
            continue
        for finding in group["findings"]:
            yield from findings_text.text_lines(finding, with_guard=True)
