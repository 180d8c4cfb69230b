"""The graphs that each process's log tells of, for the IR files that are read after it."""

import itertools
from dataclasses import dataclass

from sotlog.importing.formats.mindspore.places import Place
from sotlog.importing.scanning.rows import ImportedRun, Process, Spot

_MOST_REMEMBERED = 20_000


@dataclass(slots=True)
class Compiled:
    """A compile that made a graph, or may have."""

    compile_id: int
    mode: str
    # Of its code.
    name: str
    start: Place
    # The last record of it.
    at: Spot
    # MindSpore's name for the graph.
    entry: str | None = None
    # None while it is not known to have a graph.
    subgraph: str | None = None
    has_break: bool = False
    has_prints: bool = False


class Graphs:
    def __init__(self, run: ImportedRun, process: Process) -> None:
        self._run, self.process = run, process
        self.compiled: list[Compiled] = []
        self._numbers = itertools.count()
        run.shared(all_graphs).append(self)

    def remember(self, compiled: Compiled) -> None:
        if len(self.compiled) < _MOST_REMEMBERED:
            self.compiled.append(compiled)

    def add_subgraph(self, compiled: Compiled, at: Spot) -> str:
        name = compiled.subgraph = f"GRAPH_{next(self._numbers)}"
        place = compiled.start.columns(self._run.stored_path)
        self.process.event("subgraph", at, name=name, **place, compile_id=compiled.compile_id)
        return name

    def add_compile(
        self, mode: str | None, start: Place, at: Spot, *, continuation: bool | None, **more: object
    ) -> int:
        compile_id = self.process.new_compile_id()
        self.process.event(
            "compile",
            at,
            compile_id=compile_id,
            framework="mindspore",
            mode=mode,
            continuation=continuation,
            **start.columns(self._run.stored_path),
            **more,
        )
        return compile_id


def all_graphs() -> list[Graphs]:
    return []
