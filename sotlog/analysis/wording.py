"""Rows in words, the same in every command."""

from collections.abc import Mapping
from typing import Any

from sotlog.analysis.cells import readable_text
from sotlog.core.text import counted

_COUNTS = ("subgraphs", "break_sites", "recompiles", "fallbacks")
_ASPECTS = {"value": "the value of {}", "object": "the identity of {}"}


def place_of(row: Mapping[str, object]) -> str:
    return ":".join(str(row[key]) for key in ("file", "line") if row[key])


def change_of(
    cause: str | None, subject: str | None, expected: str | None = None, actual: str | None = None
) -> str:
    """Of a recompile, such as `x.shape[0] changed from 4 to 8`."""
    if subject is None:
        return "a guard failed" if cause in (None, "other") else f"the {cause} of an input changed"
    text = f"{_ASPECTS.get(cause or '', '{}').format(subject)} changed"
    return (
        text + f" from {expected}" * (expected is not None) + f" to {actual}" * (actual is not None)
    )


def named(function: str | None) -> str:
    """An imported log may not name it."""
    return function or "a function"


def facts_of(run: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Of the overview of a run."""
    totals = run["totals"]
    status = run["status"] + (f" with exit code {run['exit_code']}" if run["exit_code"] else "")
    status += f" by {run['signal']}" if run["signal"] else ""
    recorded = [
        counted(run["events"], "event"),
        run["lost_events"] and f"{run['lost_events']} lost",
        run["ranks"] and counted(run["ranks"], "rank"),
    ]
    compiled = any(totals.values())
    facts = {
        "run": f"{run['run']} ({run['run_id']})" if run["run"] else run["run_id"],
        "status": status if status == "imported" else f"{status} after {run['duration_s']:.1f} s",
        "started": readable_text(run["started"]),
        "command": run["command"],
        "commit": run["git_commit"],
        "recorded": ", ".join(filter(None, recorded)),
        "compiled": "nothing",
    }
    if compiled:
        time = f", in {totals['compile_ms']:.0f} ms" if totals["compile_ms"] else ""
        counts = {
            name: counted(totals[name], name.replace("_", " ").removesuffix("s"))
            for name in _COUNTS
            if totals[name] is not None
        }
        facts["compiled"] = "subgraphs" in counts and counts.pop("subgraphs") + time
        facts["problems"] = ", ".join(counts.values())
    if unknown := [name.replace("_", " ") for name in _COUNTS if totals[name] is None]:
        facts["compiled"] = compiled and facts["compiled"]
        facts["not logged"] = ", ".join(unknown)
    if run["blind_spots"]:
        facts["skipped"] = f"{counted(run['blind_spots'], 'function')} never reached the compiler"
    return [(name, value) for name, value in facts.items() if value]
