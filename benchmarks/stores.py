"""Makes the runs that benchmarks read."""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import run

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
