"""`sotlog diff`."""

from collections.abc import Iterator
from typing import Annotated, Any

from sotlog.cli import formats
from sotlog.cli.formats import Format, markdown_text
from sotlog.cli.options import RUN_HELP, FormatOption, Help, StoreOption
from sotlog.cli.table import wrap
from sotlog.core.errors import notify_once, say
from sotlog.core.text import printable
from sotlog.store import Store

_COLUMNS = ("kind", "change", "function", "file", "line", "summary", "source_line", "effects")
_CHANGES = {"added": "New", "removed": "Removed", "changed": "Changed"}
_NO_FINDINGS = "No difference in graph breaks, fallbacks, recompiles or subgraphs."

Report = dict[str, Any]


def diff(
    a: Annotated[str, Help(f"The older run. {RUN_HELP}")] = "latest~1",
    b: Annotated[str | None, Help("The newer run. Default: the latest.")] = None,
    *,
    store: StoreOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Compare two runs, by default the last two.

    csv and jsonl print one row per finding, and the totals on stderr.
    """
    report = Store(store).diff(a, b)
    for warning in report["warnings"]:
        notify_once(printable(warning))
    if format is Format.JSON:
        print(formats.to_json(report, indent=2))
    elif format is Format.TABLE:
        formats.write_lines(_fitted(_text_lines(report), formats.terminal_width()))
    elif format is Format.MD:
        formats.write_lines(_markdown_lines(report))
    else:
        say(printable(f"{_title(report)}: {', '.join(_totals(report))}"))
        rows = [[finding[name] for name in _COLUMNS] for finding in report["findings"]]
        formats.write_rows(_COLUMNS, rows, format)


def _title(report: Report) -> str:
    a, b = report["a"], report["b"]
    key = "run_id" if a["run"] == b["run"] else "run"
    return f"{a[key] or a['run_id']} -> {b[key] or b['run_id']}"


def _totals(report: Report) -> list[str]:
    names = {"op_num": "ops", "break_sites": "break sites"}
    return [
        f"{names.get(name, name)} {old}" + (f" -> {new}" if new != old else "")
        for name, (old, new) in report["totals"].items()
    ]


def _heading(finding: dict[str, Any]) -> str:
    place = ":".join(str(finding[key]) for key in ("file", "line") if finding[key])
    where = ", ".join(filter(None, (finding["function"], place)))
    what = f"{_CHANGES[finding['change']]} {finding['kind'].replace('_', ' ')}"
    return f"{what} in {where}" if where else what


def _notes(report: Report) -> Iterator[str]:
    for setting in report["settings"]:
        yield f"{setting['key']}: {setting['a'] or 'unset'} -> {setting['b'] or 'unset'}"
    for timing in report["timings"]:
        yield f"compile time: {timing['a']:.0f} -> {timing['b']:.0f} ms (one run each)"


def _text_lines(report: Report) -> Iterator[str]:
    yield _title(report)
    yield "  " + "   ".join(_totals(report))
    yield from (f"  {note}" for note in _notes(report))
    for finding in report["findings"]:
        yield from ("", _heading(finding))
        if finding["source_line"]:
            yield f"    {finding['source_line']}"
        yield from (f"  {line}" for line in finding["summary"].split("\n"))
        yield from (f"  - {effect}" for effect in finding["effects"])
    if not report["findings"]:
        yield from ("", _NO_FINDINGS)


def _fitted(lines: Iterator[str], width: int | None) -> Iterator[str]:
    for line in map(printable, lines):
        if width is None or len(line) <= width:
            yield line
            continue
        text = line.lstrip(" -")
        lead = line[: len(line) - len(text)]
        for index, piece in enumerate(wrap(text, max(width - len(lead), 20))):
            yield (" " * len(lead) if index else lead) + piece.lstrip()


def _markdown_lines(report: Report) -> Iterator[str]:
    yield from (f"## {markdown_text(_title(report))}", "")
    labels = [report[side]["run"] or report[side]["run_id"] for side in "ab"]
    totals = [(name, *values) for name, values in report["totals"].items()]
    yield from formats.markdown_table(("total", *labels), totals)
    if notes := list(_notes(report)):
        yield from ("", *(f"- {markdown_text(note)}" for note in notes))
    for finding in report["findings"]:
        yield from ("", f"### {markdown_text(_heading(finding))}", "")
        if finding["source_line"]:
            yield from (
                *(f"    {line}" for line in printable(finding["source_line"]).split("\n")),
                "",
            )
        yield from (
            f"- {markdown_text(text)}" for text in (finding["summary"], *finding["effects"])
        )
    if not report["findings"]:
        yield from ("", _NO_FINDINGS)
