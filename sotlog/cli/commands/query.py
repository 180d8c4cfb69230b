"""`sotlog query`, and the commands that say what can be asked."""

from typing import Annotated, Any

from sotlog.analysis.catalog import load_catalog
from sotlog.analysis.cells import readable_text
from sotlog.cli.findings_text import at_most
from sotlog.cli.formats import Format, Rows, without_empty_columns, write_rows
from sotlog.cli.options import (
    QUESTION_HELP,
    EngineOption,
    FormatOption,
    Help,
    QueriesOption,
    RunsOption,
    StoreOption,
)
from sotlog.core import schema as schemas
from sotlog.core.errors import SotlogError, say
from sotlog.core.text import printable
from sotlog.store import Answer, Store

# The rows of an excerpt share this many characters in each column.
_EXCERPT_CHARACTERS, _SHORTEST_CUT = 10_000, 300


def _for_screen(columns: list[str], rows: list[Any]) -> tuple[list[str], Rows]:
    """A column that says the same on every row becomes a note."""
    if columns[0] == "run" and len(columns) > 1 and len({row[0] for row in rows}) == 1:
        if rows[0][0]:
            say(printable(f"run {rows[0][0]}"))
        columns, rows = columns[1:], [row[1:] for row in rows]
    return without_empty_columns(columns, rows)


def _excerpt(answer: Answer, most_rows: int) -> tuple[list[Any], list[str]]:
    """The first rows with their long values cut, and what that leaves out."""
    # As a LIMIT, so that DuckDB does not compute the rest.
    rows = answer.relation.limit(most_rows + 1).fetchall()
    left_out = [f"the rows after the first {most_rows}"] * (len(rows) > most_rows)
    rows = rows[:most_rows]
    room = max(_EXCERPT_CHARACTERS // max(len(rows), 1), _SHORTEST_CUT)

    def cut(value: Any) -> Any:
        text = readable_text(value)
        return text[:room] + "..." if len(text) > room else value

    shown = [tuple(map(cut, row)) for row in rows]
    return shown, left_out + ["the ends of long values"] * (shown != rows)


def write_answer(answer: Answer, format: Format, most_rows: int | None = None) -> list[str]:
    """Returns what was left out for the sake of `most_rows`."""
    for note in at_most(3, answer.notes, "import"):
        say(printable(note))
    columns = answer.relation.columns
    rows, left_out = _excerpt(answer, most_rows) if most_rows else (answer.relation.iter_rows(), [])
    if not answer.is_phrase or (format is not Format.TABLE and not answer.default_limit):
        write_rows(columns, rows, format)
        return left_out
    found = list(rows)
    columns, shown = _for_screen(columns, found) if format is Format.TABLE else (columns, found)
    write_rows(columns, shown, format)
    if len(found) == answer.default_limit and len(found) > 1:
        say(f"These are the first {len(found)} rows. For more, begin with a number.")
    return left_out


def query(
    text: Annotated[list[str], Help(QUESTION_HELP, "TEXT")],
    *,
    run: RunsOption = None,
    show_sql: Annotated[bool, Help("Print the SQL instead of running it.")] = False,
    queries: QueriesOption = None,
    store: StoreOption = None,
    engine: EngineOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Answer a phrase, such as "top subgraphs by opnum", or a SELECT.

    Without --run, a phrase reads the latest run and SQL reads all runs.
    """
    # The SQL is the same for every engine.
    opened = Store(store, queries or (), None if show_sql else engine)
    with opened.answering(" ".join(text), run or ()) as answer:
        if show_sql:
            print(answer.sql)
        else:
            write_answer(answer, format)


def queries(
    *, queries: QueriesOption = None, store: StoreOption = None, format: FormatOption = Format.TABLE
) -> None:
    """List the named queries."""
    catalog = load_catalog(queries or ())
    if format in (Format.TABLE, Format.MD):
        write_rows(("phrase", "summary"), [(q.phrases[0], q.summary) for q in catalog], format)
        say('Also, for any table: "top TABLE by COLUMN" and "count TABLE by COLUMN".')
        return
    rows = [(q.name, q.phrases[0], q.phrases, q.summary, q.columns) for q in catalog]
    write_rows(("name", "phrase", "phrases", "summary", "columns"), rows, format)


def schema(
    table: Annotated[str | None, Help("The table to describe.")] = None,
    *,
    store: StoreOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """List the tables, or the columns of one."""
    tables = {found.name: found for found in schemas.public_tables()}
    if table is None:
        write_rows(("table", "about"), [(t.name, t.about) for t in tables.values()], format)
        return
    if table.lower() not in tables:
        raise SotlogError(f"there is no table {table!r}. The tables are {', '.join(tables)}.")
    rows = [(c.name, c.sql_type, c.about) for c in tables[table.lower()].columns]
    write_rows(("column", "type", "about"), rows, format)
