"""What a log call costs."""

import functools
import importlib.util
import resource
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, faster, in_turns, workload
from benchmarks.stores import orphaned_run, seal

_PEERS = ("structlog", "picologging", "logging", "loguru", "eliot")
_CALLS = 200_000
# One full segment, over which a long run spreads each start of the sealer.
_SEALED_CALLS = 900_000


def _ns_per_call(folder: Path, library: str, case: str, calls: int = _CALLS) -> float:
    switch = "1" if library == "sotlog" else "0"
    return workload("log_calls", library, case, calls, folder=folder, SOTLOG=switch)


def _compare(folder: Path, libraries: list[str], case: str, rounds: int) -> dict[str, float]:
    calls = 2_000_000 if case == "disabled" else _CALLS
    measure = {
        name: functools.partial(_ns_per_call, folder, name, case, calls) for name in libraries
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
    peers = [name for name in _PEERS if importlib.util.find_spec(name)]
    first_round = _compare(folder, peers, "numbers", rounds=1)
    best, *others = sorted(peers, key=first_round.__getitem__)
    measure = {
        name: functools.partial(_ns_per_call, folder, name, "numbers") for name in ("sotlog", best)
    }
    times = in_turns({**measure, "sealing": functools.partial(_sealing_ns, folder)}, rounds=9)
    ours = times["sotlog"]
    yield faster("log.info, four fields", ours, best, times[best], "ns", 3)
    for name in others:
        yield faster("  the same", ours, name, first_round[name], "ns", None)
    yield faster("  with the CPU of sealing", ours + times["sealing"], best, times[best], "ns", 1.5)
    for case, label in (("none", "a field is None"), ("unique text", "a text never repeats")):
        times = _compare(folder, ["sotlog", "structlog"], case, rounds=3)
        yield faster(f"  {label}", times["sotlog"], "structlog", times["structlog"], "ns", None)
    times = _compare(folder, ["sotlog", "structlog", "paddle"], "disabled", rounds=7)
    for name, least in (("structlog", 1), ("paddle", 3)):
        yield faster("disabled log.v", times["sotlog"], name, times[name], "ns", least)
