"""How long a page takes to write and to open."""

import functools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.measure import SOTLOG, Row, in_turns, run, seconds
from benchmarks.stores import generated_run
from tests.report.browser import chromium, opened

_SIZES = {"small": (5, 25), "large": (5_000, 250_000)}
_VIEWS = {
    "run": ("", "#source", "#tree", "#timeline", "#subgraphs", "#subgraph/g0", "#log"),
    "diff": ("", "#edits", "#ir", "#ops"),
}
_ABOUT_TWO_SECONDS = 2.5


def _opening(browser: Any, path: Path, address: str) -> float:
    started = time.perf_counter()
    with opened(browser, path, address) as report:
        report.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return time.perf_counter() - started


def rows(folder: Path) -> Iterator[Row]:
    for size, (functions, steps) in _SIZES.items():
        for version in ("original", "edited"):
            generated_run(folder / size, functions, steps, version)
    for page, versions in (("run", ["edited"]), ("diff", ["original", "edited"])):
        paths = {size: folder / f"{page}-{size}.html" for size in _SIZES}
        writers = {
            size: functools.partial(
                run, [SOTLOG, "report", *versions, "--store", size, "-o", str(path)], folder
            )
            for size, path in paths.items()
        }
        timers = {size: functools.partial(seconds, write) for size, write in writers.items()}
        small, large = in_turns(timers, rounds=3).values()
        megabytes = " and ".join(f"{path.stat().st_size / 1e6:.1f}" for path in paths.values())
        yield Row(
            f"writing the {page}'s page",
            f"{large:.1f} s",
            f"small {small:.1f} s",
            f"{megabytes} MB",
        )
        with chromium() as browser:
            for view in _VIEWS[page]:
                timers = {
                    s: functools.partial(_opening, browser, p, view) for s, p in paths.items()
                }
                small, large = in_turns(timers, rounds=3).values()
                target = () if view else ("about 2 s", large <= _ABOUT_TWO_SECONDS)
                yield Row(
                    f"opening {page}.html{view}",
                    f"{large:.2f} s",
                    f"small {small:.2f} s",
                    "",
                    *target,
                )
