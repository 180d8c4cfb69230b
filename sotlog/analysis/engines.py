"""Picks the engine that runs the SQL."""

import re
from collections.abc import Sequence
from pathlib import Path

from sotlog.analysis.database import Database
from sotlog.core.errors import SotlogError
from sotlog.storage.runs import OpenRun

_SPARK = r"spark|yarn|local(?:-cluster)?(?:\[[\d*, ]+\])?|(?:sc|spark|k8s)://.+"


def is_duckdb(engine: str | None) -> bool:
    """Otherwise it is Spark, or an error."""
    if engine in (None, "duckdb"):
        return True
    if not re.fullmatch(_SPARK, str(engine)):
        raise SotlogError(
            f"there is no engine {engine!r}. Give duckdb, spark, or the address of a Spark master "
            "or Connect server, such as local[4], spark://HOST:7077 or sc://HOST:15002."
        )
    return False


def open_on_engine(engine: str | None, runs: Sequence[OpenRun], scratch: Path) -> Database:
    if is_duckdb(engine):
        return Database(runs, scratch)
    try:
        from sotlog.analysis.spark.database import SparkDatabase

        return SparkDatabase(str(engine), runs, scratch)
    except ImportError as error:
        raise SotlogError(f"Spark needs `pip install 'sotlog[spark]'`: {error}") from None
