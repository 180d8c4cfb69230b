"""How the time of a diff grows with the runs."""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path

import sotlog
from benchmarks.measure import SOTLOG, WORKLOADS, Row, in_turns, run, seconds

_SIZES = (500, 5_000)
_MOST_GROWTH = 12


def rows(folder: Path) -> Iterator[Row]:
    for size in _SIZES:
        for version in ("original", "edited"):
            command = [sys.executable, str(WORKLOADS / "many_subgraphs.py"), str(size), version]
            run(command, folder, SOTLOG="1", SOTLOG_RUN=f"{version}{size}")
    store = sotlog.open(folder / ".sotlog")
    store.runs()  # Finishes the sealing.
    ways = {
        "sotlog diff": lambda *runs: run([SOTLOG, "diff", *runs], folder),
        "store.diff": store.diff,
    }
    for name, diff in ways.items():
        actions = {n: functools.partial(diff, f"original{n}", f"edited{n}") for n in _SIZES}
        timers = {size: functools.partial(seconds, action) for size, action in actions.items()}
        small, large = in_turns(timers, rounds=5).values()
        yield Row(
            f"{name} of 5,000 subgraphs",
            f"{large * 1e3:,.0f} ms",
            f"of 500 {small * 1e3:,.0f} ms",
            f"{large / small:.1f}x the time",
            f"at most {_MOST_GROWTH}x",
            large <= _MOST_GROWTH * small,
        )
