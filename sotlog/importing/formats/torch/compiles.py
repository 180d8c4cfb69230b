"""The compiles of one process. Their rows wait for the end, where a log names the function."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from sotlog.importing.formats.torch.files import KnownFiles
from sotlog.importing.scanning.places import is_user_file
from sotlog.importing.scanning.rows import ImportedRun, Process, Spot
from sotlog.logtext.torch.breaks import Break, Frame, Reason
from sotlog.logtext.torch.frames import Columns, FrameNotes
from sotlog.recording.masking import masker
from sotlog.recording.origins import function_name
from sotlog.recording.values import shown_value

_CONTINUATION = ("torch_dynamo_resume_in_", "<resume in ")
_OLDEST_CONTINUATION = re.compile(r"<resume in (.*)>")
# The graphs of `torch.export` and `aot_compile` belong to no compile.
_NO_COMPILE = "-/-"


@dataclass
class Code:
    """A frame of Dynamo's, which all its versions share."""

    start: Frame | None = None
    has_version: bool = False
    earlier_causes: set[str | None] = field(default_factory=set)


@dataclass(kw_only=True)
class Compile(FrameNotes):
    compile_id: int
    native_id: str
    subgraph: str
    code: Code
    at: Spot
    failures_at: Spot | None = None
    stop: tuple[Spot, Break] | None = None
    guards: tuple[Spot, list[str]] | None = None
    lookups: list[tuple[Spot, Columns]] = field(default_factory=list)


class Failed(NamedTuple):
    """Why a compile gave no code."""

    reason: Reason
    # Of an error. None where Dynamo only gave up.
    error: str | None
    is_survived: bool


class End(NamedTuple):
    at: Spot
    duration_ms: float | None = None
    op_num: int | None = None
    failed: Failed | None = None
    # Whether a compile without a graph is known to have made none.
    shows_graphs: bool = True


