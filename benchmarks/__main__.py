"""`python -m benchmarks [GROUP...]` prints each target beside its peer."""

import functools
import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks import (
    commands,
    footprint,
    growth,
    imports,
    logging_calls,
    overhead,
    queries,
    report,
)
from benchmarks.measure import Row
from sotlog.cli.formats import text_table

GROUPS = {
    "logging": logging_calls.rows,
    "bridges": logging_calls.bridge_rows,
    "paddle": functools.partial(overhead.rows, [overhead.PADDLE]),
    "torch": functools.partial(overhead.rows, [overhead.TORCH]),
    "mindspore": functools.partial(overhead.rows, overhead.MINDSPORE),
    "extras": overhead.extra_rows,
    "startup": footprint.startup_rows,
    "memory": footprint.memory_rows,
    "size": footprint.size_rows,
    "cli": commands.rows,
    "queries": queries.rows,
    "events": growth.event_rows,
    "subgraphs": growth.subgraph_rows,
    "ranks": growth.rank_rows,
    "runs": growth.run_rows,
    "report": report.rows,
    "import": imports.rows,
}

if unknown := set(sys.argv[1:]) - GROUPS.keys():
    sys.exit(f"no group {', '.join(unknown)}. The groups are {', '.join(GROUPS)}.")
print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
verdicts = {True: "met", False: "MISSED", None: ""}
for group in sys.argv[1:] or GROUPS:
    print(f"\n{group}", flush=True)
    # A sealer may still be at work in the folder.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        rows = [(*row[:-1], verdicts[row.met]) for row in GROUPS[group](Path(folder))]
    print(*text_table(Row._fields, rows, None), sep="\n")
