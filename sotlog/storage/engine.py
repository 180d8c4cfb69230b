"""DuckDB connections that stay on this machine, and quoting for their SQL."""

import contextlib
import glob
import weakref
from collections.abc import Iterable
from pathlib import Path

import duckdb

from sotlog.core.schema import Column

Connection = duckdb.DuckDBPyConnection

_connections: list[weakref.ref[Connection]] = []


def connect(scratch: Path) -> Connection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(scratch / "spill"),
        }
    )
    _connections.append(weakref.ref(connection, _connections.remove))
    return connection


def interrupt_all() -> None:
    """Make the queries that are running fail. Any thread may call it."""
    for reference in list(_connections):
        if connection := reference():
            with contextlib.suppress(duckdb.ConnectionException):  # It is closed.
                connection.interrupt()


def write_parquet(connection: Connection, select: str, path: Path) -> None:
    options = "COMPRESSION zstd, COMPRESSION_LEVEL 1, PARQUET_VERSION v2, WRITE_BLOOM_FILTER false"
    connection.execute(f"COPY ({select}) TO {literal(path)} (FORMAT parquet, {options})")


def literal(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    return "'" + str(value).replace("'", "''").replace("\0", "\\0") + "'"


def file_pattern(path: Path) -> str:
    """DuckDB reads a file's name as a pattern, so `exp[1]` would find `exp1`."""
    return glob.escape(str(path))


def parquet_file(path: Path) -> str:
    return f"read_parquet({literal(file_pattern(path))}, hive_partitioning = false)"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def struct_of(columns: Iterable[Column]) -> str:
    """The columns as `json_transform` and `read_json` take them."""
    return "{" + ", ".join(f'"{column.name}": "{column.sql_type}"' for column in columns) + "}"


def typed(columns: Iterable[Column], expressions: dict[str, str]) -> str:
    """A select list with the columns' names and types. One without an expression is NULL."""
    return ", ".join(
        f"CAST({expressions.get(column.name, 'NULL')} AS {column.sql_type}) "
        f"AS {identifier(column.name)}"
        for column in columns
    )
