"""Folds the rows that ranks have in common, so that 64 ranks do not repeat each one."""

import math

from sotlog.analysis.database import Database
from sotlog.storage.engine import identifier

_ENOUGH, _TOO_MANY = 10_000, 10_000_000


def _is_a_time(column: str, sql_type: str) -> bool:
    """Times differ between ranks that are alike."""
    return column.endswith(("_ms", "_s")) or sql_type.startswith("TIMESTAMP")


def finished_sql(database: Database, sql: str, limit: int | None) -> str:
    """The SQL of a phrase, with its `rank` column folded away and its rows limited.

    In a distributed run, `ranks` says how many ranks gave a row and `first_rank` names one.
    A time holds its highest value.
    """
    ranks = sum(len(run.ranks) for run in database.runs)
    # A query over all events may stop here, so that they need not all be sorted to be folded.
    enough = math.inf if limit is None else max(limit * max(ranks, 1), _ENOUGH)
    sql = sql.replace("LIMIT $enough", f"LIMIT {enough}" if enough < _TOO_MANY else "")
    types = {name: str(kind) for name, kind in database.describe(sql)}
    source, select = f"(\n{sql}\n)", "*"
    if types.pop("rank", None) and types:
        if ranks <= 1:
            select = "* EXCLUDE (rank)"
        else:
            source = f"({_folded(source, types)})"
    elif limit is None:
        return sql
    return f"SELECT {select} FROM {source}" + ("" if limit is None else f"\nLIMIT {limit}")


def _folded(source: str, types: dict[str, str]) -> str:
    keys = [identifier(name) for name, kind in types.items() if not _is_a_time(name, kind)]
    columns = [
        name if name in keys else f"max({name}) AS {name}" for name in map(identifier, types)
    ]
    # Equal rows of one rank stay apart: each is matched with its like on the other ranks.
    return f"""
SELECT {", ".join(columns)}, count(rank) AS ranks, min(rank) AS first_rank
FROM (
    SELECT *, row_number() OVER (PARTITION BY {", ".join(["rank", *keys])} ORDER BY _row) AS _copy
    FROM (SELECT *, row_number() OVER () AS _row FROM {source})
)
GROUP BY {", ".join([*keys, "_copy"])}
ORDER BY min(_row)
"""
