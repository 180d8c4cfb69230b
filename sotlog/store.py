"""`sotlog.open`: a store, as Python and the command line read it."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb

from sotlog.analysis.database import Database, sql_errors
from sotlog.analysis.engines import open_on_engine
from sotlog.analysis.folding import finished_sql
from sotlog.core.arguments import OneOrMore, PathLike, listed
from sotlog.core.errors import SotlogError
from sotlog.storage.listing import find_store
from sotlog.storage.runs import OpenRun
from sotlog.storage.selection import Selection

if TYPE_CHECKING:
    import pyarrow

    from sotlog.analysis.prints import Print
    from sotlog.export.request import Exported

Rules = str | Iterable[str] | None

HISTORY_RUNS = 20


class Answer(NamedTuple):
    """A query that is ready to run. It lasts as long as the block that gave it."""

    relation: duckdb.DuckDBPyRelation
    sql: str
    is_phrase: bool
    # Where a phrase without a number stops, if it does.
    default_limit: int | None
    # Why an empty answer may mean nothing.
    notes: list[str]


class Store:
    """Holds nothing open. Each call sees the runs as they are at that moment."""

    def __init__(
        self, path: PathLike | None = None, queries: OneOrMore = (), engine: str | None = None
    ) -> None:
        self._path, self._engine = path, engine
        self._query_folders = listed(queries)

    def query(self, text: str, run: OneOrMore = ()) -> "pyarrow.Table":
        """Answer a phrase or a SELECT. Without `run` a phrase reads the latest run, SQL all."""
        with self.answering(text, run) as answer:
            return answer.relation.to_arrow_table()

    def runs(self) -> "pyarrow.Table":
        return self.query("FROM runs")

    def show(
        self, run: PathLike = "latest", *, fail_on: Rules = (), path: OneOrMore = ()
    ) -> dict[str, Any]:
        """A run's row of `runs`, its totals, and its problems, the costliest first."""
        from sotlog.analysis.diff.evidence import read_evidence
        from sotlog.analysis.diff.gate import parse_rules
        from sotlog.analysis.overview import overview

        rules = parse_rules(listed(fail_on))
        with self._reading() as (selection, database):
            evidence = read_evidence(database([selection.one(os.fspath(run))]))
            return overview(evidence, rules, listed(path))

    def tree(self, run: PathLike = "latest", rank: int | None = None) -> dict[str, Any]:
        """A rank's functions with their compiles, calls, breaks and subgraphs, and the reasons."""
        from sotlog.analysis.tree import tree

        with self._reading() as (selection, database):
            return tree(database([selection.one(os.fspath(run))]), rank)

    def diff(
        self,
        a: PathLike = "latest~1",
        b: PathLike | None = None,
        *,
        fail_on: Rules = (),
        path: OneOrMore = (),
        ir: bool = False,
    ) -> dict[str, Any]:
        """What `sotlog diff --format json` prints.

        Without `b`, `a` is compared with the latest run, or if it is that, with the one before.
        """
        from sotlog.analysis.diff.comparison import Comparison
        from sotlog.analysis.diff.gate import parse_rules
        from sotlog.analysis.diff.report import read_both, report

        rules = parse_rules(listed(fail_on))
        with self._reading() as (selection, database):
            runs = [selection.one(os.fspath(run)) for run in (a, b or "latest")]
            if b is None and runs[0] is runs[1]:
                runs[0] = selection.one("latest~1")
            evidence, contexts = read_both([database([run]) for run in runs])
            comparison = Comparison(*evidence)
            return report(comparison, evidence, contexts, rules, listed(path), with_ir=ir)

    def report(
        self,
        path: PathLike,
        a: PathLike = "latest",
        b: PathLike | None = None,
        *,
        rank: int | None = None,
    ) -> None:
        """Write a run as one HTML file, or with `b` the diff of the two."""
        from sotlog.core.output_file import replacing
        from sotlog.report.diff_page import diff_page
        from sotlog.report.run_page import run_page

        if b is not None and rank is not None:
            raise SotlogError("the diff of two runs covers all ranks, so it takes no rank.")
        with replacing(path) as file, self._reading() as (selection, database), sql_errors():
            runs = [database([selection.one(os.fspath(run))]) for run in (a, b) if run is not None]
            file.write((run_page(runs[0], rank) if b is None else diff_page(runs)).encode())

    def diff_ranks(self, run: PathLike = "latest", *, ir: bool = False) -> dict[str, Any]:
        """The groups of ranks that compiled alike, each with its findings against the first."""
        from sotlog.analysis.diff.evidence import read_evidence
        from sotlog.analysis.diff.ranks import compare_ranks

        with self._reading() as (selection, database):
            evidence = read_evidence(database([selection.one(os.fspath(run))]))
            return compare_ranks(evidence, with_ir=ir)

    def history(self, run: OneOrMore = (), last: int = HISTORY_RUNS) -> list[dict[str, Any]]:
        """Each run's totals and new findings: of the runs given, or else of the latest."""
        from sotlog.analysis.diff.evidence import read_evidence
        from sotlog.analysis.diff.history import history

        with self._reading() as (selection, database):
            selectors = listed(run)
            runs = selection.several(selectors) if selectors else selection.last(last)
            return list(history(read_evidence(database([run])) for run in runs))

    def ir(
        self,
        subgraph: str,
        stage: str | None = None,
        run: PathLike = "latest",
        rank: int | None = None,
    ) -> "Print":
        """A subgraph's IR at a stage, by default `captured` on the lowest rank that has it."""
        from sotlog.analysis.prints import read_print

        with self._reading() as (selection, database):
            return read_print(database([selection.one(os.fspath(run))]), subgraph, stage, rank)

    def logs(
        self,
        run: PathLike = "latest",
        *,
        level: str | None = None,
        verbosity: int | None = None,
        rank: int | Iterable[int] = (),
        step: int | str | None = None,
        source: str | Iterable[str] = (),
        text: str | None = None,
        tail: int | None = None,
        follow: bool = False,
    ) -> Iterator[dict[str, Any]]:
        """A run's log rows, oldest first. With `follow` they go on until the run ends."""
        from sotlog.analysis.log_rows import LogFilter, followed_rows, present_rows

        if tail is not None and tail < 0:
            raise SotlogError("the number of rows cannot be negative.")
        ranks, steps = (
            [rank] if isinstance(rank, int) else list(rank),
            None if step is None else str(step),
        )
        conditions = list(
            LogFilter(level, verbosity, ranks, steps, listed(source), text).conditions()
        )
        with self._reading() as (selection, _):
            # By its folder from here on, since `latest` may become another run.
            folder = selection.one(os.fspath(run)).stored.folder

        @contextlib.contextmanager
        def look() -> Iterator[Database]:
            with self._reading() as (selection, database), sql_errors():
                yield database([selection.one(folder)])

        return (followed_rows if follow else present_rows)(look, conditions, tail)

    def export(
        self,
        path: PathLike,
        run: OneOrMore = (),
        *,
        table: str | None = None,
        query: str | None = None,
        format: str | None = None,
    ) -> "Exported":
        """Write a run as a Perfetto trace, or a table or a query as Parquet or Arrow."""
        from sotlog.export.request import plan

        request = plan(path, listed(run), table, query, format)
        with self.answering(request.text, request.runs) as answer:
            return request.write(answer.relation, answer.default_limit, answer.notes)

    def rebuild(self, run: OneOrMore = ()) -> list[dict[str, Any]]:
        """Derive ops, fingerprints and metrics again from the events, by default of all runs."""
        from sotlog.storage import upkeep

        with self._reading() as (selection, _), sql_errors():
            return upkeep.rebuild(selection, listed(run))

    def verify(self, run: OneOrMore = ()) -> list[dict[str, Any]]:
        """What is damaged or lost, by default in all runs. Every stored byte is read."""
        from sotlog.storage import upkeep

        with self._reading(names_damage=False) as (selection, _):
            return list(upkeep.problems(selection, listed(run)))

    def remove(
        self,
        run: OneOrMore = (),
        *,
        keep_last: int | None = None,
        older_than: str | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> list[dict[str, Any]]:
        """Delete the runs given, or else those that every given rule selects."""
        from sotlog.storage import upkeep

        with self._reading(names_damage=False) as (selection, _):
            return upkeep.remove(
                selection, listed(run), keep_last, older_than, force=force, dry_run=dry_run
            )

    def push(
        self, url: str, run: OneOrMore = (), *, check: bool = False, dry_run: bool = False
    ) -> list[dict[str, Any]]:
        """Copy runs to s3://bucket/prefix, by default all that have ended.

        Each has a row with its `outcome`, and a `reason` if it was left out.
        """
        from sotlog.storage.s3.pushing import push

        with self._reading(names_damage=False) as (selection, _):
            return push(selection, url, listed(run), check=check, dry_run=dry_run)

    @contextlib.contextmanager
    def answering(self, text: str, run: OneOrMore = ()) -> Iterator[Answer]:
        """Like `query`, for reading a large result piece by piece."""
        from sotlog.analysis import phrases

        selectors = listed(run)
        question = phrases.resolve(text, self._query_folders)
        if question and not selectors and not question.is_about_runs:
            selectors = ["latest"]
        with self._reading() as (selection, open_database), sql_errors():
            database = open_database(selection.several(selectors))
            if question:
                database.tell_runs_apart()
            sql = finished_sql(database, question.sql, question.limit) if question else text
            limit = question.limit if question and question.limit_is_default else None
            yield Answer(
                database.select(sql), sql, question is not None, limit, list(database.lacking(sql))
            )

    @contextlib.contextmanager
    def _reading(
        self, *, names_damage: bool = True
    ) -> Iterator[tuple[Selection, Callable[[list[OpenRun]], Database]]]:
        with contextlib.ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sotlog-")))

            def database(runs: list[OpenRun]) -> Database:
                opened = open_on_engine(self._engine, runs, scratch)
                return stack.enter_context(contextlib.closing(opened))

            yield Selection(self._path, scratch, names_damage=names_damage), database


def open(
    path: PathLike | None = None, *, queries: OneOrMore = (), engine: str | None = None
) -> Store:
    """Open the store at `path`, else at SOTLOG_DIR, else the nearest `.sotlog` upwards.

    `path` may be s3://bucket/prefix. `queries` are folders of your own named queries.
    """
    return Store(find_store(path), queries, engine)
