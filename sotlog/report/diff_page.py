"""The page of the diff of two runs."""

import shlex
from collections.abc import Iterator, Sequence

from sotlog.analysis.catalog import shipped_query
from sotlog.analysis.database import Database, Row
from sotlog.analysis.diff import sentences
from sotlog.analysis.diff.comparison import Comparison
from sotlog.analysis.diff.evidence import Evidence
from sotlog.analysis.diff.finding import Finding
from sotlog.analysis.diff.graph_changes import described
from sotlog.analysis.diff.graphs import Graph
from sotlog.analysis.diff.report import read_both
from sotlog.analysis.diff.report import report as report_of
from sotlog.analysis.diff.sides import Side
from sotlog.core.text import printable
from sotlog.report import limits
from sotlog.report.answers import table_of
from sotlog.report.highlight import Highlighter
from sotlog.report.page import Page
from sotlog.report.side_by_side import Room, Versions, ir_pairs, source_pairs
from sotlog.report.source import excerpt

_TIMING_TITLES = {"compile_ms": "Compile time", "steady_ms": "Time per call, after warm-up"}


def _graph_pairs(finding: Finding) -> Iterator[tuple[list[Graph], list[Graph]]]:
    yield from finding.split
    for old, new in finding.changed:
        if len(old) == len(new):
            yield from (([was], [now]) for was, now in zip(old, new, strict=True))
        else:
            yield old, new


def _title(graphs: list[Graph]) -> str:
    return f"{graphs[0].event.function}: {described(graphs)}" if graphs else "no subgraph"


def _ir_versions(finding: Finding, room: Room) -> Iterator[Versions]:
    for graphs in _graph_pairs(finding):
        old, new = ([g.print for g in side if g.print and g.print.ops] for side in graphs)
        if (len(old), len(new)) == tuple(map(len, graphs)):
            yield from room.fit(tuple(map(_title, graphs)), ir_pairs(old, new))


def _source_versions(new: Side, room: Room, highlighter: Highlighter) -> Iterator[Versions]:
    for was, now in new.functions.rewritten():
        titles = tuple(f"{source.function}, {source.file}" for source in (was, now))
        yield from room.fit(titles, source_pairs(was, now, highlighter))


def _chart(title: str, unit: str, bars: Sequence[Row]) -> Row:
    named = [bar | {"name": printable(bar["name"] or "?")} for bar in bars[: limits.CHART_BARS]]
    return {"title": title, "unit": unit, "bars": named, "total": len(bars)}


def _counts(runs: Sequence[Evidence], query: str, key: str, column: str) -> list[Row]:
    """Each on the rank where it is highest. The largest differences come first."""
    sql = f"""SELECT {key} AS name, max(amount) AS amount FROM (
        SELECT {key}, sum({column}) AS amount FROM ({shipped_query(query).sql}) GROUP BY {key}, rank
    ) WHERE amount IS NOT NULL GROUP BY ALL"""
    old, new = ({r["name"]: int(r["amount"]) for r in run.database.rows(sql)} for run in runs)
    # An import without IR has no ops to count, which is not the same as none.
    if any(run.reports is not None and not own for run, own in zip(runs, (old, new), strict=True)):
        return []
    bars = [{"name": name, "a": old.get(name, 0), "b": new.get(name, 0)} for name in new | old]
    return sorted(bars, key=lambda bar: (-abs(bar["a"] - bar["b"]), -bar["b"], str(bar["name"])))


def _charts(runs: Sequence[Evidence], timings: list[Row]) -> dict[str, list[Row]]:
    by_function = "subgraphs/by_function"
    of_ops = [
        _chart("Ops by type", "ops", _counts(runs, "ir/ops_by_type", "op", "uses")),
        _chart("Ops by function", "ops", _counts(runs, by_function, "function", "op_num")),
        _chart(
            "Subgraphs by function",
            "subgraphs",
            _counts(runs, by_function, "function", "subgraphs"),
        ),
    ]
    of_times = [
        _chart(title, "ms", [t | {"name": t["function"]} for t in timings if t["name"] == name])
        for name, title in _TIMING_TITLES.items()
    ]
    views = {"ops": of_ops, "timings": of_times}
    return {view: [chart for chart in charts if chart["bars"]] for view, charts in views.items()}


def _changed_setting(row: Row) -> Row:
    before, after = ("unset" if row[side] is None else row[side] or '""' for side in "ab")
    return {"setting": row["key"], "before": before, "after": after}


def diff_page(databases: Sequence[Database]) -> str:
    runs, contexts = read_both(databases)
    page, highlighter, room = Page(), Highlighter(), Room()
    comparison = Comparison(runs[0], runs[1])
    report = report_of(comparison, runs, contexts)
    findings = comparison.findings[: limits.FINDINGS]
    command = shlex.join(["sotlog", "diff", report["a"]["run_id"], report["b"]["run_id"]])
    page.note_cut(
        "findings", len(findings), len(comparison.findings), "findings", f"`{command}` has all."
    )
    shown = [
        (
            plain,
            excerpt(plain, runs[plain["change"] != "removed"].sources, highlighter),
            list(_ir_versions(finding, room)),
        )
        for finding, plain in zip(findings, report["findings"], strict=False)
    ]
    page.note_cut("ir", room.kept, room.wanted, "comparisons of IR", f"See `{command} --ir`.")
    room = Room()
    edits = list(_source_versions(comparison.new, room, highlighter))
    page.note_cut("edits", room.kept, room.wanted, "edited functions", "See the table `sources`.")
    charts = _charts(runs, report["timings"])
    for view, own in charts.items():
        page.pack(view, own)
    columns = ("change", "level", "source", "count", "message")
    page.pack_table("messages", columns, ([row[c] for c in columns] for row in report["messages"]))
    timings = sentences.timing_rows(report["timings"])
    before, after = ([timing[side] for timing in report["timings"]] for side in "ab")
    page.pack_table("times", sentences.TIMING_COLUMNS, timings, before=before, after=after)
    labels = sentences.labels(report)
    return page.html(
        "diff.html",
        has_charts=any(charts.values()),
        report=report,
        labels=labels,
        findings=shown,
        settings=table_of(list(map(_changed_setting, report["settings"]))),
        edits=edits,
        charts=charts,
    )
