"""The SQL that sotlog ships, with its parameters filled in."""

import json

from sotlog.analysis.catalog import shipped_query
from sotlog.core.schema import shipped_folder
from sotlog.storage.engine import literal

_FOLDER = shipped_folder("queries")
# Too large for Spark to plan, so traces and reports are made on DuckDB.
TIMELINES = ["_report/timeline", "_timeline/marks", "_timeline/trace"]
PRIVATE = sorted(
    path.relative_to(_FOLDER).with_suffix("").as_posix() for path in _FOLDER.glob("_*/*.sql")
)
# One of each form that is made for any table.
TABLE_PHRASES = [
    *("spans", "3 logs", "top compiles by duration", "top logs by step", "count logs"),
    *(
        "count logs by level",
        "count graph breaks by rank",
        "count settings",
        "count sources by file",
    ),
]


def private_sql(name, database):
    marks = shipped_query("_timeline/marks").sql
    sql = shipped_query(name).sql
    if name == "_timeline/trace":
        return f"WITH marks AS ({marks})\n{sql}"
    if "$wanted" in sql:
        wanted = database.rows("SELECT process, name AS subgraph, compile_id FROM subgraphs")
        sql = sql.replace("$wanted", literal(json.dumps(wanted)))
    limits = literal(json.dumps([{"name": "head", "most": 1}]))
    return sql.replace("$limits", limits)
