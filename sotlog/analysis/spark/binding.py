"""Checks and translates SQL, for which neither Spark nor a stored row is needed."""

from collections.abc import Sequence
from pathlib import Path

from sotlog.analysis.database import Database
from sotlog.analysis.spark.translation.parsing import Untranslatable, parse
from sotlog.analysis.spark.translation.queries import Translation, Translator, is_local
from sotlog.core.errors import SotlogError
from sotlog.core.schema import Table
from sotlog.storage.engine import literal, typed
from sotlog.storage.runs import OpenRun

# `events` alone takes about 25.
_MOST_SCANS = 100


class BindingDatabase(Database):
    """Has the tables' columns, and none of their rows."""

    def __init__(self, runs: Sequence[OpenRun], scratch: Path) -> None:
        self._results = scratch / "results"
        super().__init__(runs, scratch)

    def _readable(self, scratch: Path) -> tuple[list[str], list[Path]]:
        return [], [self._results]

    def _stored_sql(self, table: Table) -> str:
        # If SQL gets at it in a way that the translation does not see, it must not look empty.
        fail = f"error({literal(Untranslatable(f'this way of reading {table.name}'))})"
        columns = typed(table.stored_columns, {it.name: fail for it in table.stored_columns})
        return f"SELECT {columns} WHERE {fail}"

    def translate(self, sql: str) -> Translation | None:
        """None if it needs no stored rows."""
        columns = self.describe(sql)
        node = parse(self._connection, sql)
        if node.key == "describe" or is_local(node, {}):
            return None
        run_ids = [run.stored.manifest.run_id for run in self.runs]
        translation = Translator(self._connection, self._view_sql, run_ids).translate(node)
        if len(translation.relation.fields) != len(columns):
            raise Untranslatable("the select list")
        if (scans := translation.relation.source.count("{")) > _MOST_SCANS:
            raise SotlogError(
                f"this query reads a table {scans} times, and Spark would plan it for minutes. "
                "Use --engine duckdb."
            )
        return translation
