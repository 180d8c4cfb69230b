"""An expression's Spark SQL with its DuckDB type. DuckDB itself gives types and constants."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import duckdb
from duckdb.sqltypes import DuckDBPyType

from sotlog.analysis.spark.translation.parsing import Untranslatable
from sotlog.storage.engine import Connection

Type = DuckDBPyType

# Each type's family, by which rules are picked, and Spark's name for it.
_TYPES = {
    "null": ("null", "VOID"),
    "boolean": ("bool", "BOOLEAN"),
    "tinyint": ("int", "TINYINT"),
    "smallint": ("int", "SMALLINT"),
    "integer": ("int", "INT"),
    "bigint": ("int", "BIGINT"),
    "hugeint": ("int", "DECIMAL(38, 0)"),
    "float": ("float", "FLOAT"),
    "double": ("double", "DOUBLE"),
    "varchar": ("text", "STRING"),
    "date": ("date", "DATE"),
    "timestamp": ("timestamp", "TIMESTAMP_NTZ"),
    "timestamp with time zone": ("time", "TIMESTAMP"),
}
NUMBERS = ("int", "decimal", "float", "double")
_ESCAPED = re.compile(r"[\\'{}\x00-\x1f]")


def family(kind: Type) -> str:
    return "json" if str(kind) == "JSON" else _TYPES.get(kind.id, (kind.id,))[0]


def element(kind: Type) -> Type:
    return dict[str, Any](kind.children)["child"]  # type: ignore[no-any-return]


def spark_type(kind: Type) -> str:
    if kind.id == "decimal":
        return str(kind)
    if kind.id == "list":
        return f"ARRAY<{spark_type(element(kind))}>"
    if kind.id == "struct":
        members: list[tuple[str, Any]] = kind.children
        if all(re.fullmatch(r"\w+", name) for name, _ in members):
            return f"STRUCT<{', '.join(f'`{name}`: {spark_type(of)}' for name, of in members)}>"
    if kind.id not in _TYPES:
        raise Untranslatable(f"a value of type {kind}")
    return _TYPES[kind.id][1]


def quoted(text: str) -> str:
    """Without braces, which name a DataFrame in the finished SQL, or a variable of Spark's."""
    return "'" + _ESCAPED.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "'"


class Value:
    def __init__(self, sql: str, kind: Type) -> None:
        self._sql, self.type = sql, kind

    @property
    def sql(self) -> str:
        return self._sql

    @property
    def family(self) -> str:
        return family(self.type)

    def __str__(self) -> str:
        return self.sql


class Constant(Value):
    """It depends on no row, so DuckDB computes it, whichever functions it calls."""

    def __init__(self, connection: Connection, source: str) -> None:
        super().__init__("", connection.sql(f"SELECT {source}").types[0])
        self._connection, self.source = connection, source

    def _computed(self, template: str) -> Any:
        return self._connection.sql(
            f"SELECT {template} FROM (SELECT {self.source} AS x)"
        ).fetchall()[0][0]

    @functools.cached_property
    def value(self) -> Any:
        return self._computed("x")

    @functools.cached_property
    def sql(self) -> str:
        if self.family == "interval":
            months, days, micros = self._computed(
                "[year(x) * 12 + month(x), day(x), (hour(x) * 60 + minute(x)) * 60000000"
                " + microsecond(x)]"
            )
            return f"make_interval(0, {months}, 0, {days}, 0, 0, {micros}BD / 1000000)"
        kind, is_nested = spark_type(self.type), self.family in ("list", "struct")
        text = self._computed("to_json(x)" if is_nested else "x::VARCHAR")
        if text is None or (is_nested and text == "null"):
            return f"CAST(NULL AS {kind})"
        if is_nested:
            schema = quoted(kind.replace("VOID", "STRING"))
            return f"from_json({quoted(text)}, {schema}, map('mode', 'FAILFAST'))"
        return quoted(text) if kind == "STRING" else f"CAST({quoted(text)} AS {kind})"


def known(value: Value, what: str) -> Any:
    if not isinstance(value, Constant) or value.value is None:
        raise Untranslatable(f"{what} that is not a constant")
    return value.value


def let(value: object, body: Callable[[str], str]) -> str:
    """Writes a long expression once, however often `body` uses it."""
    return f"transform(array({value}), it -> {body('it')})[0]"


class Binder:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def constant(self, source: str) -> Constant:
        return Constant(self.connection, source)

    def type_of(self, write: Callable[[list[str]], str], operands: Sequence[Value]) -> Type:
        """Of the DuckDB expression that `write` makes of the operands."""
        names = [
            it.source if isinstance(it, Constant) else f"c{index}"
            for index, it in enumerate(operands)
        ]
        columns = ", ".join(f"NULL::{it.type} AS c{index}" for index, it in enumerate(operands))
        return self.connection.sql(f"SELECT {write(names)} FROM (SELECT {columns or 1})").types[0]

    def common_type(self, operands: Sequence[Value]) -> Type:
        if len({str(it.type) for it in operands}) == 1:
            return operands[0].type
        try:
            return self.type_of(lambda names: f"coalesce({', '.join(names)})", operands)
        except duckdb.BinderException:
            kinds = " and ".join(sorted({str(it.type) for it in operands}))
            raise Untranslatable(f"a mix of {kinds} without a CAST") from None

    def union_type(self, operands: Sequence[Value]) -> Type:
        """Unlike an expression, a UNION mixes any types."""
        selects = {f"SELECT NULL::{it.type}" for it in operands}
        if len(selects) == 1:
            return operands[0].type
        return self.connection.sql(" UNION ALL ".join(sorted(selects))).types[0]

    def is_scalar(self, function: str) -> bool:
        """Whether the same arguments always give the one same value."""
        return function not in _not_scalar()


@functools.cache
def _not_scalar() -> frozenset[str]:
    sql = """SELECT function_name FROM duckdb_functions()
        WHERE function_type IN ('aggregate', 'window') OR stability = 'VOLATILE'"""
    with duckdb.connect() as connection:
        return frozenset(name for (name,) in connection.sql(sql).fetchall())
