"""`sotlog import`."""

import collections
from collections.abc import Iterator
from typing import Annotated, Any

from sotlog.cli import formats
from sotlog.cli.formats import Format
from sotlog.cli.options import FormatOption, Help
from sotlog.core.errors import say
from sotlog.core.text import counted, printable
from sotlog.importing.job import import_logs

_NOUNS = {
    "compiles": "compile",
    "subgraphs": "subgraph",
    "graph_breaks": "graph break",
    "fallbacks": "fallback",
    "recompiles": "recompile",
    "cache_lookups": "cache look-up",
    "ir": "IR print",
    "phases": "phase",
    "grad_nodes": "backward node",
    "gradients": "gradient",
    "logs": "log row",
}
_REMARKS = ("note", "warning")
_WITHOUT_A_COMPILER = {"logs", "imports"}


def import_(
    paths: Annotated[list[str], Help("Log files, folders of them, or - for stdin.", "PATH")],
    *,
    name: Annotated[str | None, Help("A name for the run.", "NAME")] = None,
    root: Annotated[str, Help("The folder that the job ran in, as the log names it.", "DIR")] = ".",
    encoding: Annotated[str, Help("The encoding of the text.", "NAME")] = "utf-8",
    store: Annotated[
        str | None,
        Help(
            "Default: SOTLOG_DIR, else the nearest .sotlog, else a new one here.",
            "DIR",
        ),
    ] = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Make one run of existing logs."""
    result = import_logs(paths, name=name, store=store, root=root, encoding=encoding)
    if format is Format.TABLE:
        formats.write_lines(map(printable, _summary(result)))
    else:
        rows = [{"run_id": result["run_id"], "run": result["run"], **e} for e in result["account"]]
        formats.write_rows(list(rows[0]), [list(row.values()) for row in rows], format)
    for note in _notes(result):
        say(printable(f"sotlog: {note}"))


def _summary(result: dict[str, Any]) -> Iterator[str]:
    entries = [entry for entry in result["account"] if entry["outcome"] not in _REMARKS]
    lines: collections.Counter[tuple[str, str]] = collections.Counter()
    for entry in entries:
        lines[entry["outcome"], entry["what"]] += entry["count"]
    files = counted(len({entry["log_file"] for entry in entries}), "file")
    run = f"{result['run']} ({result['run_id']})" if result["run"] else result["run_id"]
    yield f"Imported {counted(lines.total(), 'line')} of {files} as run {run}."
    rows = result["rows"]
    if found := [counted(rows[table], noun) for table, noun in _NOUNS.items() if table in rows]:
        yield f"Found {', '.join(found)}."
    yield ""
    table = [(count, *key) for key, count in lines.most_common()]
    yield from formats.text_table(("lines", "outcome", "what"), table, formats.terminal_width())


def _notes(result: dict[str, Any]) -> Iterator[str]:
    """One for each kind of problem, with the first place that has it."""
    alike = collections.defaultdict(list)
    for entry in result["account"]:
        if entry["outcome"] in (*_REMARKS, "unreadable"):
            # Each file's prefix is quoted, and one of them is enough.
            alike[entry["outcome"], entry["what"].partition(" such as ")[0]].append(entry)
    for (outcome, _), entries in alike.items():
        first, count = entries[0], sum(entry["count"] for entry in entries)
        place = ":".join(str(first[key]) for key in ("log_file", "log_line") if first[key])
        text = first["what"] + f" ({count} times)" * (count > 1)
        if outcome == "unreadable":
            text = f"{counted(count, 'line')} of {first['what']} could only be kept as text"
        yield f"{'note' if outcome == 'note' else 'warning'}: {place}: {text}"
    if result["rows"].keys() <= _WITHOUT_A_COMPILER:
        yield "no compiler events were found, so the run has only the table `logs`."
