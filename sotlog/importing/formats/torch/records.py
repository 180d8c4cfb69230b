"""Turns the records of one process's trace into rows."""

from typing import Any, NamedTuple

from sotlog.importing.formats.json_values import parsed, parsed_whole
from sotlog.importing.formats.torch.compiles import Compiles
from sotlog.importing.formats.torch.metrics import Settings, end_of
from sotlog.importing.formats.torch.notes import Compile
from sotlog.importing.scanning.rows import ImportedRun, Process, Spot, new_spot
from sotlog.logtext.torch import guards, records
from sotlog.logtext.torch.breaks import Frame, parse_break

_FIRST = ("recompile_reasons", "dynamo_start")
_DYNAMOS_OWN = (
    *_FIRST,
    *("dynamo_graph_break_reason", "dynamo_output_graph", "dynamo_cpp_guards_str"),
    *("dynamo_guards", "compilation_metrics"),
)
_MOST_RANKS = 1 << 20


class _Header(NamedTuple):
    text: str
    name: str
    body: Any
    # None outside a compile of Dynamo's.
    native_id: str | None
    restarts: int


class Trace:
    def __init__(self, run: ImportedRun, process: Process) -> None:
        self.process, self.compiles = process, Compiles(run, process)
        self._phases, self._settings = records.Phases(), Settings()
        self._later_metrics: set[str] = set()
        self._interned: dict[int, str] = {}
        # Most records are timers, and their headers differ only in the checksum.
        self._timer_header = _Header("", "", None, None, 0)
        # The headers have neither year nor zone, so this is the time of the latest timer.
        self._time_ns: int | None = None

    def take_timer(self, header: str, payload: bytes, at: Spot) -> None:
        """`header` lacks the checksum."""
        if header != self._timer_header.text:
            self._timer_header = self._parsed(header, at)
        _, _, _, native_id, restarts = self._timer_header
        timer, compile = parsed(payload, at), self.compiles.by_id.get(native_id)
        self._time_ns = records.timer_ns(timer)
        if native_id and timer["name"] == "dynamo" and timer["ph"] == "B":
            if compile and not compile.has_ended:
                self.compiles.end(compile, None)
            compile = self.compiles.begin(native_id, at._replace(time_ns=self._time_ns))
        if compile and restarts:
            compile.catch_up(restarts)
        if phase := self._phases.feed(timer):
            self.process.event(
                "phase",
                new_spot((at[0], at[1], self._time_ns)),
                name=phase[0],
                parent=phase[1],
                duration_ms=phase[2],
                compile_id=compile and compile.compile_id,
            )

    def repeats(self, name: str) -> bool:
        """Later metrics have only settings to add, and a process's first has told them."""
        return name in self._later_metrics

    def take(self, header: str, payload: str, at: Spot) -> bool:
        """Returns whether the record had anything to add."""
        _, name, body, native_id, restarts = self._parsed(header, at)
        if name == "str":
            self._interned[body[1]] = str(body[0])
            return True
        if records.REDUNDANT.fullmatch(name):
            return False
        at, compile = new_spot((at[0], at[1], self._time_ns)), self.compiles.by_id.get(native_id)
        # An older trace has no timers, and an excerpt may begin anywhere.
        if native_id and (
            compile.has_ended and name in _FIRST if compile else name in _DYNAMOS_OWN
        ):
            compile = self.compiles.begin(native_id, at)
        if compile:
            compile.catch_up(restarts)
        if "compilation_metrics" in name:
            for key, value in self._settings.new_in(body):
                self.process.event("setting", at, key=key, value=value)
            if name != "compilation_metrics":
                self._later_metrics.add(name)
            if not compile or compile.has_ended:
                return False
            self.compiles.end(compile, end_of(compile, body, at))
        elif name in records.STAGES:
            self.compiles.add_print(compile, at, *records.stage_of(name, payload), payload)
        elif lookup := records.CACHE_LOOKUP.fullmatch(name):
            columns = records.cache_lookup(lookup[1], lookup[2], payload)
            self.compiles.add_lookup(compile, at, columns)
        elif not compile or compile.has_ended or not self._add(compile, name, body, payload, at):
            extra = parsed_whole(header, at) | {"payload": payload or None}
            self.process.event("unknown", at, name=f"torch.{name}", extra=extra)
        return True

    def _parsed(self, header: str, at: Spot) -> _Header:
        metadata = parsed(header, at)
        if type(rank := metadata.get("rank")) is int and 0 <= rank < _MOST_RANKS:
            self.process.rank = rank
        native_id = None if metadata.get("frame_id") is None else records.compile_id_of(metadata)
        name, body = records.name_and_body(metadata)
        return _Header(header, name, body, native_id, metadata.get("attempt") or 0)

    def _add(self, compile: Compile, name: str, body: Any, payload: str, at: Spot) -> bool:
        if name == "dynamo_start":
            # An older stack ends inside Dynamo.
            if (start := self._frame(body["stack"])) and "/_dynamo/convert_frame" not in start.file:
                compile.code.start = start
        elif name == "recompile_reasons":
            compile.failures, compile.failures_at = guards.parse_failures(payload), at
        elif name == "dynamo_graph_break_reason":
            compile.stop = at, parse_break(payload)
        elif name == "dynamo_cpp_guards_str":
            compile.guards = at, guards.parse_guards(payload)
        elif name == "dynamo_guards":
            compile.guards = compile.guards or (at, guards.parse_listed_guards(payload))
        elif symbol := records.symbol_columns(name, body):
            place = self.compiles.places.columns(self._frame(body.get("user_stack")))
            compile.symbols.append((at, symbol | {"file": place["file"], "line": place["line"]}))
        else:
            return False
        return True

    def _frame(self, stack: list[dict[str, Any]] | None) -> Frame | None:
        """The innermost. A forked child's trace lacks the names of the files that it inherits."""
        file = self._interned.get(stack[-1]["filename"]) if stack else None
        return (
            Frame(file, int(stack[-1]["line"]), str(stack[-1]["name"])) if stack and file else None
        )
