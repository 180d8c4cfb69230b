"""Adds the records of bytecode capture to their compile."""

import dataclasses
import re

from sotlog.importing.formats.mindspore.attempts import NAMELESS, Attempt, Stage
from sotlog.importing.formats.mindspore.compiles import Compiles
from sotlog.importing.scanning.places import is_user_file
from sotlog.importing.scanning.rows import Spot
from sotlog.logtext.mindspore.breaks import Break, parse_branch, parse_stopped_frames
from sotlog.logtext.mindspore.captures import CodeName, parse_code, parse_error, parse_trace
from sotlog.logtext.mindspore.records import Record
from sotlog.logtext.mindspore.tracebacks import is_break, parse_rows

_TAG = re.compile(r"\A(?:\[\w++\](?=\s))?\s*+")
_VARIABLE = re.compile(r"Parameter (\d{1,9})\((\w++)\)")
_WHILE_TRACING = ("KeyFinderSkipModule", "EvalValue", "LogPrunBranch", "GraphCapture", "DumpDFG")
_MOST_STOPS = 100


class Bytecode:
    def __init__(self, compiles: Compiles) -> None:
        self._compiles, self._tracer = compiles, compiles.tracer
        # The compile in whose trace the log begins, so that its calls have no known depth.
        self._torn: Attempt | None = None
        self._has_rows = False

    def feed(self, record: Record, at: Spot) -> None:
        compiles, function = self._compiles, record.function
        text = _TAG.sub("", record.body)
        if function == "DoByteCode" or (function == "TraceRun" and text.startswith("Trace func")):
            self._trace(record, at)
        elif function == "StopTraceAt":
            self._stop(record, at)
        elif function == "GuardParameter":
            if variable := _VARIABLE.search(text):
                compiles.of_bytecode(Stage.TRACE, at).variables[int(variable[1])] = variable[2]
        elif function in _WHILE_TRACING or text.startswith("Eval failed reason"):
            self._detail(record, text, at)
        elif function == "CollectFailGuard":
            attempt = compiles.of_bytecode(Stage.FAILED_GUARD, at)
            attempt.failure = attempt.failure or record.body
        elif text.startswith("Recompile func: ") and (code := parse_code(text)):
            compiles.of_bytecode(Stage.RECOMPILE, at, code).recompiled = at
        elif text.startswith("Start compile <") and (code := parse_code(text)):
            compiles.of_bytecode(Stage.START, at, code).started = at
        elif text.startswith("*** Dump "):
            self._traceback(text, at)
        elif text.startswith("generated guard at <") and (code := parse_code(text[:5000])):
            self._guards(code, record, text, at)
        elif text.startswith("guard [0x") and compiles.open and compiles.open.guards == "":
            compiles.open.guards = record.body
            compiles.end()
        elif error := parse_error(record):
            attempt = compiles.of_bytecode(Stage.GUARDS, at)
            attempt.capture.error, attempt.ended = error, at
            compiles.end()

    def _trace(self, record: Record, at: Spot) -> None:
        compiles, traced = self._compiles, parse_trace(record)
        if self._tracer.frame is None:
            attempt = compiles.of_bytecode(Stage.TRACE, at)
            if attempt is self._torn or not (traced or "Trace source: " in record.body):
                return
            if not traced or not traced[0]:
                self._torn, capture = attempt, attempt.capture
                capture.root.code, capture.calls = NAMELESS, []
                attempt.code, attempt.started = NAMELESS, None
                compiles.doubtful.clear()
                return
            is_retrace = compiles.shown.ends and attempt.capture.root.code == traced[1]
            if attempt.capture.root.code is not NAMELESS and not is_retrace:
                compiles.end(is_only_trace=not attempt.stopped)
            attempt = compiles.of_bytecode(Stage.TRACE, at, traced[1])
            # The log may begin at a call of one of MindSpore's own functions.
            if is_user_file(traced[1].file):
                attempt.started = attempt.started or at
        self._tracer.feed(record)

    def _stop(self, record: Record, at: Spot) -> None:
        attempt = self._compiles.of_bytecode(Stage.TRACE, at)
        if len(attempt.earlier_stops) > _MOST_STOPS and not attempt.started:
            attempt = self._compiles.begin(Stage.TRACE, at)
        capture = attempt.capture
        before = dataclasses.replace(capture, root=dataclasses.replace(capture.root))
        self._tracer.feed(record)
        if capture.stop is not before.stop:
            if attempt.stopped and not attempt.started:
                attempt.earlier_stops.append((before, attempt.stopped))
                capture.stopped_in_loop = False
            attempt.stopped = at

    def _detail(self, record: Record, text: str, at: Spot) -> None:
        attempt = self._compiles.of_bytecode(Stage.TRACE, at)
        if record.function == "LogPrunBranch":
            attempt.branch = parse_branch(record.body) or attempt.branch
        elif record.function != "DumpDFG":
            self._tracer.feed(record)
            attempt.capture.notes.clear()
        if record.function in ("DumpDFG", "GraphCapture") and not attempt.capture.stop:
            stop = parse_stopped_frames(text)
            if stop and is_break(stop.reason):
                self._tracer.stop_at(stop)
                attempt.stopped = at

    def _traceback(self, text: str, at: Spot) -> None:
        is_of_one = text.startswith("*** Dump ByteCode After")
        # The other form lists the compiles of a call once more.
        if self._has_rows and not is_of_one:
            return
        self._has_rows |= is_of_one
        # The function that the pieces were cut from.
        whole = parse_code(text)
        for row in parse_rows(text):
            code = CodeName(row.name, "", -1)
            if whole and whole.name == code.source_name:
                code = whole if whole.name == row.name else code._replace(file=whole.file)
            attempt = self._compiles.of_bytecode(
                Stage.TRACEBACK, at, None if code.line < 0 else code
            )
            if attempt.code.name != row.name:
                attempt.code = code
            attempt.row, attempt.ended, self._compiles.shown.ends = row, at, True
            if row.is_break and not attempt.capture.stop:
                stop = Break(row.stop, [], is_whole=False)
                if attempt.branch and stop.category == "control_flow":
                    stop.stack.append(attempt.branch)
                self._tracer.stop_at(stop)
                attempt.stopped = at

    def _guards(self, code: CodeName, record: Record, text: str, at: Spot) -> None:
        compiles = self._compiles
        # A name that only a graph gave may lack its prefix.
        if compiles.open and not compiles.open.is_bounded and not compiles.open.recompiled:
            compiles.open.code = NAMELESS
        attempt = compiles.of_bytecode(Stage.GUARDS, at, code)
        attempt.guards, attempt.ended, compiles.shown.ends = text.partition("\n")[2], at, True
        # MindSpore 2.7 has the guards in the next record, and no tag.
        is_tagged = record.body.startswith("[")
        attempt.has_no_guards = is_tagged and not attempt.guards and record.printed.endswith("\n")
        if is_tagged or attempt.guards:
            compiles.end()
