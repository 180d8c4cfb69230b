"""`sotlog diff` and `history`."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any

from sotlog.analysis.diff.sentences import heading
from sotlog.cli import diff_text, findings_text, formats
from sotlog.cli.findings_text import COLUMNS, fitted
from sotlog.cli.formats import Format, markdown_text, without_empty_columns
from sotlog.cli.options import (
    RUN_HELP,
    EngineOption,
    FormatOption,
    Help,
    PathOption,
    RulesOption,
    StoreOption,
)
from sotlog.core.errors import SotlogError, notify_once, say
from sotlog.core.text import printable
from sotlog.store import HISTORY_RUNS, Store

_HISTORY_COLUMNS = (
    *("run", "started", "commit", "status", "subgraphs", "ops", "break sites", "recompiles"),
    *("fallbacks", "compile ms"),
)
_HISTORY_FINDINGS = 5


def diff(
    a: Annotated[str | None, Help(f"The older run. {RUN_HELP} Default: latest~1.")] = None,
    b: Annotated[str | None, Help("The newer run. Default: the latest.")] = None,
    *,
    fail_on: RulesOption = None,
    exit_code: Annotated[
        bool, Help("Exit with 1 on any finding, or if a run is incomplete.")
    ] = False,
    path: PathOption = None,
    ir: Annotated[bool, Help("Show how the IR of each changed subgraph differs.")] = False,
    ranks: Annotated[bool, Help("Compare the ranks of one run, by default the latest.")] = False,
    store: StoreOption = None,
    engine: EngineOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Compare two runs, and name the causes of what differs.

    Without runs, it compares the last two.
    csv and jsonl print one row per finding, and the totals on stderr.
    """
    if ranks:
        if b or fail_on or path:
            raise SotlogError("--ranks takes one run, and neither --fail-on nor --path.")
        report = Store(store, engine=engine).diff_ranks(a or "latest", ir=ir)
        _write_ranks(report, format)
        has_failed = exit_code and len(report["groups"]) > 1
    else:
        report = Store(store, engine=engine).diff(
            a or "latest~1", b, fail_on=fail_on, path=path, ir=ir
        )
        has_failed = any(row["tripped"] for row in report["gate"])
        has_failed |= exit_code and (bool(report["findings"]) or not report["complete"])
        _write_diff(report, format)
    if has_failed:
        sys.exit(1)


def _write_diff(report: dict[str, Any], format: Format) -> None:
    for warning in report["warnings"]:
        notify_once(printable(warning))
    width = formats.terminal_width()
    if format is Format.TABLE:
        formats.write_lines(fitted(diff_text.text_lines(report, width), width))
        return
    if format is Format.JSON:
        print(formats.to_json(report, indent=2))
    elif format is Format.MD:
        formats.write_lines(diff_text.markdown_lines(report))
    else:
        say(printable(diff_text.headline(report)))
        rows = [[finding[name] for name in COLUMNS] for finding in report["findings"]]
        formats.write_rows(COLUMNS, rows, format)
    # The result has probably gone to a file, and the job's log should say why it failed.
    for line in diff_text.gate_lines(report):
        say(printable(line))


def _write_ranks(report: dict[str, Any], format: Format) -> None:
    width = formats.terminal_width()
    if format is Format.JSON:
        print(formats.to_json(report, indent=2))
    elif format is Format.TABLE:
        formats.write_lines(fitted(diff_text.rank_lines(report, width, as_markdown=False), width))
    elif format is Format.MD:
        formats.write_lines(diff_text.rank_lines(report, None, as_markdown=True))
    else:
        rows = [
            [group["ranks"], *(finding[name] for name in (*COLUMNS, "guard"))]
            for group in report["groups"]
            for finding in group["findings"]
        ]
        formats.write_rows(("ranks", *COLUMNS, "guard"), rows, format)


def history(
    run: Annotated[list[str] | None, Help(f"{RUN_HELP} Default: the last runs.", "RUN")] = None,
    *,
    last: Annotated[int, Help("How many of the latest runs to read.", "N")] = HISTORY_RUNS,
    store: StoreOption = None,
    engine: EngineOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """List each run's totals, and the run where each finding appears."""
    rows = Store(store, engine=engine).history(run, last)
    if format is Format.TABLE:
        width = formats.terminal_width()
        formats.write_lines(fitted(_history_lines(rows, width, as_markdown=False), width))
    elif format is Format.MD:
        formats.write_lines(_history_lines(rows, None, as_markdown=True))
    else:
        formats.write_rows(list(rows[0]), [list(row.values()) for row in rows], format)


def _history_lines(
    runs: list[dict[str, Any]], width: int | None, *, as_markdown: bool
) -> Iterator[str]:
    rows = [
        [
            run["run"] or run["run_id"],
            run["started"],
            run["git_commit"] and run["git_commit"][:8],
            None if run["status"] == "finished" else run["status"],
            *(run[name] for name in ("subgraphs", "op_num", "break_sites", "recompiles")),
            *(run["fallbacks"], run["compile_ms"] and round(run["compile_ms"])),
        ]
        for run in runs
    ]
    table = without_empty_columns(_HISTORY_COLUMNS, rows)
    yield from formats.markdown_table(*table) if as_markdown else formats.text_table(*table, width)
    for run, (label, _, commit, *_) in zip(runs, rows, strict=True):
        if not run["findings"]:
            continue
        since = run["compared_with"] and f"since {run['compared_with']}"
        title = ", ".join(filter(None, (label, commit and f"commit {commit}", since)))
        lines = [_history_line(finding, str(label), bool(since)) for finding in run["findings"]]
        lines = findings_text.at_most(_HISTORY_FINDINGS, lines, "finding")
        if as_markdown:
            yield from ("", f"### {markdown_text(title)}", "")
            yield from (f"- {markdown_text(line)}" for line in lines)
        else:
            yield from ("", title, *(f"  {line}" for line in lines))


def _history_line(finding: dict[str, Any], run: str, is_compared: bool) -> str:
    text = heading(finding, with_change=is_compared)
    text += f": {finding['summary']}" * (finding["change"] != "removed")
    return text if finding["first_run"] == run else f"{text} (first in {finding['first_run']})"
