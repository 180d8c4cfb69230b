"""What recording adds to a Paddle training step and to a compile."""

import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import WORKLOADS, Row, environment

_MODES = {
    "off": {},
    "sotlog": {"SOTLOG": "1"},
    "SOT_COLLECT_INFO": {"SOT_COLLECT_INFO": "subgraph_info[details],breakgraph_reason"},
    "SOT_LOG_LEVEL=3": {"SOT_LOG_LEVEL": "3"},
}
# Two processes of one mode differ by a percent or two, so each mode gets several.
_PROCESSES = 6
_STEP_TURNS, _STEPS_PER_TURN = 30, 10
_COMPILE_TURNS = 3
# Paddle does extra work in a function's first 20 calls.
_WARM_UP_STEPS = 40


class _Trainer:
    def __init__(
        self, folder: Path, variables: dict[str, str], stack: contextlib.ExitStack
    ) -> None:
        reading, writing = os.pipe()
        self._answers = stack.enter_context(open(reading))  # noqa: SIM115
        output = stack.enter_context((folder / "output.txt").open("a"))
        command = [sys.executable, str(WORKLOADS / "training.py"), "serve", str(writing)]
        self._process = stack.enter_context(
            subprocess.Popen(
                command,
                cwd=folder,
                env=environment(**variables),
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


def rows(folder: Path) -> Iterator[Row]:
    steps, compiles = [], []
    for _ in range(_PROCESSES):
        with contextlib.ExitStack() as stack:
            trainers = {mode: _Trainer(folder, given, stack) for mode, given in _MODES.items()}
            _turns(trainers, 1, _WARM_UP_STEPS, compiling=False)
            steps += _turns(trainers, _STEP_TURNS, _STEPS_PER_TURN, compiling=False)
            compiles += _turns(trainers, _COMPILE_TURNS, 1, compiling=True)
    for what, turns, most in (("training step", steps, 2), ("step that compiles", compiles, 5)):
        (off, _), (ours, added) = _summary(turns, "off"), _summary(turns, "sotlog")
        shown = f"{ours:,.2f} ms"
        yield Row(
            what, shown, f"off {off:,.2f} ms", f"{added:+.1f}%", f"at most +{most}%", added <= most
        )
        for peer in list(_MODES)[2:]:
            theirs, they_add = _summary(turns, peer)
            is_target = turns is steps and peer == "SOT_COLLECT_INFO"
            target = ("at most a tenth", added <= they_add / 10) if is_target else ()
            result = f"{added:+.1f}% against {they_add:+.1f}%"
            yield Row("  the same", shown, f"{peer} {theirs:,.2f} ms", result, *target)
