"""Start-up time, memory and stored size."""

import statistics
import sys
import sysconfig
import venv
from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks.measure import WORKLOADS, Row, python_of, run, seconds, size_of, workload
from benchmarks.stores import orphaned_run, seal

_MEMORY_EVENTS = 50_000_000
_TRAINING_STEPS = 1000


def startup_rows(folder: Path) -> Iterator[Row]:
    """Two empty environments, one of which has the switch."""
    commands = {}
    for name in ("with", "without"):
        venv.create(folder / name, symlinks=True)
        commands[name] = [str(folder / name / "bin" / "python"), "-c", "pass"]
    (packages,) = (folder / "with").glob("lib/*/site-packages")
    (packages / "sotlog.pth").write_text(
        Path(sysconfig.get_path("purelib"), "sotlog.pth").read_text()
    )

    def milliseconds(name: str) -> float:
        return seconds(lambda: run(commands[name], folder)) * 1e3

    # The difference is far smaller than the noise, so it is taken pair by pair.
    pairs = [(milliseconds("with"), milliseconds("without")) for _ in range(501)]
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    added = statistics.median(first - second for first, second in pairs)
    times = f"{ours:.2f} ms", f"not installed {bare:.2f} ms"
    yield Row("start-up, SOTLOG unset", *times, f"{added:+.2f} ms", "under +1 ms", added < 1)


def memory_rows(folder: Path) -> Iterator[Row]:
    (bare,) = workload("memory", 0, folder=folder)
    _, early, *later = workload("memory", _MEMORY_EVENTS, folder=folder, SOTLOG="1")
    added, growth = max(early, *later) - bare, later[-1] - early
    yield Row(
        "memory, 50 million events",
        f"{added + bare:.1f} MB",
        f"bare Python {bare:.1f} MB",
        f"{added:+.1f} MB, growth {growth:+.1f}",
        "under +30 MB, flat",
        added < 30 and growth < 2,
    )


def _smaller(what: str, ours: int, peer: str, theirs: int) -> Row:
    ratio = theirs / ours
    sizes = f"{ours / 1e3:,.0f} kB", f"{peer} {theirs / 1e3:,.0f} kB"
    return Row(what, *sizes, f"{ratio:.1f}x", "at least 8x", ratio >= 8)


def size_rows(folder: Path) -> Iterator[Row]:
    logs = orphaned_run(folder, 500_000)
    seal(logs)
    # The same events with no more than a structured logger would write of them.
    duckdb.sql(f"""
        COPY (SELECT time, level, logger, message, file, line, function, thread, fields
              FROM '{logs}/tables/*/logs.parquet') TO '{folder}/logs.json'""")
    as_json = (folder / "logs.json").stat().st_size
    yield _smaller("size, 500,000 log calls", size_of(logs), "JSON lines", as_json)
    command = [python_of("paddle"), str(WORKLOADS / "paddle_training.py"), str(_TRAINING_STEPS)]
    printed = run(command, folder, SOTLOG="1", SOTLOG_DIR="paddle", SOT_LOG_LEVEL="2")
    run([sys.executable, "-m", "sotlog", "runs", "--store", "paddle"], folder)
    stored = size_of(folder / "paddle")
    yield _smaller(
        "size, 1,000 Paddle steps", stored, "SOT_LOG_LEVEL=2 text", len(printed.encode())
    )
