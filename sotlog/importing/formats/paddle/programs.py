"""Prints of programs that name no subgraph: FLAGS_print_ir, the translator, and shape inference."""

import functools
import itertools
import re

from sotlog.importing.formats.paddle.events import FRAMEWORK, Events
from sotlog.importing.formats.paddle.subgraphs import CUT_PRINT, Subgraphs
from sotlog.importing.scanning.rows import LogSite, Spot
from sotlog.importing.scanning.rules import PassedOver
from sotlog.importing.scanning.stream import Stream
from sotlog.logtext.paddle import prints
from sotlog.logtext.paddle.prints import Stage

_PRINT = LogSite(FRAMEWORK, "pir")
_REPEAT = PassedOver("programs that were printed before")
_REMEMBERED = 10_000


class Programs:
    """Prints belong to the subgraph that is in its first run, where level 2 shows that.

    Otherwise they are grouped as `PIR_0`, `PIR_1` and so on: a heading that comes again begins the
    next group.
    """

    def __init__(self, stream: Stream, events: Events, graphs: Subgraphs) -> None:
        self._stream, self._events, self._graphs = stream, events, graphs
        self._names = (f"PIR_{number}" for number in itertools.count())
        self._group: str | None = None
        self._first_run: str | None = None
        self._headings: set[tuple[bool, str]] = set()
        # A program is lowered when it first runs, which for a backward one is much later.
        self._owners: dict[str | None, tuple[str, str]] = {}
        self._lowering: tuple[str, str | None] | None = None
        self._sources: list[tuple[Spot, str]] = []
        self._unnamed: dict[str, Spot] = {}
        self._printed: set[int] = set()

    def headed(self, record: re.Match[str], at: Spot) -> None:
        self._add(_PRINT, record[1], record[2] or "", at, is_native=True)

    def translator(self, record: re.Match[str], at: Spot) -> None:
        heading, level, verbosity, program, source = record.groups()
        site = _translator_site(level, verbosity)
        if source and "the transformed code" in heading and "last level" in heading:
            self._sources[_REMEMBERED:] = [(at, source)]
        self._add(site, heading + (source or ""), program or "", at, is_native=False)

    def bare(self, record: re.Match[str], at: Spot) -> PassedOver | None:
        program = record[0]
        if hash(program) in self._printed:
            return _REPEAT
        if not self._is_whole(program, at):
            self._stream.log_lines(_PRINT, program)
            return None
        if len(self._printed) > _REMEMBERED:
            self._printed.clear()
        self._printed.add(hash(program))
        self._graphs.add_print(next(self._names), "printed", "pir", program, at)
        return None

    def finish(self) -> None:
        if self._sources:
            self._add_sources(next(self._names))
        if not self._graphs:
            for name, at in self._unnamed.items():
                self._events.add("subgraph", at, name=name)

    def _add(self, site: LogSite, heading: str, program: str, at: Spot, *, is_native: bool) -> None:
        stage = prints.stage_of(heading) if program else None
        # A graph that needs no gradient has an empty backward program.
        is_wanted = program and program != "{\n}\n" and self._is_whole(program, at)
        place = is_wanted and stage and self._place(stage, program, at, is_native=is_native)
        self._stream.process.log(site, (heading if place else heading + program).rstrip(), at)
        if place:
            self._graphs.add_print(*place, "pir", program, at)

    def _is_whole(self, program: str, at: Spot) -> bool:
        if not (is_whole := prints.is_whole(program)):
            self._stream.run.warn(CUT_PRINT, at)
        return is_whole

    def _place(
        self, stage: Stage, program: str, at: Spot, *, is_native: bool
    ) -> tuple[str, str] | None:
        """Its subgraph and stage. None if the other switch has printed that already."""
        if stage.name == "before_lowering":
            self._lowering = self._owners.pop(prints.first_op_id(program), None)
        if stage.name.endswith("_lowering") or prints.is_lowered(program):
            name, direction = self._lowering = self._lowering or (next(self._names), None)
            return name, f"{direction}_{stage.name}" if direction else stage.name
        first_run = self._graphs.in_first_run
        is_new_run = first_run is not None and first_run != self._first_run
        if self._group is None or is_new_run or (is_native, stage.name) in self._headings:
            self._group = first_run if is_new_run and first_run else next(self._names)
            self._first_run, self._headings = first_run, set()
        self._headings.add((is_native, stage.name))
        self._add_sources(self._group)
        if stage.direction:
            if len(self._owners) > _REMEMBERED:
                self._owners.clear()
            if op_id := prints.first_op_id(program):
                self._owners[op_id] = self._group, stage.direction
            self._unnamed.setdefault(self._group, at)
        return None if (not is_native, stage.name) in self._headings else (self._group, stage.name)

    def _add_sources(self, name: str) -> None:
        if self._sources:
            text = "\n".join(source for _, source in self._sources)
            self._graphs.add_print(name, prints.TRANSFORMED, "python", text, self._sources[0][0])
            self._sources = []


@functools.lru_cache(maxsize=64)
def _translator_site(level: str, verbosity: str | None) -> LogSite:
    return LogSite(FRAMEWORK, "dy2static", level.lower(), int(verbosity) if verbosity else None)
