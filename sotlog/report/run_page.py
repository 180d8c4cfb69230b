"""The page of one run."""

import shlex
import statistics
from typing import Any

from sotlog.analysis.database import Database, Row
from sotlog.analysis.diff.evidence import Evidence, read_evidence
from sotlog.analysis.diff.ranks import compare_ranks
from sotlog.analysis.diff.sentences import ranks_text
from sotlog.analysis.overview import overview
from sotlog.analysis.tree import tree
from sotlog.analysis.wording import facts_of
from sotlog.report import limits
from sotlog.report.answers import answer, table_of
from sotlog.report.drawings import Drawings, backward_graphs
from sotlog.report.highlight import Highlighter
from sotlog.report.log import pack_log
from sotlog.report.page import Page
from sotlog.report.source import excerpt, source_files
from sotlog.report.subgraphs import Subgraphs
from sotlog.report.timeline import pack_timeline
from sotlog.storage.engine import literal

# By view, the named queries that it ends with.
_QUESTIONS = {
    "problems": ("logs/errors_by_message", "compiles/unfinished", "logs/first_nan"),
    "tree": ("compiles/recompile_reasons", "compiles/not_inlined", "compiles/cache"),
    "timeline": ("compiles/slowest", "compiles/time_by_phase", "runs/time_by_span"),
    "subgraphs": ("ir/ops_by_type", "subgraphs/duplicates", "ir/dynamic_dimensions"),
    "backward": ("backward/first_nan_gradient", "backward/largest_gradients"),
    "guards": ("compiles/guards_by_function",),
}


def _size(node: Row) -> int:
    return 1 + sum(map(_size, node["children"]))


def _is_troubled(node: Row) -> bool:
    is_trouble = node["kind"] in ("graph_break", "fallback", "blind_spot")
    return (
        is_trouble
        or (node["kind"] == "compile" and node["summary"].startswith("recompile"))
        or any(map(_is_troubled, node["children"]))
    )


def _cut_to(nodes: list[Row], room: int) -> list[Row]:
    kept = []
    for node in nodes:
        if room > 0:
            kept.append(node | {"children": _cut_to(node["children"], room - 1)})
            room -= _size(kept[-1])
    return kept


def _functions(page: Page, functions: list[Row], run: str) -> list[Row]:
    """Those with a problem come first."""
    marked = [function | {"is_troubled": _is_troubled(function)} for function in functions]
    kept = _cut_to(sorted(marked, key=lambda node: not node["is_troubled"]), limits.TREE_NODES)
    entries, total = (sum(map(_size, nodes)) for nodes in (kept, functions))
    page.note_cut("tree", entries, total, "entries", f"`sotlog show {run} --tree` has all.")
    return kept


def _busiest_rank(evidence: Evidence) -> int | None:
    """The one that compiled most has the problems, if only some have them."""
    ranks = sorted(c.start.rank for c in evidence.compiles if c.start.rank is not None)
    return statistics.mode(ranks) if ranks else None


def _ranks_with_graphs(database: Database) -> set[int | None]:
    tables = ("compiles", "subgraphs", "ir", "guards", "grad_nodes")
    sql = " UNION ".join(f"SELECT rank FROM {table}" for table in tables)
    return {row["rank"] for row in database.rows(sql)}


def _note_other_ranks(page: Page, others: set[int | None], choices: list[int], run: str) -> None:
    start = "The tree, subgraphs, backward graphs and guards leave out"
    if ranks := sorted(rank for rank in others if rank is not None):
        command = f"`sotlog report {run} --rank {ranks[0]}` shows that one."
        remedy = command if ranks[0] in choices else "SQL has all."
        page.note("tree", f"{start} {ranks_text(ranks)}. {remedy}")
    if None in others:
        page.note("tree", f"{start} processes without a rank. SQL has them, where `rank IS NULL`.")


def _rank_groups(evidence: Evidence) -> list[Row]:
    if _busiest_rank(evidence) is None or len(evidence.database.runs[0].ranks) < 2:
        return []
    groups: list[Row] = compare_ranks(evidence, with_ir=False)["groups"]
    return groups


def run_page(database: Database, rank: int | None) -> str:
    """The database must hold one run."""
    page, highlighter, drawings = Page(), Highlighter(), Drawings()
    evidence = read_evidence(database)
    compiled = tree(database, _busiest_rank(evidence) if rank is None else rank)
    rank, ranks = compiled["rank"], _ranks_with_graphs(database)
    if not compiled["functions"]:  # An eager run may still have backward graphs.
        rank = min((known for known in ranks if known is not None), default=None)
    of_rank = f"rank IS NOT DISTINCT FROM {literal(rank)}"
    run: dict[str, Any] = overview(evidence, [], ())
    id, problems = shlex.quote(run["run_id"]), run["problems"][: limits.FINDINGS]
    remedy = f"`sotlog show {id} --format json` has all."
    page.note_cut("problems", len(problems), len(run["problems"]), "problems", remedy)
    _note_other_ranks(page, ranks - {rank}, compiled["ranks"], id)
    excerpts = [excerpt(problem, evidence.sources, highlighter) for problem in problems]
    files = source_files(page, database, of_rank, highlighter)

    subgraphs = Subgraphs(page, database, of_rank, id)
    backward = list(backward_graphs(database, of_rank, drawings))
    subgraphs.read_prints(highlighter, drawings)
    drawings.draw(page, f"`sotlog ir {id} NAME -o graph.svg` draws any subgraph.")
    subgraphs.pack()
    drawn = [graph for graph in backward if "svg" in graph]
    page.note_cut("backward", len(drawn), len(backward), "backward graphs", "See `grad_nodes`.")
    page.pack("backward", drawn)
    settings = database.rows("SELECT key, value FROM settings")
    page.pack_table("settings", ("key", "value"), (list(row.values()) for row in settings))

    has_times = pack_timeline(page, database, id)
    return page.html(
        "run.html",
        has_charts=has_times,
        run=run,
        selector=id,
        named_rank=rank if ranks - {rank} else None,
        facts=facts_of(run),
        problems=list(zip(problems, excerpts, strict=True)),
        rank_groups=_rank_groups(evidence),
        files=files,
        tree=compiled | {"functions": _functions(page, compiled["functions"], id)},
        reasons=table_of(compiled["reasons"], most=limits.QUERY_ROWS),
        has_times=has_times,
        subgraphs=subgraphs,
        backward=drawn,
        guards=subgraphs.pack_guards(),
        log_rows=pack_log(page, database, id),
        answers={
            view: [answer(database, name) for name in names] for view, names in _QUESTIONS.items()
        },
    )
