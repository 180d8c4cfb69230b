"""The compiles of one process. Their rows wait for the end, where a log names the function."""

import collections

from sotlog.importing.formats.torch.notes import Code, Compile, End, Failed
from sotlog.importing.formats.torch.places import Places, is_continuation
from sotlog.importing.scanning.rows import ImportedRun, Process, Spot
from sotlog.logtext.torch.frames import Columns, FrameNotes
from sotlog.logtext.torch.records import with_paths
from sotlog.recording.masking import masker
from sotlog.recording.values import shown_value

# The graphs of `torch.export` and `aot_compile` belong to no compile.
_NO_COMPILE = "-/-"
# A backward graph is compiled later than its forward graph, but not so many compiles later.
_REMEMBERED = 2_000


class Compiles:
    def __init__(self, run: ImportedRun, process: Process) -> None:
        self.process, self.places = process, Places(run.stored_path)
        self.by_id: collections.OrderedDict[str | None, Compile] = collections.OrderedDict()
        self._codes: collections.OrderedDict[str, Code] = collections.OrderedDict()
        self._used_ids: set[str] = set()
        self._loose = FrameNotes()

    def begin(self, native_id: str, at: Spot) -> Compile:
        frame_id, _, version = native_id.rpartition("/")
        compile_id = self.process.new_compile_id()
        # Ids begin again after torch.compiler.reset().
        subgraph = f"{native_id}#{compile_id}" if native_id in self._used_ids else native_id
        self._used_ids.add(native_id)
        number = int(version) if frame_id and version.isdecimal() else 0
        code = self._codes.pop(frame_id, None)
        code = self._codes[frame_id] = code if code and number else Code()
        compile = self.by_id[native_id] = Compile(
            compile_id=compile_id,
            native_id=native_id,
            subgraph=subgraph,
            code=code,
            at=at,
            version=number,
        )
        self.by_id.move_to_end(native_id)
        if (
            len(self.by_id) > _REMEMBERED
            and not (oldest := self.by_id.popitem(last=False)[1]).has_ended
        ):
            self.end(oldest, None)
        if len(self._codes) > _REMEMBERED:
            self._codes.popitem(last=False)
        return compile

    def add_print(
        self, compile: Compile | None, at: Spot, stage: str, dialect: str, text: str
    ) -> None:
        text = with_paths(text, self.places.stored_path)
        if compile and not compile.has_ended:
            compile.prints.append((at, stage, dialect, text))
        else:
            self._store_print(compile, at, stage, dialect, text)

    def add_lookup(self, compile: Compile | None, at: Spot, columns: Columns) -> None:
        if compile and not compile.has_ended:
            compile.lookups.append((at, columns))
        else:
            function = compile and self.places.columns(compile.code.start)["function"]
            self._event(compile, "cache_lookup", at, function=function, **columns)

    def end(self, compile: Compile, end: End | None) -> None:
        """Without `end` the log stops in the middle of it."""
        start, failed = compile.code.start, end and end.failed
        place = self.places.columns(start)
        names = {"native_id": compile.native_id, "framework": "torch", "mode": "bytecode"}
        self._event(
            compile, "compile", compile.at, **names, **place, continuation=is_continuation(start)
        )
        if not (failed and failed.reason.fallback_category == "cache_full"):
            self._store_recompile(compile, place)
        compile.code.has_version |= bool(end and not failed)
        self._store_findings(compile, place["function"])
        graph_at = next((at for at, stage, _, _ in compile.prints if stage == "captured"), None)
        if graph_at and not failed:
            op_num = end and end.op_num
            self._event(
                compile, "subgraph", graph_at, name=compile.subgraph, **place, op_num=op_num
            )
        for printed in compile.prints:
            self._store_print(compile, *printed)
        if end:
            self._store_end(compile, end, has_graph=graph_at is not None)
        compile.has_ended, compile.stop, compile.guards = True, None, None
        compile.prints, compile.symbols, compile.lookups, compile.failures = [], [], [], []

    def _event(self, compile: Compile | None, kind: str, at: Spot, /, **columns: object) -> None:
        self.process.event(kind, at, compile_id=compile and compile.compile_id, **columns)

    def _store_recompile(self, compile: Compile, place: Columns) -> None:
        if compile.failures and (at := compile.failures_at):
            failure = compile.real_failure(compile.code.earlier_causes)
            columns = compile.recompile(failure, shown_value)
            for guard in compile.failed_guards(self.places.full_path):
                self._event(compile, "guard", at, function=place["function"], **guard)
            self._event(compile, "recompile", at, **place, **columns)
        elif compile.code.has_version:  # The log does not say why.
            self._event(compile, "recompile", compile.at, **place)

    def _store_findings(self, compile: Compile, function: object) -> None:
        for at, columns in compile.lookups:
            self._event(compile, "cache_lookup", at, function=function, **columns)
        if compile.guards:
            at, guards = compile.guards
            columns = compile.guard_set(guards, self.places.full_path, masker.concealed)
            self._event(compile, "guard_set", at, function=function, **columns)
        if compile.stop:
            at, stop = compile.stop
            columns = self.places.cause(compile.code.start, stop.stack, stop.reason)
            columns |= {"category": stop.reason.break_category, "trigger": stop.trigger}
            self._event(compile, "graph_break", at, **columns)
        for at, columns in compile.symbols:
            self._event(compile, "symbol", at, function=function, **columns)

    def _store_print(
        self, compile: Compile | None, at: Spot, stage: str, dialect: str, text: str
    ) -> None:
        subgraph = compile.subgraph if compile else _NO_COMPILE
        stage = (compile or self._loose).numbered(stage)
        self.process.event("ir", at, subgraph=subgraph, stage=stage, dialect=dialect, text=text)

    def _store_end(self, compile: Compile, end: End, *, has_graph: bool) -> None:
        is_compiled = has_graph or compile.stop or not end.shows_graphs
        status, error = "compiled" if is_compiled else "skipped", None
        if end.failed and end.failed.is_survived:
            status = "fallback"
            self._event(compile, "fallback", end.at, **self._fallback(compile, end.failed))
        elif end.failed:
            status, error = "failed", end.failed.error
        self._event(
            compile, "compile_end", end.at, status=status, duration_ms=end.duration_ms, error=error
        )

    def _fallback(self, compile: Compile, failed: Failed) -> Columns:
        start, stop = compile.code.start, compile.stop and compile.stop[1]
        reason = (stop and stop.obstacle) or failed.reason
        led_to_it = stop.reason if stop and stop.obstacle else None
        category, explanation, detail = compile.fallback(reason, led_to_it)
        if failed.error and category != "cache_full":
            category = "exception"
            explanation = failed.error.partition(": ")[2].partition("\n\n")[0]
        stack = stop.stack if stop else list(filter(None, [start]))
        columns = self.places.cause(start, stack, reason._replace(explanation=explanation))
        return columns | {"category": category, "detail": detail}
