"""`sotlog import` of large logs, against tlparse."""

import compileall
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import sotlog
from benchmarks import logs
from benchmarks.measure import SOTLOG, Cost, Row, cost, median_cost

_TLPARSE, _PEER = str(Path(sys.executable).with_name("tlparse")), "tlparse 0.4.3"
_SIZE, _HUGE = 200 * 10**6, 2 * 10**9
_ROUNDS = 5
_FLAT = 1.25
_TOKENS = "graph_break,guard,recompiles"


def _cost(command: list[str], output: Path) -> Cost:
    os.sync()  # Or it would wait for the files of the one before.
    measured = cost(command)
    shutil.rmtree(output)
    return measured


def _ours(log: Path) -> Cost:
    store = log.with_name("store")
    return _cost([SOTLOG, "import", str(log), "--store", str(store)], store)


def _theirs(log: Path) -> Cost:
    report = log.with_name("report")
    return _cost([_TLPARSE, str(log), "-o", str(report), "--no-browser"], report)


def _against_tlparse(what: str, ours: Cost, theirs: Cost) -> Iterator[Row]:
    def shown(cost: Cost) -> str:
        return f"{cost.seconds:.2f} s ({cost.cpu_seconds:.2f} s of CPU)"

    ratio, share = theirs.seconds / ours.seconds, ours.megabytes / theirs.megabytes
    yield Row(
        what, shown(ours), f"{_PEER} {shown(theirs)}", f"{ratio:.2f}x", "at least 3x", ratio >= 3
    )
    sizes = f"{ours.megabytes:.0f} MB", f"{_PEER} {theirs.megabytes:.0f} MB"
    yield Row("  its memory", *sizes, f"{share:.2f} of it", "a third", share <= 1 / 3)


def _growth(what: str, huge: Path, ordinary: Cost) -> Row:
    cost = _ours(huge)
    ratio = cost.megabytes / ordinary.megabytes
    sizes = (
        f"{cost.megabytes:.0f} MB, {cost.seconds:.1f} s",
        f"at 200 MB {ordinary.megabytes:.0f} MB",
    )
    return Row(f"{what}, 2 GB", *sizes, f"{ratio:.2f}x the memory", "flat", ratio <= _FLAT)


def rows(folder: Path) -> Iterator[Row]:
    compileall.compile_dir(Path(sotlog.__file__).parent, quiet=1)
    log = folder / "job.log"
    frames, llama = (
        logs.torch_trace(name, folder) for name in ("regressed/train.py", "hf_llama.py")
    )
    traces = {
        "torch trace": (frames, logs.with_new_frames),
        "torch trace, no graph twice": (frames, logs.with_new_payloads),
        "torch trace of a Llama, no graph twice": (llama, logs.with_new_payloads),
    }
    costs = {}
    for what, (trace, vary) in traces.items():
        logs.write_copies(log, trace, _SIZE, vary)
        turns = [(_ours(log), _theirs(log)) for _ in range(_ROUNDS)]
        costs[what], theirs = (median_cost(list(side)) for side in zip(*turns, strict=True))
        yield from _against_tlparse(f"import, {what}", costs[what], theirs)
    what = "torch trace, no graph twice"
    yield _growth(
        f"import, {what}", logs.write_copies(log, frames, _HUGE, traces[what][1]), costs[what]
    )
    peer = _SIZE / costs["torch trace"].seconds / 1e6
    texts = {
        "Paddle, SOT_LOG_LEVEL=3": logs.paddle_log(folder, 1500, SOT_LOG_LEVEL="3"),
        "Paddle, subgraph_info[details]": logs.paddle_log(
            folder, 1500, SOT_COLLECT_INFO="subgraph_info[details]"
        ),
        "Paddle, GLOG_v=3": logs.paddle_log(folder, 200, GLOG_v="3"),
        "MindSpore, GLOG_v=1": logs.mindspore_log(
            folder, 1500, GLOG_v="1", MS_JIT_BYTECODE_LOGS=_TOKENS
        ),
    }
    for what, text in texts.items():
        size = logs.write_copies(log, text, _SIZE, logs.as_it_is).stat().st_size
        costs[what] = median_cost([_ours(log) for _ in range(_ROUNDS)])
        speed = size / costs[what].seconds / 1e6
        speeds = f"{speed:.0f} MB/s", f"a torch trace {peer:.0f} MB/s"
        yield Row(
            f"import, {what}", *speeds, f"{speed / peer:.2f} of it", "half", 2 * speed >= peer
        )
    for what in ("Paddle, SOT_LOG_LEVEL=3", "MindSpore, GLOG_v=1"):
        huge = logs.write_copies(log, texts[what], _HUGE, logs.as_it_is)
        yield _growth(f"import, {what}", huge, costs[what])
