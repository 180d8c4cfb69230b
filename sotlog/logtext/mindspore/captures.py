"""Gathers the records of bytecode capture into one account per compile."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from sotlog.logtext.mindspore.breaks import Break, parse_break
from sotlog.logtext.mindspore.records import Record

_FUNCTION = re.compile(
    r"""(?:\[\w+\] )?Trace func (start|end): '([^']*+)' 0x\w+ at "(.*):(-?\d{1,9})\""""
)
_CODE = re.compile(r'<code object ([^ ]++) at \w++, file "([^"\n]*+)", line (-?\d{1,9})>')
LOOP_REPORT = "\n===> graph break after loop unrolling"
_SOURCE = "[trace_source] Trace source: "
_SAVED = re.compile(r"Save compiled func graph\((?>(.*?)\) phase\()(.*?)(?:\)!)?\Z", re.S)
_ERROR = re.compile(r"got an unexpected (?:c\+\+|python) error \[(.*?)\]?\Z", re.S)
_REFUSED = re.compile(r"func <function (\S+) at \w+> is forbidden to analyze, module is (\w+)")
_GENERATED_PREFIX = re.compile(r"^(?:\d+[IRB]\.|<compile\[\d+\]>)+")


class CodeName(NamedTuple):
    name: str
    file: str
    # The first line. Generated code has -1.
    line: int

    @property
    def source_name(self) -> str:
        """`1I.48B.f` resumes `f` after a break."""
        return _GENERATED_PREFIX.sub("", self.name)


def parse_code(text: str) -> CodeName | None:
    """The first `repr` of a code object."""
    found = _CODE.search(text)
    return found and CodeName(found[1], found[2], int(found[3]))


def parse_saved(record: Record) -> tuple[str, str] | None:
    """The name of a graph that has been compiled, and its phase."""
    found = _SAVED.match(record.body) if record.function == "SaveCompiledGraph" else None
    return found and (found[1], found[2])


def parse_error(record: Record) -> str | None:
    """Of a compile that bytecode capture gave up for it."""
    found = _ERROR.match(record.body) if record.level == "ERROR" else None
    return found and found[1]


def parse_trace(record: Record) -> tuple[bool, CodeName] | None:
    """Whether the tracer enters or leaves, and what."""
    found = _FUNCTION.match(record.body) if record.function == "TraceRun" else None
    return found and (found[1] == "start", CodeName(found[2], found[3], int(found[4])))


@dataclass
class Frame:
    code: CodeName
    caller: "Frame | None" = None
    # Where the caller was when it made the call.
    called_at: int | None = None
    # The latest line that was traced.
    line: int | None = None
    # Whether the break is inside it.
    is_broken: bool = False
    # Its line at the break. The tracer may go on a little after that.
    broke_at: int | None = None
    # Whether it went to the AST parser in one piece.
    is_parsed: bool = False
    # Why it was not inlined, where the log says so of each call.
    verdict: str | None = None


@dataclass
class Capture:
    root: Frame
    started_ns: int
    ended_ns: int
    # The text about the guard that failed, if it is a recompile.
    failure: str | None
    # The calls that were traced into, in order.
    calls: list[Frame] = field(default_factory=list)
    stop: Break | None = None
    # When the break was logged. One that was raised ends the compile instead.
    stopped_ns: int | None = None
    # What could not be evaluated, just before the break.
    stop_detail: str | None = None
    # The Python function and its module, if the break is a call that MindSpore may not enter.
    refused: tuple[str, str] | None = None
    stopped_in_loop: bool = False
    error: str | None = None
    # The executor's key of each graph.
    phases: list[str] = field(default_factory=list)
    guards: str = ""
    # The warnings and timings that came with it.
    notes: list[Record] = field(default_factory=list)


