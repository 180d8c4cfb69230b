"""What matters in one run."""

from typing import Any

from sotlog.analysis.catalog import shipped_query
from sotlog.analysis.database import Database
from sotlog.analysis.folding import finished_sql

TOTALS = ("subgraphs", "op_num", "break_sites", "recompiles", "fallbacks")
SECTION_ROWS = 5
_SECTIONS = {
    "errors": "logs/errors_before_the_end",
    "unfinished_compiles": "compiles/unfinished",
    "blind_spots": "compiles/blind_spots",
    "break_sites": "breaks/by_site",
    "recompiles": "compiles/recompile_reasons",
    "fallbacks": "compiles/fallbacks",
    "subgraphs": "subgraphs/top_by_time",
}


def totals(database: Database) -> dict[str, Any]:
    """Each count on the rank where it is highest, and `compile_ms` likewise."""
    by_rank = database.rows(shipped_query("runs/totals").sql)
    counts = {name: max((row[name] for row in by_rank), default=0) for name in TOTALS}
    times = [row["compile_ms"] for row in by_rank if row["compile_ms"] is not None]
    return {**counts, "compile_ms": max(times, default=None)}


def overview(database: Database) -> dict[str, Any]:
    """The database must hold one run."""
    (run,) = database.rows("FROM runs")
    sections = {}
    for name, query in _SECTIONS.items():
        rows = database.rows(finished_sql(database, shipped_query(query).sql, SECTION_ROWS))
        sections[name] = [{key: row[key] for key in row if key != "run"} for row in rows]
    return {**run, "totals": totals(database), **sections}
