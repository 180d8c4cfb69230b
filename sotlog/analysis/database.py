"""Read-only SQL over a set of runs."""

import contextlib
import functools
import json
import re
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
from duckdb.sqltypes import DuckDBPyType

from sotlog.analysis.row_order import ignores_order
from sotlog.core import schema
from sotlog.core.errors import SotlogError
from sotlog.core.schema import Table
from sotlog.core.text import storable
from sotlog.storage.engine import (
    Connection,
    connect,
    file_pattern,
    identifier,
    literal,
    struct_of,
    typed,
)
from sotlog.storage.parts import DERIVED_FOLDER
from sotlog.storage.runs import OpenRun

Row = dict[str, Any]

_STORED = re.compile(r"\bstored\.(\w+)")
_READS_CATALOG = re.compile(r"information_schema|duckdb_|sqlite_|pg_|\bshow\b")
_COMPUTES_TABLE_NAMES = re.compile(r"\bquery\w*\s*\(")
_EVENT_ORDER = " ORDER BY run_id, process, seq"


@contextlib.contextmanager
def sql_errors() -> Iterator[None]:
    """DuckDB raises while planning and also while rows are read."""
    try:
        yield
    except duckdb.PermissionException:
        raise SotlogError("SQL can read the store's tables, and no other file.") from None
    except duckdb.CatalogException as error:
        first_line = str(error).partition("\n")[0]
        raise SotlogError(f"{first_line} `sotlog schema` lists the tables.") from None
    except duckdb.Error as error:
        raise SotlogError(str(error).strip()) from None


