"""`sotlog runs` and `show`."""

import sys
from collections.abc import Iterator
from typing import Annotated, Any

from sotlog.analysis.wording import facts_of
from sotlog.cli import diff_text, findings_text, formats
from sotlog.cli.formats import Format, without_empty_columns
from sotlog.cli.options import (
    RUN_HELP,
    EngineOption,
    FormatOption,
    Help,
    PathOption,
    RulesOption,
    StoreOption,
)
from sotlog.cli.table import record_lines
from sotlog.cli.tree_text import write_tree
from sotlog.core.errors import SotlogError, say
from sotlog.core.text import counted, printable
from sotlog.store import Store

_BRIEF = """run_id, run, started, status, nullif(lost_events, 0) AS lost_events,
    len(damaged) AS damaged_files, command"""
_PROBLEMS = 5
_SECTIONS = {
    "errors": "Warnings and errors",
    "unfinished_compiles": "Failed and unfinished compiles",
    "subgraphs": "Subgraphs by time",
}


def runs(*, store: StoreOption = None, format: FormatOption = Format.TABLE) -> None:
    """List the runs, oldest first."""
    is_brief = format is Format.TABLE
    with Store(store).answering(f"SELECT {_BRIEF if is_brief else '*'} FROM runs") as answer:
        result = answer.relation.columns, answer.relation.iter_rows()
        formats.write_rows(*(without_empty_columns(*result) if is_brief else result), format)


def show(
    run: Annotated[str, Help(RUN_HELP)] = "latest",
    *,
    tree: Annotated[bool, Help("Print each function's compiles, calls and subgraphs.")] = False,
    rank: Annotated[int | None, Help("The rank of the tree. Default: the lowest.", "N")] = None,
    fail_on: RulesOption = None,
    path: PathOption = None,
    store: StoreOption = None,
    engine: EngineOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Show what matters in one run, its costliest problems first."""
    if tree or rank is not None:
        if fail_on or path:
            raise SotlogError("the tree takes neither --fail-on nor --path.")
        write_tree(Store(store, engine=engine).tree(run, rank), format)
        return
    overview = Store(store, engine=engine).show(run, fail_on=fail_on, path=path)
    if format in (Format.TABLE, Format.MD):
        formats.write_lines(_overview_lines(overview, as_markdown=format is Format.MD))
    else:
        formats.write_rows(list(overview), [list(overview.values())], format)
    sys.stdout.flush()
    for line in diff_text.gate_lines(overview):
        say(printable(line))
    if any(row["tripped"] for row in overview["gate"]):
        sys.exit(1)


def _overview_lines(overview: dict[str, Any], as_markdown: bool) -> Iterator[str]:
    width = formats.terminal_width()
    if as_markdown:
        yield from (f"- {name}: {formats.markdown_text(text)}" for name, text in facts_of(overview))
    else:
        yield from record_lines(facts_of(overview), width)
    problems = overview["problems"]
    for problem in problems[:_PROBLEMS]:
        if as_markdown:
            yield from findings_text.markdown_lines(problem, with_change=False)
        else:
            lines = findings_text.text_lines(problem, with_change=False)
            yield from findings_text.fitted(lines, width)
    if (rest := len(problems) - _PROBLEMS) > 0:
        yield from ("", f"And {counted(rest, 'cheaper problem')}. `--format json` has them all.")
    for key, title in _SECTIONS.items():
        if rows := overview[key]:
            table = without_empty_columns(list(rows[0]), [list(row.values()) for row in rows])
            if as_markdown:
                yield from ("", f"### {title}", "", *formats.markdown_table(*table))
            else:
                yield from ("", title, *formats.text_table(*table, width))
