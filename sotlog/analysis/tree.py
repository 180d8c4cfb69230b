"""One rank's compiles as a tree: functions, their compiles, the calls in those, and the results."""

import collections
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from sotlog.analysis.catalog import shipped_query
from sotlog.analysis.database import Database, Row
from sotlog.analysis.wording import change_of, place_of
from sotlog.core.errors import SotlogError
from sotlog.core.text import counted

_CHANGE = ("cause", "subject", "expected", "actual")
_STOPS = {"graph_break": "break", "fallback": "fallback", "blind_spot": "never compiled"}


@dataclass
class _Node:
    """Stands for all the events that are alike, such as the calls of a layer in a loop."""

    kind: str
    rows: list[Row] = field(default_factory=list)
    children: dict[Hashable, "_Node"] = field(default_factory=dict)

    def add(self, kind: str, row: Row, *alike: str) -> "_Node":
        key = (kind, *(row.get(column) for column in alike))
        child = self.children.setdefault(key, _Node(kind))
        child.rows.append(row)
        return child


def _add_compile(function: _Node, compile: Row, events: list[Row]) -> None:
    for recompile in (row for row in events if row["kind"] == "recompile"):
        compile = compile | {name: recompile[name] for name in ("cause", "subject")}
        compile["change"] = change_of(*(recompile[name] for name in _CHANGE))
    node = function.add("compile", compile, "line", "continuation", "status", "cause", "subject")
    calls: list[tuple[int, _Node]] = [(0, node)]
    # By callee, the call in which tracing stopped.
    stopped: dict[str, _Node] = {}
    for row in events:
        if row["kind"] == "inline":
            depth = row["depth"] or 1
            while len(calls) > 1 and calls[-1][0] >= depth:
                calls.pop()
            calls.append((depth, calls[-1][1].add("inline", row, "line", "callee", "inlined")))
            if row["inlined"] is False:
                stopped[row["callee"]] = calls[-1][1]
    for row in events:
        _add_result(stopped.get(row["function"], node) if row["kind"] in _STOPS else node, row)


def _add_result(parent: _Node, row: Row) -> None:
    if row["kind"] in _STOPS:
        parent.add(row["kind"], row, "file", "line", "category")
    elif row["kind"] == "subgraph":
        parent.add("subgraph", row, "op_num")


def _tell_namesakes_apart(rows: list[Row]) -> None:
    """A log calls every layer's method `forward`. Each row gets the `first_line` of its own."""
    starts = collections.defaultdict(set)
    for row in rows:
        if row["kind"] == "compile" and row["line"] and not row["continuation"]:
            starts[row["file"], row["function"]].add(row["line"])
    for row in rows:
        known = starts[row["file"], row["function"]]
        above = (line for line in known if line <= (row["line"] or 0))
        row["first_line"] = max(above, default=min(known, default=None))


def _grow(rows: list[Row]) -> _Node:
    def key(row: Row) -> Hashable:
        return row["process"], row["compile_id"]

    events: dict[Hashable, list[Row]] = {
        key(row): [] for row in rows if row["kind"] == "compile" and row["compile_id"] is not None
    }
    for row in rows:
        events.get(key(row), []).append(row)
    root = _Node("root")
    _tell_namesakes_apart(rows)
    for row in rows:
        if row["kind"] == "compile":
            function = root.add("function", row, "file", "function", "first_line")
            _add_compile(function, row, events.get(key(row), []))
        elif key(row) not in events and row["kind"] not in ("inline", "recompile"):
            _add_result(root.add("function", row, "file", "function", "first_line"), row)
    return root


def _total(rows: list[Row], column: str) -> Any:
    values = [row[column] for row in rows if row[column] is not None]
    return sum(values) if values else None