class Database:
    def __init__(self, runs: Sequence[OpenRun], scratch: Path) -> None:
        self.runs = runs
        self._scratch = scratch
        self._in_use = threading.Lock()
        self._run_column = "run"
        self._views: dict[str, str] = {}
        self._filled: set[str] = set()

    @functools.cached_property
    def _connection(self) -> Connection:
        """Connecting takes as long as a small query, so it is left to the thread that asks."""
        connection = connect(self._scratch)
        files, folders = self._readable(self._scratch)
        connection.execute(
            "SET enable_progress_bar = false; "  # It would be printed into the user's output.
            f"CREATE SCHEMA stored; SET allowed_paths = {literal(files)}; "
            f"SET allowed_directories = {literal(folders)}; "
            "SET enable_external_access = false; SET lock_configuration = true"
        )
        return connection

    def _readable(self, scratch: Path) -> tuple[list[str], list[Path]]:
        """The store's files are named singly, since SQL could write into an allowed folder."""
        parts = (part for run in self.runs for part in run.parts)
        files = [
            part.path(table)
            for part in parts
            for table in (*part.summary["tables"], schema.METRICS)
        ]
        return list({*map(str, files), *map(file_pattern, files)}), [scratch / DERIVED_FOLDER]

    def tell_runs_apart(self) -> None:
        """Where names do not, `run` also has the id. Call it before the first query."""
        names = [run.stored.manifest.run for run in self.runs]
        if len(names) > 1 and (None in names or len(set(names)) < len(names)):
            self._run_column = "concat_ws(' ', run, run_id) AS run"

    def lacking(self, sql: str) -> Iterator[str]:
        """A note for each imported run that cannot fill a table of the query's."""
        words = set(re.findall(r"\w+", sql.lower()))
        for run in self.runs:
            if tables := ", ".join(table for table in run.lacks or () if table in words):
                manifest = run.stored.manifest
                yield f"The log of {manifest.run or manifest.run_id} does not show {tables}."

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    def describe(self, sql: str) -> list[tuple[str, DuckDBPyType]]:
        """The names and types of the result, without running it."""
        with sql_errors():
            self._prepare(sql)
            relation = self._connection.sql(sql)
            return list(zip(relation.columns, relation.types, strict=True))

    def select(self, sql: str) -> duckdb.DuckDBPyRelation:
        with sql_errors():
            return self._connection.sql(self._executable(sql))

    def rows(self, sql: str) -> list[Row]:
        with self._in_use, sql_errors():
            result = self._connection.execute(self._executable(sql))
            names = [column[0] for column in result.description]
            return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def _executable(self, sql: str) -> str:
        """The SQL with which this connection gives the query's rows."""
        self._prepare(sql)
        return sql

    def _prepare(self, sql: str) -> None:
        if storable(sql) != sql:
            raise SotlogError("the query is not valid UTF-8.")
        statements = self._connection.extract_statements(sql)
        if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
            hint = " PIVOT needs its values listed with IN (...)." if "pivot" in sql.lower() else ""
            raise SotlogError(f"a query is one SELECT, and cannot change the store.{hint}")
        # Making a view reads files, so only those are made that the text may mean.
        text = sql.lower()
        words = set(re.findall(r"\w+", text))
        if _COMPUTES_TABLE_NAMES.search(text):
            words |= set(schema.table_names())
        for table in map(schema.table, schema.table_names()):
            if not table.internal and (table.name in words or _READS_CATALOG.search(text)):
                self._create_table(table, sql, words)

    def _create_table(self, table: Table, sql: str, words: set[str]) -> None:
        """One that the query does not name is only there to be listed, and gets no rows."""
        source = self._view_sql(table)
        for name in _STORED.findall(source) if table.name != "runs" else ():
            if name in self._filled:
                continue
            if words & {name, table.name}:
                self._create_view(f"stored.{name}", self._stored_sql(schema.table(name)))
                self._filled.add(name)
            else:
                self._create_view(f"stored.{name}", _no_rows(schema.table(name)))
        if table.name == "events" and ignores_order(self._connection, sql, "events"):
            source = source.replace(_EVENT_ORDER, "")
        self._create_view(table.name, source)

    def _view_sql(self, table: Table) -> str:
        """A table as users see it, over the `stored` ones. Every engine runs this text."""
        if table.name == "runs":
            source = self._runs_sql(table)
        elif table.name == "events":
            source = _events_sql()
        else:
            source = table.view or f"FROM stored.{table.name}"
        columns = ", ".join(
            self._run_column if column.name == "run" else identifier(column.name)
            for column in table.columns
        )
        return f"SELECT {columns} FROM ({source})"

    def _stored_sql(self, table: Table) -> str:
        # The empty row set supplies the columns that no file has.
        source = _no_rows(table)
        if files := [file_pattern(path) for run in self.runs for path in run.files(table.name)]:
            options = "union_by_name = true, hive_partitioning = false"
            source += f" UNION ALL BY NAME FROM read_parquet({literal(files)}, {options})"
            # A later release may have stored more, under names that a view has a use for.
            names = ", ".join(identifier(column.name) for column in table.stored_columns)
            source = f"SELECT {names} FROM ({source})"
        return source

    def _create_view(self, name: str, source: str) -> None:
        # The query binds it anyway, and that is most of the time of a small query.
        if self._views.get(name) != source:
            view = f"VIEW {name} WITH (DEFER_BINDING) AS {source}"
            self._connection.execute(f"CREATE OR REPLACE {view}")
            self._views[name] = source

    def _runs_sql(self, table: Table) -> str:
        columns = [
            column._replace(type="int") if column.type == "time" else column
            for column in table.columns
        ]
        rows = literal(json.dumps([run.row() for run in self.runs]))
        parsed = f"json_transform({rows}, {literal(f'[{struct_of(columns)}]')})"
        return (
            "SELECT * REPLACE (make_timestamptz(started // 1000) AS started) "
            f"FROM (SELECT unnest({parsed}, recursive := true))"
        )


def _no_rows(table: Table) -> str:
    return f"SELECT {typed(table.stored_columns, {})} WHERE false"


def _events_sql() -> str:
    common = [*schema.common_columns("run"), *schema.common_columns("event")]
    stamps = ", ".join(identifier(column.name) for column in common)
    selects = [
        f"SELECT {stamps}, '{kind}' AS kind, "
        f"split_part({table.summary}, chr(10), 1) AS summary FROM stored.{table.name}"
        for kind, table in schema.kinds().items()
    ]
    return " UNION ALL ".join(selects) + _EVENT_ORDER
