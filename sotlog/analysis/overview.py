"""What matters in one run."""

from collections.abc import Sequence
from typing import Any

from sotlog.analysis.catalog import shipped_query
from sotlog.analysis.diff.comparison import against_nothing, totals
from sotlog.analysis.diff.evidence import Evidence
from sotlog.analysis.diff.gate import Rule, judge
from sotlog.analysis.diff.paths import checked_paths
from sotlog.analysis.diff.terms import where_known
from sotlog.analysis.folding import finished_sql

SECTION_ROWS = 5
_SECTIONS = {
    "errors": "logs/errors_by_message",
    "unfinished_compiles": "compiles/unfinished",
    "subgraphs": "subgraphs/top_by_time",
}


def overview(evidence: Evidence, rules: list[Rule], paths: Sequence[str]) -> dict[str, Any]:
    database = evidence.database
    (run,) = database.rows("FROM runs")
    counts, comparison = checked_paths(paths, [evidence]), against_nothing(evidence)
    sections = {"problems": [found.plain() for found in comparison.findings if counts(found.file)]}
    for name, query in _SECTIONS.items():
        rows = database.rows(finished_sql(database, shipped_query(query).sql, SECTION_ROWS))
        sections[name] = [{key: row[key] for key in row if key != "run"} for row in rows]
    gate = judge(rules, comparison, counts)
    blind_spots = len({event.home for event in comparison.new.events["blind_spot"]})
    return {
        **run,
        "blind_spots": blind_spots,
        "totals": where_known(evidence, totals(evidence.compiles, counts)),
        **sections,
        "gate": gate,
    }
