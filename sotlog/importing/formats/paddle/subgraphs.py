"""Joins what SOT's messages and the reports say about each subgraph, so that it has one row."""

import collections
from dataclasses import dataclass, field

from sotlog.importing.formats.paddle.events import Events
from sotlog.importing.scanning.rows import ImportedRun, Spot
from sotlog.logtext.paddle import prints

CUT_PRINT = "an IR print was cut or interrupted, and is only in `logs`"


@dataclass
class Subgraph:
    name: str
    at: Spot
    call: int | None
    columns: dict[str, object] = field(default_factory=dict)
    op_num: int | None = None
    is_stored: bool = False
    has_sir: bool = False
    # The hash of its program as a report prints it.
    program: int | None = None


class Subgraphs:
    def __init__(self, run: ImportedRun, events: Events) -> None:
        self._run, self._events = run, events
        # By Paddle's name.
        self._known: dict[str, Subgraph] = {}
        self._uses = collections.Counter[str]()
        # Since the last report.
        self._runs = collections.Counter[str]()
        self._runs_are_logged = False
        self._reported_call: int | None = None
        # The one whose passes may be running.
        self.in_first_run: str | None = None

    def __bool__(self) -> bool:
        return bool(self._known)

    def add(self, name: str, at: Spot, **columns: object) -> Subgraph:
        """Its row waits for `op_num`, which only a report gives."""
        unique = self._next_name(name)
        self._uses[name] += 1
        if earlier := self._known.get(name):
            self._store(earlier)
            self._run.warn("subgraph names repeat, as if several processes wrote this log", at)
        self._known[name] = Subgraph(unique, at, self._events.call, columns)
        return self._known[name]

    def traced(self, name: str) -> None:
        """The message that it runs is not flushed, so the prints of its passes can come first."""
        self.in_first_run = self._next_name(name)

    def add_sir(self, graph: Subgraph, text: str, at: Spot) -> None:
        graph.has_sir = True
        self.add_print(graph.name, prints.TRACED, "sir", text, at)

    def add_print(self, name: str, stage: str, dialect: str, text: str, at: Spot) -> None:
        self._events.add("ir", at, subgraph=name, stage=stage, dialect=dialect, text=text)

    def ran(self, name: str, text: str, at: Spot) -> None:
        graph = self._known.get(name) or self.add(name, at)
        if not graph.has_sir:
            self.add_sir(graph, text, at)
        self._runs_are_logged = True
        self._runs[name] += 1
        self._events.add("subgraph_call", at, subgraph=graph.name)

    def call_ended(self, count: int, op_num: int) -> None:
        """A sum tells the size of a subgraph if the others that ran are known."""
        self.in_first_run, self._reported_call = None, self._events.end_call()
        runs, self._runs = self._runs, collections.Counter()
        unsized = [name for name in runs if self._known[name].op_num is None]
        if len(unsized) == 1 and runs.total() == count:
            rest = op_num - sum((self._known[name].op_num or 0) * runs[name] for name in runs)
            size, remainder = divmod(rest, runs[unsized[0]])
            if size > 0 and not remainder:
                self._known[unsized[0]].op_num = size

    def reported(self, name: str, op_num: int, program: str | None, at: Spot) -> bool:
        """One execution in a report. Returns whether it repeats an earlier one."""
        call = self._reported_call
        if (graph := self._known.get(name)) is None:
            graph = self.add(name, at)
            graph.call = call
        is_repeat = graph.is_stored and graph.op_num == op_num
        if not graph.is_stored:
            graph.op_num = op_num
            self._store(graph)
        if program and (digest := hash(program)) != graph.program:
            is_repeat = False
            if not prints.is_whole(program):
                self._run.warn(CUT_PRINT, at)
            elif graph.program is None:
                graph.program, text = digest, prints.before_first_run(program)
                fields = {"subgraph": graph.name, "stage": prints.CAPTURED, "dialect": "pir"}
                self._events.add_to(call, "ir", at, {**fields, "text": text})
        if not self._runs_are_logged:
            self._events.add_to(call, "subgraph_call", at, {"subgraph": graph.name})
        return is_repeat

    def finish(self) -> None:
        for graph in self._known.values():
            self._store(graph)

    def _next_name(self, name: str) -> str:
        return f"{name}#{self._uses[name] + 1}" if self._uses[name] else name

    def _store(self, graph: Subgraph) -> None:
        if not graph.is_stored:
            graph.is_stored = True
            fields = {"name": graph.name, "op_num": graph.op_num, **graph.columns}
            call = graph.call if graph.call or self._events.call is None else 0
            self._events.add_to(call, "subgraph", graph.at, fields)