def _function_summary(rows: list[Row]) -> str:
    first, compiles = rows[0], [row for row in rows if row["kind"] == "compile"]
    time = _total(compiles, "duration_ms")
    facts = [
        place_of(first),
        compiles and counted(len(compiles), "compile") + (f" in {time:.0f} ms" if time else ""),
        next((row["state"] for row in reversed(rows) if row["state"]), None),
    ]
    return ", ".join([first["function"] or "?", *map(str, filter(None, facts))])


def _compile_summary(rows: list[Row]) -> str:
    first = rows[0]
    text = "recompile" if "change" in first else "compile"
    if first["continuation"]:
        is_known = first["line"] and first["line"] != first["first_line"]
        text += f" from line {first['line']}" if is_known else " of the rest"
    text += f" because {first['change']}" if "change" in first else ""
    outcomes = {"compiled": None, "skipped": "no graph", "fallback": "runs eagerly"}
    outcome = outcomes.get(first["status"], first["status"])
    return ": ".join(filter(None, (text, outcome, first["reason"])))


def _summary(node: _Node) -> str:
    first = node.rows[0]
    if node.kind == "function":
        return _function_summary(node.rows)
    if node.kind == "compile":
        return _compile_summary(node.rows)
    if node.kind == "inline":
        verb = {True: "inlines", False: "cannot inline", None: "calls"}[first["inlined"]]
        return (f"line {first['line']} " if first["line"] else "") + f"{verb} {first['callee']}"
    if node.kind == "subgraph":
        names = [row["name"] or "?" for row in node.rows]
        sizes = (first["op_num"], "op"), (_total(node.rows, "calls"), "call")
        shown = ", ".join(names if len(names) < 4 else [names[0], "...", names[-1]])
        facts = ", ".join(counted(number, noun) for number, noun in sizes if number is not None)
        return ": ".join(filter(None, (f"subgraph {shown}", facts)))
    where = f" at {place}" if (place := place_of(first)) else ""
    return f"{_STOPS[node.kind]}{where}: {_reason(first)}"


def _reason(row: Row) -> str:
    return str(row["reason"] or row["category"] or "no reason given").partition("\n")[0]


def _plain(node: _Node) -> dict[str, Any]:
    first = node.rows[0]
    return {
        "kind": node.kind,
        **{name: first[name] for name in ("function", "file", "line")},
        "summary": _summary(node),
        "source_line": first["source_line"] if node.kind in _STOPS else None,
        "subgraphs": [row["name"] for row in node.rows if node.kind == "subgraph"],
        "count": 1 if node.kind == "function" else len(node.rows),
        "children": list(map(_plain, node.children.values())),
    }


def _reasons(rows: Iterable[Row]) -> list[Row]:
    groups = collections.defaultdict(list)
    for row in rows:
        if row["kind"] in _STOPS:
            groups[row["kind"], row["category"], _reason(row)].append(row)
        elif row["kind"] == "recompile":
            groups["recompile", row["cause"], change_of(row["cause"], row["subject"])].append(row)
    return [
        {
            **dict(zip(("kind", "category", "reason"), key, strict=True)),
            "sites": len(set(map(place_of, alike))),
            "count": len(alike),
        }
        for key, alike in sorted(groups.items(), key=lambda group: -len(group[1]))
    ]


def tree(database: Database, rank: int | None) -> dict[str, Any]:
    """The database must hold one run. Without `rank` it is the lowest that compiled."""
    rows = database.rows(shipped_query("_tree/events").sql)
    ranks = sorted({row["rank"] for row in rows} - {None})
    if rank is None:
        rank = min(ranks, default=None)
    elif rank not in ranks:
        known = f"Those that did: {', '.join(map(str, ranks))}." if ranks else "The run has none."
        raise SotlogError(f"no rank {rank} compiled anything. {known}")
    rows = [row for row in rows if row["rank"] == rank]
    functions = list(map(_plain, _grow(rows).children.values()))
    return {"rank": rank, "ranks": ranks, "functions": functions, "reasons": _reasons(rows)}
