"""Makes the runs that benchmarks read."""

import sys
import tempfile
import time
from pathlib import Path

import duckdb

import sotlog
from benchmarks.measure import WORKLOADS, run
from sotlog.core import layout
from sotlog.storage.engine import literal, parquet_file, write_parquet
from sotlog.storage.summary import describe_tables, read_summary, write_summary

_DIES = """
import os, random, sys, sotlog
info = sotlog.get_logger("train").info
for step in range(int(sys.argv[1])):
    info("step done", step=step, loss=random.random(), lr=0.001, phase="train")
os._exit(0)
"""


def orphaned_run(folder: Path, events: int) -> Path:
    """The folder of a run of log calls, which has not been sealed."""
    store = tempfile.mkdtemp(dir=folder)
    command = [sys.executable, "-c", _DIES, str(events)]
    run(command, folder, SOTLOG="1", SOTLOG_DIR=store, SOTLOG_RUN_ID="run")
    return Path(store, "run")


def seal(run_folder: Path) -> None:
    run([sys.executable, "-m", "sotlog.storage.seal", str(run_folder)], run_folder)


def generated_run(store: Path, functions: int, steps: int, version: str = "original") -> Path:
    """The folder of a sealed run, whose name and id are `version`."""
    command = [sys.executable, str(WORKLOADS / "generated_run.py"), str(functions), str(steps)]
    variables = {"SOTLOG_DIR": str(store), "SOTLOG_RUN": version, "SOTLOG_RUN_ID": version}
    run([*command, version, "0"], store.parent, SOTLOG="1", **variables)
    sotlog.open(store).runs()  # Finishes the sealing.
    return store / version


def copied_run(source: Path, store: Path, name: str, ranks: int | None = None) -> None:
    """A run with the events of another, once for each rank. Recording them would take hours."""
    manifest = layout.Manifest(name, name, time.time_ns())
    layout.create_run(store / name, manifest)
    connection = duckdb.cursor()
    for rank in range(ranks) if ranks else [None]:
        prefix = "" if rank is None else f"r{rank}-"
        for segment in layout.list_segments(source, layout.TABLES):
            original = source / layout.TABLES / segment
            copy = store / name / layout.TABLES / (prefix + segment)
            copy.mkdir(parents=True)
            summary = read_summary(original)
            events = {table: about["events"] for table, about in summary["tables"].items()}
            for table, count in events.items():
                changes = f"{literal(name)} AS run_id, {literal(name)} AS run"
                if count:
                    process = literal(layout.writer_of(copy.name).process)
                    changes += f", {literal(rank)}::BIGINT AS rank, {process} AS process"
                rows = parquet_file(original / f"{table}.parquet")
                select = f"SELECT * REPLACE ({changes}) FROM {rows}"
                write_parquet(connection, select, copy / f"{table}.parquet")
            tables = describe_tables(copy, events)
            write_summary(copy, summary | {"tables": tables, "manifest": manifest})
