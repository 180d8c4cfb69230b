"""The command line on an ordinary run, as a whole process."""

import compileall
import functools
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import SOTLOG, Row, in_turns, python_of, run, seconds

_EXAMPLES = Path(__file__).parent.parent / "examples"
_PEER = "duckdb.connect()"
_TARGETED = ("sotlog query", "sotlog diff")


def rows(folder: Path) -> Iterator[Row]:
    # As pip does on installing. An editable checkout may have no bytecode.
    compileall.compile_dir(_EXAMPLES.parent / "sotlog", quiet=1)
    for name in ("baseline", "regressed"):
        script = str(_EXAMPLES / name / "train.py")
        run([python_of("paddle"), script], folder, SOTLOG="1", SOTLOG_RUN=name)
    commands = {
        _PEER: [sys.executable, "-c", "import duckdb; duckdb.connect()"],
        "sotlog query": [SOTLOG, "query", "top subgraphs by opnum"],
        "sotlog diff": [SOTLOG, "diff", "baseline", "regressed"],
        "sotlog show": [SOTLOG, "show"],
        "sotlog runs": [SOTLOG, "runs"],
    }
    timers = {
        name: functools.partial(seconds, functools.partial(run, command, folder))
        for name, command in commands.items()
    }
    times = in_turns(timers, rounds=15)
    peer = times.pop(_PEER)
    for name, ours in times.items():
        target = ("at most 2x", ours <= 2 * peer) if name in _TARGETED else ()
        shown = f"{ours * 1e3:.0f} ms", f"{_PEER} {peer * 1e3:.0f} ms"
        yield Row(name, *shown, f"{ours / peer:.2f}x the time", *target)
