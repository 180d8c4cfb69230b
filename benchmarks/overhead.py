"""What recording adds to a training step and to a compile, on each framework."""

import contextlib
import json
import os
import random
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import WORKLOADS, Row, environment, python_of


class Setup(NamedTuple):
    name: str
    framework: str
    variables: dict[str, str]
    # The variables that switch on each of the framework's own recorders.
    peers: dict[str, dict[str, str]]

    @property
    def python(self) -> str:
        return python_of(self.framework)


PADDLE = Setup(
    "Paddle",
    "paddle",
    {},
    {
        "SOT_COLLECT_INFO": {"SOT_COLLECT_INFO": "subgraph_info[details],breakgraph_reason"},
        "SOT_LOG_LEVEL=3": {"SOT_LOG_LEVEL": "3"},
    },
)
TORCH = Setup(
    "torch",
    "torch",
    {"TORCHINDUCTOR_CACHE_DIR": "cache"},
    {"TORCH_TRACE": {"TORCH_TRACE": "trace"}},
)
MINDSPORE = [
    Setup(
        f"MindSpore {mode}",
        "mindspore",
        {"CAPTURE_MODE": mode},
        {"MS_DEV_SAVE_GRAPHS=1": {"MS_DEV_SAVE_GRAPHS": "1", "MS_DEV_SAVE_GRAPHS_PATH": "graphs"}},
    )
    for mode in ("bytecode", "ast")
]
_EXTRAS = [
    (PADDLE, ["ir[passes]", "ir[shapes]", "spans[2]", "native[3]", "backward", "backward[grads]"]),
    (MINDSPORE[1], ["ir[passes]", "native"]),
]
# Two processes of one mode differ by a percent or two, so each mode gets several.
_PROCESSES = 6
_STEP_TURNS, _STEPS_PER_TURN = 30, 10
_COMPILE_TURNS = 3
# Paddle does extra work in a function's first 20 calls.
_WARM_UP_STEPS = 40


class _Trainer:
    def __init__(
        self, folder: Path, setup: Setup, variables: dict[str, str], stack: contextlib.ExitStack
    ) -> None:
        reading, writing = os.pipe()
        self._answers = stack.enter_context(open(reading))  # noqa: SIM115
        output = stack.enter_context((folder / "output.txt").open("a"))
        command = [
            setup.python,
            str(WORKLOADS / f"{setup.framework}_training.py"),
            "serve",
            str(writing),
        ]
        self._process = stack.enter_context(
            subprocess.Popen(
                command,
                cwd=folder,
                env=environment(**setup.variables, **variables),
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[writing],
                text=True,
            )
        )
        os.close(writing)

    def steps(self, count: int, *, compiling: bool = False) -> float:
        print("forget\n" * compiling + str(count), file=self._process.stdin, flush=True)
        return statistics.median(json.loads(self._answers.readline()))


def _turns(
    trainers: dict[str, _Trainer], turns: int, steps: int, *, compiling: bool
) -> list[dict[str, float]]:
    """In each turn every mode runs alone, right after the others, in a random order."""
    orders = (random.sample(list(trainers), len(trainers)) for _ in range(turns))
    return [
        {mode: trainers[mode].steps(steps, compiling=compiling) for mode in order}
        for order in orders
    ]


def _summary(turns: list[dict[str, float]], mode: str) -> tuple[float, float]:
    """The time, and what it adds in percent."""
    added = statistics.median(turn[mode] / turn["off"] - 1 for turn in turns)
    return statistics.median(turn[mode] for turn in turns), added * 100


def _rows(setup: Setup, turns: list[dict[str, float]], *, compiling: bool) -> Iterator[Row]:
    (off, _), (ours, added) = _summary(turns, "off"), _summary(turns, "sotlog")
    what = f"{setup.name}, " + ("a step that compiles" if compiling else "a training step")
    shown, most = f"{ours:,.2f} ms", 5 if compiling else 2
    target = () if compiling and setup is TORCH else (f"at most +{most}%", added <= most)
    yield Row(what, shown, f"off {off:,.2f} ms", f"{added:+.1f}%", *target)
    for peer in setup.peers:
        theirs, they_add = _summary(turns, peer)
        target = {
            ("SOT_COLLECT_INFO", False): ("at most a tenth", added <= they_add / 10),
            ("TORCH_TRACE", True): ("no more", added <= they_add),
        }.get((peer, compiling), ())
        result = f"{added:+.1f}% against {they_add:+.1f}%"
        yield Row("  the same", shown, f"{peer} {theirs:,.2f} ms", result, *target)


def _measure(
    setup: Setup, modes: dict[str, dict[str, str]], processes: int, folder: Path
) -> tuple[list[dict[str, float]], list[dict[str, float]]]:
    """The turns of steps, and those of compiles."""
    steps, compiles = [], []
    for _ in range(processes):
        with contextlib.ExitStack() as stack:
            trainers = {
                mode: _Trainer(folder, setup, given, stack)
                for mode, given in {"off": {}, **modes}.items()
            }
            _turns(trainers, 1, _WARM_UP_STEPS, compiling=False)
            steps += _turns(trainers, _STEP_TURNS, _STEPS_PER_TURN, compiling=False)
            compiles += _turns(trainers, _COMPILE_TURNS, 1, compiling=True)
    return steps, compiles


def rows(setups: list[Setup], folder: Path) -> Iterator[Row]:
    for setup in setups:
        modes = {"sotlog": {"SOTLOG": "1"}, **setup.peers}
        steps, compiles = _measure(setup, modes, _PROCESSES, folder)
        yield from _rows(setup, steps, compiling=False)
        yield from _rows(setup, compiles, compiling=True)


def extra_rows(folder: Path) -> Iterator[Row]:
    for setup, extras in _EXTRAS:
        modes = {extra: {"SOTLOG": "1", "SOTLOG_COLLECT": extra} for extra in extras}
        measured = _measure(setup, modes, 1, folder)
        for extra in extras:
            for what, turns in zip(("a step", "a step that compiles"), measured, strict=True):
                (off, _), (ours, added) = _summary(turns, "off"), _summary(turns, extra)
                times = f"{ours:,.2f} ms", f"off {off:,.2f} ms"
                yield Row(f"{setup.name}, {extra}, {what}", *times, f"{added:+.0f}%")
