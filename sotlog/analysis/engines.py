"""Picks the engine that runs the SQL."""

from collections.abc import Sequence
from pathlib import Path

from sotlog.analysis.database import Database
from sotlog.storage.runs import OpenRun


def open_on_engine(engine: str | None, runs: Sequence[OpenRun], scratch: Path) -> Database:
    return Database(runs, scratch)
