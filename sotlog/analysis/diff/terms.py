"""A log shows less than a recording, so two runs are cut down to what both can show."""

import dataclasses
from collections.abc import Iterable, Mapping

from sotlog.analysis.diff.evidence import Compile, Event, Evidence

_REPORTED_AS = {"cache_hit": "cache_lookup", "cache_miss": "cache_lookup", "too_small": "fallback"}
_COUNTED_FROM = {
    "subgraphs": "subgraph",
    "op_num": "subgraph",
    "break_sites": "graph_break",
    "recompiles": "recompile",
    "fallbacks": "fallback",
}
_CONTENT = ("fingerprint", "op_num")
# What one log says of an event and another does not.
_DETAILS: dict[str, list[tuple[str, ...]]] = {
    "subgraph": [("fingerprint",), ("op_num",), ("function", "file", "line")],
    "recompile": [("category", "subject", "expected", "actual", "detail")],
}


def _events(run: Evidence, kind: str) -> Iterable[Event]:
    return (event for compile in run.compiles for event in compile.events if event.kind == kind)


def is_known(run: Evidence, total: str) -> bool:
    """Whether a total of zero would mean that there is none."""
    if run.reports is None:
        return True
    if total == "compile_ms":
        return any(event.duration_ms is not None for event in _events(run, "compile"))
    if total == "op_num" and any(event.op_num is None for event in _events(run, "subgraph")):
        return False
    return _COUNTED_FROM[total] in run.reports


def where_known(run: Evidence, totals: Mapping[str, float]) -> dict[str, float | None]:
    return {name: n if n or is_known(run, name) else None for name, n in totals.items()}


def _bare(function: str | None) -> str | None:
    """Logs name a method without its class."""
    return function and function.rpartition(".")[2]


def _reduced(
    run: Evidence, reports: frozenset[str], unknown: Mapping[str, dict[str, None]]
) -> Evidence:
    copies: dict[Event, Event] = {}
    compiles = []
    for compile in run.compiles:
        copy = Compile(inlined_files=compile.inlined_files)
        for event in compile.events:
            if event.kind == "compile" or _REPORTED_AS.get(event.kind, event.kind) in reports:
                names = {
                    name: _bare(getattr(event, name)) for name in ("function", "frame_function")
                }
                copies[event] = event.copied(
                    copy, call=None, **(names | unknown.get(event.kind, {}))
                )
                copy.events.append(copies[event])
        copy.recompile = compile.recompile and copies.get(compile.recompile)
        if copy.events:
            compiles.append(copy)
    return dataclasses.replace(run, compiles=compiles, calls=[], sources=[], reports=reports)


def on_equal_terms(a: Evidence, b: Evidence) -> tuple[Evidence, Evidence]:
    imported = [run.reports for run in (a, b) if run.reports is not None]
    if not imported or a.is_blank:
        return a, b
    reports = frozenset.intersection(*imported)
    unknown = {
        kind: {
            name: None
            for names in details
            if any(getattr(e, names[0]) is None for run in (a, b) for e in _events(run, kind))
            for name in names
        }
        for kind, details in _DETAILS.items()
    }
    # One graph of no known function must not cost all the others theirs.
    if all(any(event.function for event in _events(run, "subgraph")) for run in (a, b)):
        unknown["subgraph"] = {k: None for k in unknown["subgraph"] if k in _CONTENT}
    if "fallback" not in reports:
        unknown["compile"] = {"status": None}
    return _reduced(a, reports, unknown), _reduced(b, reports, unknown)
