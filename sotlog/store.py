"""`sotlog.open`: a store, as Python and the command line read it."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb

from sotlog.analysis import phrases
from sotlog.analysis.catalog import load_catalog
from sotlog.analysis.database import Database, sql_errors
from sotlog.analysis.folding import finished_sql
from sotlog.storage.runs import OpenRun
from sotlog.storage.selection import Selection, find_store

if TYPE_CHECKING:
    import pyarrow

PathLike = str | os.PathLike[str]


class Answer(NamedTuple):
    """A query that is ready to run. It lasts as long as the block that gave it."""

    relation: duckdb.DuckDBPyRelation
    sql: str
    is_phrase: bool
    # Where a phrase without a number stops, if it does.
    default_limit: int | None


class Store:
    """Holds nothing open. Each call sees the runs as they are at that moment."""

    def __init__(self, path: PathLike | None = None, queries: Iterable[PathLike] = ()) -> None:
        self._path = path
        self._query_folders = list(queries)

    def query(self, text: str, run: PathLike | Sequence[PathLike] = ()) -> "pyarrow.Table":
        """Answer a phrase or a SELECT. Without `run` a phrase reads the latest run, SQL all."""
        with self.answering(text, run) as answer:
            return answer.relation.to_arrow_table()

    def runs(self) -> "pyarrow.Table":
        return self.query("FROM runs")

    def show(self, run: PathLike = "latest") -> dict[str, Any]:
        """A run's row of `runs`, its totals, and the first rows of what went wrong in it."""
        from sotlog.analysis.overview import overview

        with self._reading() as (selection, database):
            return overview(database([selection.one(os.fspath(run))]))

    def diff(self, a: PathLike = "latest~1", b: PathLike = "latest") -> dict[str, Any]:
        """What `sotlog diff --format json` prints."""
        from concurrent.futures import ThreadPoolExecutor

        from sotlog.analysis.diff import diff, read_side

        with self._reading() as (selection, database):
            runs = [selection.one(os.fspath(run)) for run in (a, b)]
            # DuckDB works outside the GIL, so the two sides are read at once.
            with ThreadPoolExecutor() as pool:
                return diff(*pool.map(lambda run: read_side(database([run])), runs))

    @contextlib.contextmanager
    def answering(self, text: str, run: PathLike | Sequence[PathLike] = ()) -> Iterator[Answer]:
        """Like `query`, for reading a large result piece by piece."""
        selectors = [run] if isinstance(run, str | os.PathLike) else list(run)
        question = None
        if not phrases.is_sql(text):
            question = phrases.resolve(text, load_catalog(self._query_folders))
            selectors = selectors or ([] if question.is_about_runs else ["latest"])
        with self._reading() as (selection, open_database), sql_errors():
            chosen = dict.fromkeys(selection.one(os.fspath(name)) for name in selectors)
            database = open_database(list(chosen) or selection.all())
            sql = finished_sql(database, question.sql, question.limit) if question else text
            limit = question.limit if question and question.limit_is_default else None
            yield Answer(database.select(sql), sql, question is not None, limit)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[tuple[Selection, Callable[[list[OpenRun]], Database]]]:
        with contextlib.ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sotlog-")))

            def database(runs: list[OpenRun]) -> Database:
                return stack.enter_context(contextlib.closing(Database(runs, scratch)))

            yield Selection(self._path, scratch), database


def open(path: PathLike | None = None, *, queries: Iterable[PathLike] = ()) -> Store:
    """Open the store at `path`, else at SOTLOG_DIR, else the nearest `.sotlog` upwards.

    `queries` are folders of your own named queries.
    """
    return Store(find_store(path), queries)
