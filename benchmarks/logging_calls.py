"""What a log call costs."""

import functools
import resource
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.measure import Row, faster, in_turns, python_of, workload
from benchmarks.stores import orphaned_run, seal

_PEERS = ("structlog", "logging", "loguru", "eliot")
_CALLS = 200_000
# One full segment, over which a long run spreads each start of the sealer.
_SEALED_CALLS = 900_000


def _ns_per_call(folder: Path, library: str, case: str, python: str = sys.executable) -> float:
    calls = 2_000_000 if case == "disabled" else _CALLS
    switch = "1" if library == "sotlog" else "0"
    return workload("log_calls", library, case, calls, folder=folder, python=python, SOTLOG=switch)


def _compare(
    folder: Path, libraries: Iterable[str], case: str, rounds: int, python: str = sys.executable
) -> dict[str, float]:
    measure = {
        name: functools.partial(_ns_per_call, folder, name, case, python) for name in libraries
    }
    return in_turns(measure, rounds)


def _sealing_ns(folder: Path) -> float:
    """The CPU time of the whole sealing process, per event."""
    run = orphaned_run(folder, _SEALED_CALLS)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seal(run)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return used * 1e9 / _SEALED_CALLS


def rows(folder: Path) -> Iterator[Row]:
    first_round = _compare(folder, _PEERS, "numbers", rounds=1)
    best, *others = sorted(_PEERS, key=first_round.__getitem__)
    measure = {
        name: functools.partial(_ns_per_call, folder, name, "numbers") for name in ("sotlog", best)
    }
    times = in_turns({**measure, "sealing": functools.partial(_sealing_ns, folder)}, rounds=9)
    ours = times["sotlog"]
    yield faster("log.info, four fields", ours, best, times[best], "ns", 3)
    for name in others:
        yield faster("  the same", ours, name, first_round[name], "ns", None)
    yield faster("  with the CPU of sealing", ours + times["sealing"], best, times[best], "ns", 1.5)
    # It has no build after Python 3.12.
    ours, theirs = _compare(
        folder, ["sotlog", "picologging"], "numbers", 5, python_of("mindspore")
    ).values()
    yield faster("  on Python 3.11", ours, "picologging", theirs, "ns", 3)
    for case, label in (("none", "a field is None"), ("unique text", "a text never repeats")):
        times = _compare(folder, ["sotlog", "structlog"], case, rounds=3)
        yield faster(f"  {label}", times["sotlog"], "structlog", times["structlog"], "ns", None)
    for peer, python, least in (
        ("structlog", sys.executable, 1),
        ("paddle", python_of("paddle"), 3),
    ):
        ours, theirs = _compare(folder, ["sotlog", peer], "disabled", 7, python).values()
        yield faster("disabled log.v", ours, peer, theirs, "ns", least)


def bridge_rows(folder: Path) -> Iterator[Row]:
    """What recording adds to the calls that a program makes through its own logger."""
    for library in ("logging", "structlog"):
        arguments = "log_calls", library, "numbers", _CALLS // 2
        measure = {
            switch: functools.partial(workload, *arguments, folder=folder, SOTLOG=switch)
            for switch in "10"
        }
        on, off = in_turns(measure, rounds=21).values()
        times = f"{on:,.0f} ns", f"off {off:,.0f} ns"
        yield Row(f"a call through {library}, recorded", *times, f"{on - off:+,.0f} ns")