class Reader:
    """Needs the tokens graph_break, guard, recompiles and trace_source, and PIPELINE's info."""

    def __init__(self) -> None:
        self.capture: Capture | None = None
        # The innermost frame being traced.
        self.frame: Frame | None = None
        self._failure: str | None = None
        # The frames that were entered last at each depth. A break is logged once they have ended.
        self._deepest: list[Frame] = []
        self._calls_before_stop = 0
        # What the latest line has reported, for a break that may follow.
        self._detail: str | None = None
        self._refused: tuple[str, str] | None = None

    def feed(self, record: Record) -> Capture | None:
        """Returns the capture that this record ends."""
        body, capture = record.body, self.capture
        if record.function == "DoByteCode":
            if self.frame and body.startswith(_SOURCE):
                self._detail = self._refused = None
                line = body.rpartition(":")[2]
                self.frame.line = (line.isdecimal() and int(line)) or self.frame.line
        elif traced := parse_trace(record):
            if traced[0]:
                self._enter(traced[1], record)
            elif self.frame:
                self.frame = self.frame.caller
        elif record.function == "CollectFailGuard":
            self._failure = self._failure or body
        elif capture:
            return self._add(capture, record)
        return None

    def begin(self, code: CodeName, time_ns: int) -> Capture:
        """For a log that may lack the trace. If one follows, its root takes the place of `code`."""
        self.capture, self.frame = Capture(Frame(code), time_ns, time_ns, None), None
        self._deepest = [self.capture.root]
        return self.capture

    def end(self, time_ns: int) -> Capture | None:
        """Also for a compile that an exception cut short."""
        capture, self.capture, self.frame = self.capture, None, None
        if capture:
            capture.ended_ns = time_ns
            if capture.stop:
                del capture.calls[self._calls_before_stop :]
        return capture

    def add_parsed_call(self, code: CodeName) -> None:
        """The log says nothing of a callee that is jitted in AST mode."""
        if self.capture and self.frame:
            self.capture.calls.append(Frame(code, self.frame, self.frame.line, is_parsed=True))

    def stop_at(self, stop: Break, time_ns: int | None = None) -> None:
        """Of several breaks in one trace, MindSpore acts on the last."""
        if capture := self.capture:
            capture.stop, capture.stop_detail, capture.refused = stop, self._detail, self._refused
            capture.stopped_ns, self._calls_before_stop = time_ns, len(capture.calls)
            for frame in capture.calls:
                frame.is_broken = False
            for frame, (_, line) in zip(self._deepest, stop.stack, strict=False):
                frame.is_broken, frame.broke_at = True, line if line > 0 else frame.line

    def _enter(self, code: CodeName, record: Record) -> None:
        caller = self.frame
        self.frame = frame = Frame(code, caller, caller.line if caller else None)
        if caller and self.capture:
            self.capture.calls.append(frame)
            self._deepest[self._depth_of(caller) + 1 :] = [frame]
            return
        self._deepest = [frame]
        if self.capture:  # It traces again, as after a break in a loop.
            self.capture.root, self.capture.calls = frame, []
            self.capture.stop = None
        else:
            self.capture = Capture(frame, record.time_ns, record.time_ns, self._failure)
            self._failure = None

    def _depth_of(self, frame: Frame) -> int:
        return next(depth for depth, known in enumerate(self._deepest) if known is frame)

    def _add(self, capture: Capture, record: Record) -> Capture | None:
        body = record.body
        if record.function == "JitCompile" and "generated guard at" in body:
            capture.guards = body.partition("generated guard at")[2].partition("\n")[2]
            return self.end(record.time_ns)
        if error := parse_error(record):
            capture.error = error
            return self.end(record.time_ns)
        if saved := parse_saved(record):
            capture.phases.append(saved[1])
        elif record.function == "StopTraceAt" and (stop := parse_break(body)):
            self.stop_at(stop, record.time_ns)
        elif record.function == "KeyFinderSkipModule":
            refused = _REFUSED.match(body)
            self._refused = (refused[1], refused[2]) if refused else None
        elif "Eval failed reason: " in body:
            self._detail = body.partition("Eval failed reason: ")[2]
        elif body.startswith(LOOP_REPORT):
            capture.stopped_in_loop = True
        elif record.level not in ("DEBUG", "INFO"):
            capture.notes.append(record)
        return None
