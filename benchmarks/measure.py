"""Running and timing child processes, and the rows that benchmarks report."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

WORKLOADS = Path(__file__).parent / "workloads"
SOTLOG = str(Path(sys.executable).with_name("sotlog"))

Name = TypeVar("Name", bound=Hashable)


class Row(NamedTuple):
    what: str
    sotlog: str
    peer: str
    result: str
    target: str = ""
    met: bool | None = None


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    # The peaks of all its processes, added up.
    megabytes: float


def environment(**variables: str) -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith("SOT")} | variables


def python_of(framework: str) -> str:
    """The Makefile gives each framework an environment beside this one."""
    return f"{sys.prefix}-{framework}/bin/python"


def run(command: list[str], folder: Path, **variables: str) -> str:
    done = subprocess.run(
        command, cwd=folder, env=environment(**variables), capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return done.stdout


def workload(
    name: str, *arguments: object, folder: Path, python: str = sys.executable, **variables: str
) -> Any:
    """Run a script of `workloads/`, whose last line of output is its result as JSON."""
    command = [python, str(WORKLOADS / f"{name}.py"), *map(str, arguments)]
    return json.loads(run(command, folder, **variables).splitlines()[-1])


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _note_peaks(pid: int, peaks: dict[int, int]) -> None:
    with contextlib.suppress(OSError, TypeError):  # It has just ended.
        peaks[pid] = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            _note_peaks(int(child), peaks)


def cost(command: list[str]) -> Cost:
    peaks: dict[int, int] = {}
    started = time.perf_counter()
    with subprocess.Popen(
        command, env=environment(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            _note_peaks(child.pid, peaks)
            time.sleep(0.01)
        seconds, child.returncode = time.perf_counter() - started, ended[1]
    if child.returncode:
        raise RuntimeError(f"{command} failed")
    return Cost(seconds, ended[2].ru_utime + ended[2].ru_stime, sum(peaks.values()) / 1024)


def median_cost(costs: Iterable[Cost]) -> Cost:
    return Cost._make(map(statistics.median, zip(*costs, strict=True)))


def in_turns(measurements: Mapping[Name, Callable[[], float]], rounds: int) -> dict[Name, float]:
    """The median of each. Taking turns spreads a noisy spell over all of them."""
    samples = [[measure() for measure in measurements.values()] for _ in range(rounds)]
    return dict(zip(measurements, map(statistics.median, zip(*samples, strict=True)), strict=True))


def faster(what: str, ours: float, peer: str, theirs: float, unit: str, least: float | None) -> Row:
    ratio = theirs / ours
    target = (f"at least {least}x", ratio >= least) if least else ()
    return Row(
        what, f"{ours:,.0f} {unit}", f"{peer} {theirs:,.0f} {unit}", f"{ratio:.2f}x", *target
    )


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
