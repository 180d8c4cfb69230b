"""`sotlog query`, and the commands that say what can be asked."""

from typing import Annotated, Any

from sotlog.analysis.catalog import load_catalog
from sotlog.cli.findings_text import at_most
from sotlog.cli.formats import Format, Rows, without_empty_columns, write_rows
from sotlog.cli.options import RUN_HELP, FormatOption, Help, QueriesOption, StoreOption
from sotlog.core import schema as schemas
from sotlog.core.errors import SotlogError, say
from sotlog.core.text import printable
from sotlog.store import Store


def _for_screen(columns: list[str], rows: list[Any]) -> tuple[list[str], Rows]:
    """A column that says the same on every row becomes a note."""
    if columns[0] == "run" and len(columns) > 1 and len({row[0] for row in rows}) == 1:
        if rows[0][0]:
            say(printable(f"run {rows[0][0]}"))
        columns, rows = columns[1:], [row[1:] for row in rows]
    return without_empty_columns(columns, rows)


def query(
    text: Annotated[list[str], Help("A phrase or a SELECT.", "TEXT")],
    *,
    run: Annotated[list[str] | None, Help(f"{RUN_HELP} May be repeated.", "RUN")] = None,
    show_sql: Annotated[bool, Help("Print the SQL instead of running it.")] = False,
    queries: QueriesOption = None,
    store: StoreOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Answer a phrase, such as "top subgraphs by opnum", or a SELECT.

    Without --run, a phrase reads the latest run and SQL reads all runs.
    """
    with Store(store, queries or ()).answering(" ".join(text), run or ()) as answer:
        if show_sql:
            print(answer.sql)
            return
        for note in at_most(3, answer.notes, "import"):
            say(printable(note))
        columns, rows = answer.relation.columns, answer.relation.iter_rows()
        if not answer.is_phrase or (format is not Format.TABLE and not answer.default_limit):
            write_rows(columns, rows, format)
            return
        found = list(rows)
        write_rows(
            *(_for_screen(columns, found) if format is Format.TABLE else (columns, found)), format
        )
        if len(found) == answer.default_limit and len(found) > 1:
            say(f"These are the first {len(found)} rows. For more, begin with a number.")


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
