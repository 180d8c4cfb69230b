"""The files of TORCH_TRACE: a line of JSON for each record, and its payload behind tabs."""

import functools
import hashlib
import re
from typing import TYPE_CHECKING, Any

from sotlog.importing.formats.json_values import parsed, parsed_whole
from sotlog.importing.formats.torch.compiles import Compile, Compiles
from sotlog.importing.formats.torch.metrics import Settings, end_of
from sotlog.importing.scanning.rows import ImportedRun, Process, Spot
from sotlog.importing.scanning.rules import PassedOver, Reader, Rule
from sotlog.logtext.torch import guards, records
from sotlog.logtext.torch.breaks import Frame, parse_break

if TYPE_CHECKING:
    from sotlog.importing.scanning.stream import Stream

_START = r'V\d{4} [\d:.]{8,15} +\d+ [^\]\n]{1,500}\] \{"'
# An editor may have taken the tab from a blank line of the payload.
_RECORD = r"V\d{4} [\d:.]+ +(\d+) [^\]\n]+\] (.*)\n((?:\n*\t.*\n)*+)"
_FIRST_RECORD = re.compile(f"^{_START}", re.MULTILINE)
# The oldest traces have a thread's id where the pid is.
_LARGEST_PID = 1 << 22
_REPEATS = PassedOver("trace records that repeat others")
_BAD_CHECKSUM = "a payload does not match its checksum, so it may be cut or edited"
_PILED_UP = "several traces have one rank, so they may be of different jobs, and are added up"


def is_trace(head: str) -> bool:
    return _FIRST_RECORD.search(head) is not None


class Traced:
    """The processes whose trace has been read."""

    def __init__(self) -> None:
        self.pids: set[int | None] = set()
        self.ranks: set[int | None] = set()


_is_redundant = functools.lru_cache(maxsize=1024)(records.REDUNDANT.fullmatch)


class _Trace:
    """Of one process."""

    def __init__(self, run: ImportedRun, process: Process) -> None:
        self.process, self.compiles = process, Compiles(run, process)
        self._run, self._phases, self._settings = run, records.Phases(), Settings()
        self._interned: dict[int, str] = {}
        # The headers have neither year nor zone, so this is the time of the latest timer.
        self.time_ns: int | None = None

    def take(self, header: str, payload: str, at: Spot) -> PassedOver | None:
        metadata = parsed(header, at)
        if "has_payload" in metadata and metadata["has_payload"] != _md5(payload):
            self._run.warn(_BAD_CHECKSUM, at)
        name, body = records.name_and_body(metadata)
        if name == "str":
            self._interned[body[1]] = str(body[0])
            return None
        if _is_redundant(name):
            return _REPEATS
        if "rank" in metadata:
            self.process.rank = abs(int(metadata["rank"])) % _LARGEST_PID
        timer = parsed(payload, at) if name == "chromium_event" else None
        if timer:
            self.time_ns = int(timer["ts"]) * 1000
        at = Spot(at.log_file, at.log_line, self.time_ns)
        compile = self._compile_of(metadata, name, timer, at)
        if timer:
            if phase := self._phases.feed(timer):
                own = compile and compile.compile_id
                name, parent, duration_ms = phase
                self.process.event(
                    "phase", at, name=name, parent=parent, duration_ms=duration_ms, compile_id=own
                )
        elif "compilation_metrics" in name:
            for key, value in self._settings.new_in(body):
                self.process.event("setting", at, key=key, value=value)
            if not compile or compile.has_ended:
                return _REPEATS
            self.compiles.end(compile, end_of(compile, body, at))
        elif name in records.STAGES:
            self.compiles.add_print(compile, at, *records.stage_of(name, payload), payload)
        elif lookup := records.CACHE_LOOKUP.fullmatch(name):
            self.compiles.add_lookup(
                compile, at, records.cache_lookup(lookup[1], lookup[2], payload)
            )
        elif not compile or compile.has_ended or not self._add(compile, name, body, payload, at):
            extra = parsed_whole(header, at) | {"payload": payload or None}
            self.process.event("unknown", at, name=f"torch.{name}", extra=extra)
        return None

    def _compile_of(self, metadata: Any, name: str, timer: Any, at: Spot) -> Compile | None:
        native_id = records.compile_id_of(metadata)
        compile = self.compiles.by_id.get(native_id)
        if native_id is None or "frame_id" not in metadata or metadata["frame_id"] is None:
            return None
        if timer:
            begins = timer["name"] == "dynamo" and timer["ph"] == "B"
            if begins and compile and not compile.has_ended:
                self.compiles.end(compile, None)
        else:
            # An older trace has no timers, and an excerpt may begin anywhere.
            begins = compile.has_ended and name in _FIRST if compile else name in _DYNAMOS_OWN
        if begins:
            compile = self.compiles.begin(native_id, at)
        if compile:
            compile.catch_up(metadata.get("attempt") or 0)
        return compile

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
            place = self.compiles.place(self._frame(body.get("user_stack")))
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


_FIRST = ("recompile_reasons", "dynamo_start")
_DYNAMOS_OWN = (
    *_FIRST,
    *("dynamo_graph_break_reason", "dynamo_output_graph", "dynamo_cpp_guards_str"),
    *("dynamo_guards", "compilation_metrics"),
)


def _md5(payload: str) -> str:
    return hashlib.md5(payload.encode(), usedforsecurity=False).hexdigest()


class TraceReader(Reader):
    LANDMARK = r'V\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ \S+\.py:\d+\] \{"'

    def __init__(self, stream: "Stream") -> None:
        super().__init__(stream)
        self._traces: dict[str, _Trace] = {}
        self._by_pid: dict[int | None, _Trace] = {}
        self.run.reports |= {"compile", "subgraph", "graph_break", "fallback", "recompile"}
        self.run.reports.add("cache_lookup")

    def read(self, record: re.Match[str], at: Spot) -> PassedOver | None:
        writer, header, payload = record.groups()
        trace = self._traces.get(writer) or self._trace_of(writer)
        return trace.take(
            header, payload and payload.removeprefix("\t").replace("\n\t", "\n")[:-1], at
        )

    def finish(self) -> None:
        traced = self.run.shared(Traced)
        for pid, trace in self._by_pid.items():
            compiles = list(trace.compiles.by_id.values())
            for compile in compiles:
                if not compile.has_ended:
                    trace.compiles.end(compile, None)
            if compiles:
                if trace.process.rank in traced.ranks:
                    self.run.warn(_PILED_UP, compiles[0].at)
                traced.ranks.add(trace.process.rank)
                traced.pids.add(pid)

    def _trace_of(self, writer: str) -> _Trace:
        pid = int(writer) if int(writer) <= _LARGEST_PID else None
        if pid not in self._by_pid:
            self._by_pid[pid] = _Trace(self.run, self.run.new_process(self.stream.rank, pid))
        self._traces[writer] = self._by_pid[pid]
        return self._by_pid[pid]

    RULES = (Rule("trace records", _START, _RECORD, read),)
