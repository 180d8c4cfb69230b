"""A Database whose rows come from Spark."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from sotlog.analysis.spark.binding import BindingDatabase
from sotlog.analysis.spark.session import open_session, shipped, spark_errors
from sotlog.analysis.spark.tables import Frame, StoredTables, column_types
from sotlog.analysis.spark.translation.queries import Translation
from sotlog.analysis.spark.translation.relations import clause, listed
from sotlog.core import schema
from sotlog.storage.engine import file_pattern, identifier, literal
from sotlog.storage.runs import OpenRun

_MOMENT = "yyyy-MM-dd HH:mm:ss.SSSSSS"
_JSON_OPTIONS = f"map('timestampFormat', '{_MOMENT}XXX', 'timestampNTZFormat', '{_MOMENT}')"
# Shorter lines fit DuckDB's default.
_LONG_LINE = 1 << 24


class SparkDatabase(BindingDatabase):
    def __init__(self, engine: str, runs: Sequence[OpenRun], scratch: Path) -> None:
        super().__init__(runs, scratch)
        ((time_zone,),) = self._connection.sql("SELECT current_setting('TimeZone')").fetchall()
        self._session = open_session(engine, time_zone)
        self._tables = StoredTables(self._session, runs)

    def _executable(self, sql: str) -> str:
        """Runs it on Spark, and returns the SQL that reads the result from a file.

        The rows pass as JSON, a partition at a time. Spark hands over Arrow only as a whole.
        """
        translation = self.translate(sql)
        if translation is None:
            return sql
        self._results.mkdir(exist_ok=True)
        longest = _LONG_LINE
        with (
            tempfile.NamedTemporaryFile(dir=self._results, delete=False) as file,
            spark_errors(),
        ):
            for (line,) in self._run(translation).toLocalIterator(prefetchPartitions=True):
                longest = max(longest, file.write(f"{line}\n".encode()))
        bound = self.describe(sql)
        kinds = (re.sub(r"\bJSON\b|\"NULL\"", "VARCHAR", str(kind)) for _, kind in bound)
        columns = listed(f"c{index}: {literal(kind)}" for index, kind in enumerate(kinds))
        values = (
            f"{'NULL' if kind.id == 'null' else f'c{index}::{kind}'} AS {identifier(name)}"
            for index, (name, kind) in enumerate(bound)
        )
        return (
            f"SELECT {listed(values)} FROM read_json({literal(file_pattern(Path(file.name)))}, "
            f"format = 'newline_delimited', columns = {{{columns}}}, hive_partitioning = false, "
            f"maximum_object_size = {longest})"
        )

    def _run(self, translation: Translation) -> Frame:
        source, fields, order = translation.relation
        members = (
            # DuckDB would read a long number in JSON as a double.
            f"'c{index}', "
            + (
                f"string({it.value})"
                if it.value.type.id in ("decimal", "hugeint")
                else it.value.sql
            )
            for index, it in enumerate(fields)
        )
        names = set(re.findall(r"\{(\w+)\}", source))
        frames = self._tables.frames(sorted(names - translation.local.keys()))
        # Those without rows are written out, since each DataFrame costs a view and a call.
        places = {name: f"{{{name}}}" for name in names}
        places |= {
            name: _empty(column_types(schema.table(name)))
            for name in frames
            if frames[name] is None
        }
        if "runs" in self._views:  # The check may have found damage.
            self._create_view("runs", self._view_sql(schema.table("runs")))
        for name in names & translation.local.keys():
            if rows := self._connection.sql(translation.local[name]).to_arrow_table():
                frames[name] = shipped(self._session, rows)
            else:
                places[name] = _empty(dict.fromkeys(rows.column_names, "VOID"))
        sql = (
            f"SELECT to_json(named_struct({listed(members)}), {_JSON_OPTIONS}) "
            f"FROM (SELECT * FROM {source.format(**places)}{clause('ORDER BY', order)})"
        )
        return self._session.sql(sql, **{k: v for k, v in frames.items() if v is not None})


def _empty(columns: dict[str, str]) -> str:
    nulls = (f"CAST(NULL AS {kind}) AS `{name}`" for name, kind in columns.items())
    return f"(SELECT {listed(nulls)} WHERE false)"
