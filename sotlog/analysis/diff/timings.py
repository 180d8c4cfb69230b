"""Compile times and steady-state times, and whether they differ by more than noise."""

from collections.abc import Iterator
from typing import Any

from sotlog.analysis.diff.pairing import grouped
from sotlog.analysis.diff.sides import Side

# Two runs of one program differ by this much, which the calls within one run cannot show.
_COMPILE_NOISE, _COMPILE_NOISE_MS = 2, 200
_STEADY_NOISE = 1.25
_FEWEST_STEADY_CALLS = 5

Timing = dict[str, Any]


def compile_verdict(a: float, b: float) -> str:
    low, high = sorted((a, b))
    is_noise = high <= low * _COMPILE_NOISE or high - low <= _COMPILE_NOISE_MS
    return "~" if is_noise else "slower" if b > a else "faster"


def _compile_ms(side: Side) -> dict[str | None, float]:
    """By the function that the program called, on its slowest rank."""
    timed = (event for event in side.events["compile"] if event.duration_ms is not None)
    times: dict[str | None, float] = {}
    by_process = grouped(timed, lambda e: (side.name(e.compile.entry or e.function), e.process))
    for (name, _), events in by_process.items():
        total = sum(event.duration_ms or 0 for event in events)
        times[name] = max(times.get(name, 0), round(total, 1))
    return times


def _steady(side: Side) -> dict[str | None, Timing]:
    found = {}
    for name, rows in grouped(side.calls, lambda row: side.name(row["name"])).items():
        row = max(rows, key=lambda row: row["steady_ms"][1] if row["steady_ms"] else -1)
        low, median, high = (round(ms, 4) for ms in row["steady_ms"] or (0, 0, 0))
        has_interval = row["steady_calls"] >= _FEWEST_STEADY_CALLS
        found[name] = {
            "median": median if row["steady_ms"] else None,
            "interval": [low, high] if has_interval else None,
            "n": row["steady_calls"],
        }
    return found


def _steady_verdict(a: Timing, b: Timing) -> str | None:
    if not (a["n"] and b["n"]):
        return None
    if not (a["interval"] and b["interval"]):
        return "~"
    low, high = sorted((a, b), key=lambda timing: timing["median"])
    is_apart = low["interval"][1] < high["interval"][0]
    if not is_apart or high["median"] <= low["median"] * _STEADY_NOISE:
        return "~"
    return "slower" if high is b else "faster"


def _timing(name: str, function: str | None, a: Timing, b: Timing, verdict: str | None) -> Timing:
    return {
        "name": name,
        "function": function,
        "a": a["median"],
        "a_interval": a.get("interval"),
        "a_n": a.get("n", 1),
        "b": b["median"],
        "b_interval": b.get("interval"),
        "b_n": b.get("n", 1),
        "verdict": verdict,
    }


def _timings(old: Side, new: Side) -> Iterator[Timing]:
    before, after = _compile_ms(old), _compile_ms(new)
    for name in (name for name in after if name in before):
        verdict = compile_verdict(before[name], after[name])
        yield _timing(
            "compile_ms", name, {"median": before[name]}, {"median": after[name]}, verdict
        )
    were, are = _steady(old), _steady(new)
    for name in (name for name in are if name in were):
        a, b = were[name], are[name]
        if a["n"] or b["n"]:
            yield _timing("steady_ms", name, a, b, _steady_verdict(a, b))


def timings(old: Side, new: Side) -> list[Timing]:
    """Of the functions that both runs have. Differences come first, and then the longest."""
    return sorted(
        _timings(old, new),
        key=lambda t: (t["verdict"] in ("~", None), t["name"], -max(t["a"] or 0, t["b"] or 0)),
    )
