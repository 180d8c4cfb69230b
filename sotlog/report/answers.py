"""The named queries on a page."""

from typing import Any, NamedTuple

from sotlog.analysis.catalog import shipped_query
from sotlog.analysis.database import Database, Row
from sotlog.analysis.folding import finished_sql
from sotlog.report import limits


class Answer(NamedTuple):
    phrase: str
    columns: list[str]
    # What each column means.
    about: dict[str, str]
    rows: list[Row]
    has_more: bool


def answer(database: Database, name: str, most: int = limits.QUERY_ROWS) -> Answer:
    query = shipped_query(name)
    most = min(most, query.limit or most)
    rows = database.rows(finished_sql(database, query.sql, most + 1))
    # A query for the first of something is answered in full by one row.
    return table_of(rows[:1] if most == 1 else rows, query.phrases[0], query.columns, most=most)


def table_of(
    rows: list[Row], phrase: str = "", about: Any = (), *, most: int | None = None
) -> Answer:
    rows, total = rows[:most], len(rows)
    filled = (name for row in rows for name, value in row.items() if value is not None)
    wanted = set(filled) - {"run"}
    columns = [name for name in (rows[0] if rows else ()) if name in wanted]
    return Answer(phrase, columns, dict(about), rows, has_more=total > len(rows))
