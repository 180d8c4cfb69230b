"""`sotlog query`, and the commands that say what can be asked."""

from typing import Annotated

from sotlog.analysis.catalog import load_catalog
from sotlog.cli.formats import Format, without_empty_columns, write_rows
from sotlog.cli.options import RUN_HELP, FormatOption, Help, QueriesOption, StoreOption
from sotlog.core import schema as schemas
from sotlog.core.errors import SotlogError, say
from sotlog.store import Store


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
        columns, rows = answer.relation.columns, answer.relation.iter_rows()
        if not answer.is_phrase or (format is not Format.TABLE and not answer.default_limit):
            write_rows(columns, rows, format)
            return
        found = list(rows)
        shown = (
            without_empty_columns(columns, found) if format is Format.TABLE else (columns, found)
        )
        write_rows(*shown, format)
        if len(found) == answer.default_limit:
            say(f'These are the first {len(found)} rows. For more, begin with "top 100".')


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