class Compiles:
    def __init__(self, run: ImportedRun, process: Process) -> None:
        self.process, self.files = process, KnownFiles(run.stored_path)
        self.by_id: dict[str | None, Compile] = {}
        self._codes: dict[str, Code] = {}
        self._loose = FrameNotes()

    def begin(self, native_id: str, at: Spot) -> Compile:
        frame_id, _, version = native_id.rpartition("/")
        compile_id = self.process.new_compile_id()
        # Ids begin again after torch.compiler.reset().
        subgraph = f"{native_id}#{compile_id}" if native_id in self.by_id else native_id
        if version in ("0", "-") or frame_id not in self._codes:
            self._codes[frame_id] = Code()
        compile = self.by_id[native_id] = Compile(
            compile_id=compile_id,
            native_id=native_id,
            subgraph=subgraph,
            code=self._codes[frame_id],
            at=at,
            version=int(version) if frame_id and version.isdecimal() else 0,
        )
        return compile

    def add_print(
        self, compile: Compile | None, at: Spot, stage: str, dialect: str, text: str
    ) -> None:
        text = self.files.with_stored_paths(text)
        if compile and not compile.has_ended:
            compile.prints.append((at, stage, dialect, text))
        else:
            self._store_print(compile, at, stage, dialect, text)

    def add_lookup(self, compile: Compile | None, at: Spot, columns: Columns) -> None:
        if compile and not compile.has_ended:
            compile.lookups.append((at, columns))
        else:
            function = compile and self.place(compile.code.start)["function"]
            own = compile and compile.compile_id
            self.process.event("cache_lookup", at, **columns, function=function, compile_id=own)

    def end(self, compile: Compile, end: End | None) -> None:
        """Without `end` the log stops in the middle of it."""
        start, failed = compile.code.start, end and end.failed
        place = self.place(start)
        function = place["function"]

        def event(kind: str, at: Spot, **columns: object) -> None:
            self.process.event(kind, at, compile_id=compile.compile_id, **columns)

        continuation = start.name.startswith(_CONTINUATION) if start and start.name else None
        names = {"native_id": compile.native_id, "framework": "torch", "mode": "bytecode"}
        event("compile", compile.at, **names, **place, continuation=continuation)
        is_over_limit = failed and failed.reason.fallback_category == "cache_full"
        if compile.failures_at and compile.failures and not is_over_limit:
            failure = compile.real_failure(compile.code.earlier_causes)
            columns = compile.recompile(failure, shown_value)
            for guard in compile.failed_guards(self.files.full_path):
                event("guard", compile.failures_at, function=function, **guard)
            event("recompile", compile.failures_at, **place, **columns)
        elif compile.code.has_version and not is_over_limit:  # The log does not say why.
            event("recompile", compile.at, **place)
        compile.code.has_version |= bool(end and not failed)
        for at, columns in compile.lookups:
            event("cache_lookup", at, function=function, **columns)
        if compile.guards:
            columns = compile.guard_set(compile.guards[1], self.files.full_path, masker.concealed)
            event("guard_set", compile.guards[0], function=function, **columns)
        if compile.stop:
            at, stop = compile.stop
            cause = self._cause(start, stop.stack, stop.reason)
            event(
                "graph_break",
                at,
                **cause,
                category=stop.reason.break_category,
                trigger=stop.trigger,
            )
        for at, columns in compile.symbols:
            event("symbol", at, function=function, **columns)
        graph_at = next((at for at, stage, _, _ in compile.prints if stage == "captured"), None)
        if graph_at and not failed:
            event("subgraph", graph_at, name=compile.subgraph, **place, op_num=end and end.op_num)
        for at, stage, dialect, text in compile.prints:
            self._store_print(compile, at, stage, dialect, text)
        if end:
            is_compiled = graph_at or compile.stop or not end.shows_graphs
            status, error = "compiled" if is_compiled else "skipped", None
            if failed and failed.is_survived:
                status = "fallback"
                event("fallback", end.at, **self._fallback(compile, failed))
            elif failed:
                status, error = "failed", failed.error
            event("compile_end", end.at, status=status, duration_ms=end.duration_ms, error=error)
        compile.has_ended, compile.stop, compile.guards = True, None, None
        compile.prints, compile.symbols, compile.lookups, compile.failures = [], [], [], []

    def place(self, frame: Frame | None) -> Columns:
        if frame is None:
            return dict.fromkeys(("function", "file", "line"))
        function, file = _function_of(frame), self.files.stored(frame.file)
        return {"function": function, "file": file, "line": frame.line or None}

    def _store_print(
        self, compile: Compile | None, at: Spot, stage: str, dialect: str, text: str
    ) -> None:
        subgraph, stage = (
            compile.subgraph if compile else _NO_COMPILE,
            (compile or self._loose).numbered(stage),
        )
        self.process.event("ir", at, subgraph=subgraph, stage=stage, dialect=dialect, text=text)

    def _fallback(self, compile: Compile, failed: Failed) -> Columns:
        stop = compile.stop and compile.stop[1]
        reason = (stop and stop.obstacle) or failed.reason
        led_to_it = stop.reason if stop and stop.obstacle else None
        category, explanation, detail = compile.fallback(reason, led_to_it)
        if failed.error and category != "cache_full":
            category, explanation = (
                "exception",
                failed.error.partition(": ")[2].partition("\n\n")[0],
            )
        start = compile.code.start
        stack = stop.stack if stop else list(filter(None, [start]))
        columns = self._cause(start, stack, reason._replace(explanation=explanation))
        return columns | {"category": category, "detail": detail}

    def _cause(self, start: Frame | None, stack: list[Frame], reason: Reason) -> Columns:
        """A printed stack begins with the callers of the frame, and a repeated one has no names."""
        own = [index for index, at in enumerate(stack) if start and _is_within(at, start)]
        stack = stack[own[-1] :] if own else stack
        frame = start._replace(line=stack[0].line if own else 0) if start else None
        root = next(
            (at for at in reversed(stack) if is_user_file(at.file)), stack[-1] if stack else frame
        )
        places = [self.place(at) for at in (stack if own else stack[-1:])]
        return {
            **self.place(root),
            **{f"frame_{name}": value for name, value in self.place(frame).items()},
            "source_line": root and root.source_line,
            "reason": reason.explanation,
            "native_type": reason.kind,
            "stack": "\n".join("{file}:{line} in {function}".format_map(at) for at in places)
            or None,
        }


def _function_of(frame: Frame) -> str | None:
    return frame.name and function_name(_OLDEST_CONTINUATION.sub(r"\1", frame.name))


def _is_within(at: Frame, start: Frame) -> bool:
    is_named_alike = _function_of(at) == _function_of(start)
    return is_named_alike and at.file == start.file and at.line >= start.line
