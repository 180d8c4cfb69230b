"""How the time and the memory of each command grow with the store."""

import functools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sotlog
from benchmarks.measure import SOTLOG, Cost, Row, cost, in_turns, run, seconds, size_of
from benchmarks.stores import copied_run, generated_run
from sotlog.analysis.catalog import load_catalog

_VERSIONS = ("original", "edited")
# A larger store may take so much longer than its size alone explains, which is within the noise.
_SLACK = 1.2
_TOP = "top subgraphs by opnum"


def _commands(folder: Path) -> dict[str, list[str]]:
    plain = ["runs", "show", "show --tree", "diff", "history", "ir g3", "logs -n 10", "verify"]
    return {
        **{words: words.split() for words in plain},
        "query": ["query", _TOP],
        "export --table logs": ["export", "--table", "logs", "-o", str(folder / "out.parquet")],
    }


def _growth(what: str, small: Cost, large: Cost, times: int) -> Row:
    slower, larger = large.seconds / small.seconds, large.megabytes / small.megabytes
    return Row(
        what,
        f"{large.seconds:.2f} s, {large.megabytes:,.0f} MB",
        f"1/{times} of it {small.seconds:.2f} s, {small.megabytes:,.0f} MB",
        f"{slower:.1f}x the time, {larger:.1f}x the memory",
        "linear",
        max(slower, larger) <= _SLACK * times,
    )


def _command_rows(
    size: str, stores: tuple[Path, Path], times: int, commands: dict[str, list[str]]
) -> Iterator[Row]:
    for name, words in commands.items():
        small, large = (cost([SOTLOG, *words, "--store", str(store)]) for store in stores)
        yield _growth(f"{size}: sotlog {name}", small, large, times)


def _phrase_rows(size: str, stores: tuple[Path, Path], times: int) -> Iterator[Row]:
    """Through Python, where no start of a process hides their growth."""
    measured = {}
    for store in stores:
        sotlog.open(store).query("count metrics")  # Its first use derives that table.
    for phrase in (query.phrases[0] for query in load_catalog()):
        asks = (functools.partial(sotlog.open(store).query, phrase) for store in stores)
        measured[phrase] = tuple(map(seconds, asks))
    by_time = sorted(measured, key=lambda phrase: measured[phrase][1])
    for label, phrase in {
        "median": by_time[len(by_time) // 2],
        "slowest": by_time[-1],
        "steepest": max(measured, key=lambda phrase: measured[phrase][1] / measured[phrase][0]),
    }.items():
        small, large = measured[phrase]
        shown = f"{large:.2f} s", f"1/{times} of it {small:.2f} s", f"{large / small:.1f}x the time"
        what = f"{size}: the {label} named query, {phrase}"
        yield Row(what, *shown, "linear", large <= _SLACK * times * small)


def _rows(size: str, stores: tuple[Path, Path], times: int) -> Iterator[Row]:
    yield from _command_rows(size, stores, times, _commands(stores[0].parent))
    yield from _phrase_rows(size, stores, times)


def _pairs(folder: Path, *sizes: tuple[int, int]) -> tuple[Path, ...]:
    """A store with both versions for each number of functions and of steps."""
    stores = {folder / f"{functions}-{steps}": (functions, steps) for functions, steps in sizes}
    for version in _VERSIONS:
        for store, size in stores.items():
            generated_run(store, *size, version)
    return tuple(stores)


def _with_ranks(source: Path, ranks: int) -> Path:
    store = source.with_name(f"{source.name}-{ranks}")
    for version in _VERSIONS:
        copied_run(source / version, store, version, ranks)
    return store


def event_rows(folder: Path) -> Iterator[Row]:
    small, large = _pairs(folder, (200, 100_000), (200, 1_000_000))
    yield from _rows("10 million events", (small, large), 10)
    yield from _rows("100 million events", (large, _with_ranks(large, 10)), 10)


def subgraph_rows(folder: Path) -> Iterator[Row]:
    yield from _rows("50,000 subgraphs", _pairs(folder, (5_000, 200), (50_000, 200)), 10)


def rank_rows(folder: Path) -> Iterator[Row]:
    (source,) = _pairs(folder, (200, 10_000))
    few, many = _with_ranks(source, 8), _with_ranks(source, 64)
    parts = size_of(many / "original") / 64e3, len(list(many.glob("original/*/*/*"))) // 64
    yield Row(
        "a rank of 200 functions and 10,000 steps", "{:,.0f} kB in {} files".format(*parts), "", ""
    )
    yield from _rows("64 ranks", (few, many), 8)


def run_rows(folder: Path) -> Iterator[Row]:
    source = generated_run(folder / "source", 20, 200)
    one, hundred, thousand = stores = [folder / str(count) for count in (1, 100, 1000)]
    with ThreadPoolExecutor(2) as pool:
        for store in stores:
            names = (f"run-{number}" for number in range(int(store.name)))
            list(pool.map(functools.partial(copied_run, source, store), names))
    ways = {
        "sotlog query": lambda store: run([SOTLOG, "query", _TOP, "--store", str(store)], folder),
        "store.query": lambda store: sotlog.open(store).query(_TOP),
    }
    for name, ask in ways.items():
        timers = {s: functools.partial(seconds, functools.partial(ask, s)) for s in (one, thousand)}
        alone, among = in_turns(timers, rounds=31).values()
        shown = (
            f"{among * 1e3:.0f} ms",
            f"of 1 {alone * 1e3:.0f} ms",
            f"{among / alone:.2f}x the time",
        )
        yield Row(f"one run of 1,000: {name}", *shown, "at most 1.2x", among <= 1.2 * alone)
    over_all = {
        "runs": ["runs"],
        "query, SQL on all runs": ["query", "SELECT run, max(op_num) FROM subgraphs GROUP BY run"],
        "history": ["history"],
        "verify": ["verify"],
        "rm --dry-run": ["rm", "--keep-last", "10", "--dry-run"],
    }
    yield from _command_rows("1,000 runs", (hundred, thousand), 10, over_all)
