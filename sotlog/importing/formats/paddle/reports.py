"""The reports of SOT_COLLECT_INFO: one after each call, and others at exit."""

import collections
import functools
import re
from collections.abc import Callable

import orjson

from sotlog.importing.formats.paddle.events import REPORT, Events, ends_in_cut_number
from sotlog.importing.formats.paddle.simulation import Simulation
from sotlog.importing.formats.paddle.subgraphs import Subgraphs
from sotlog.importing.scanning.rows import Spot
from sotlog.importing.scanning.rules import PassedOver
from sotlog.importing.scanning.stream import CONSOLE, Stream
from sotlog.logtext.paddle import breaks, reports
from sotlog.logtext.paddle.codes import Code, parent_of
from sotlog.recording.masking import masker

_REPEAT = PassedOver("subgraphs that an earlier report printed")
# Paddle keeps 20 versions of a function.
_MOST_COMPILES = 1000
_LOOP = breaks.fallback_reason("FallbackError", "A break in a loop (FOR_ITER) dropped the frame.")

Execution = tuple[str, int, str]


@functools.lru_cache(maxsize=1024)
def _totals(count: int, op_num: int) -> str:
    return orjson.dumps({"subgraphs": count, "op_num": op_num}).decode()


@functools.lru_cache(maxsize=16)
def _serialized(line: str) -> tuple[str, list[Execution], list[tuple[str, str]]]:
    """The line as it may be stored, the executions, and the class and message of each error."""
    text = reports.decoded(line)
    report = orjson.loads(text)
    executions = [
        (str(entry["SIR_name"]), int(entry["OpNum"]), str(entry["Graph"]))
        for entry in report.get("subgraph_info", ())
    ]
    errors = [
        (name, str(message))
        for name, messages in report.get("breakgraph_reason", {}).items()
        if isinstance(messages, list)
        for message in messages
    ]
    # base64 would carry a secret past the masking.
    return line if masker.mask(text, is_code=True) == text else text, executions, errors


def _check_whole(record: re.Match[str]) -> None:
    if ends_in_cut_number(record):
        raise ValueError("the report was cut")


class Reports:
    def __init__(
        self, stream: Stream, events: Events, graphs: Subgraphs, end_compile: Callable[[Spot], None]
    ) -> None:
        self._stream, self._events, self._graphs = stream, events, graphs
        self._end_compile = end_compile
        self._compiles: dict[Code, tuple[Spot, int]] = {}
        self._counts_have_begun = False
        self._errors = collections.Counter[tuple[str, str]]()
        self._error_spots: dict[str, Spot] = {}

    def text(self, record: re.Match[str], at: Spot) -> None:
        self._end_compile(at)
        self._stream.log_lines(REPORT, record[0])

    def totals(self, record: re.Match[str], at: Spot) -> None:
        _check_whole(record)
        count, op_num = int(record[1]), int(record[2])
        self._end_compile(at)
        self._graphs.call_ended(count, op_num)
        self._stream.process.log(REPORT, record[0].rstrip(), at, _totals(count, op_num))

    def details(self, record: re.Match[str], at: Spot) -> PassedOver | None:
        _check_whole(record)
        self._stream.run.reports.add("subgraph")
        heading, name, op_num, program = record.groups()
        if self._graphs.reported(name, int(op_num), program, at):
            self._stream.process.log(REPORT, heading, at)
            return _REPEAT
        self._stream.process.log(REPORT, record[0].rstrip(), at)
        return None

    def serialized(self, record: re.Match[str], at: Spot) -> None:
        text, executions, errors = _serialized(record[1])
        fields = None
        if executions:
            self._stream.run.reports.add("subgraph")
            totals = len(executions), sum(op_num for _, op_num, _ in executions)
            self._graphs.call_ended(*totals)
            fields = _totals(*totals)
        self._stream.process.log(REPORT, text, at, fields)
        for execution in executions:
            self._graphs.reported(*execution, at)
        for name, message in errors:
            self._add_error(name, message, at)

    def compile_counts(self, record: re.Match[str], at: Spot) -> None:
        self._counts_have_begun |= record[0].startswith("CompileCountInfo")
        if not self._counts_have_begun:
            self._stream.log_lines(CONSOLE, record[0])
            return
        self.text(record, at)
        lines = record[0].removesuffix("\n").split("\n")
        for offset, line in enumerate(lines[:-1] if ends_in_cut_number(record) else lines):
            if counted := reports.compile_count(line + "\n"):
                code, count = counted
                count += self._compiles.get(code, (at, 0))[1]
                self._compiles[code] = self._stream.spot(offset), count

    def reasons(self, record: re.Match[str], at: Spot) -> None:
        self.text(record, at)
        if (reasons := reports.reasons_in(record[0])) is None:
            self._stream.run.warn(
                "a list of break reasons is incomplete, and is only in `logs`", at
            )
        for index, (offset, name, message) in enumerate(reasons or (), 1):
            ends_log = record.end() == len(record.string) and index == len(reasons or ())
            may_be_cut = ends_log or message.endswith("caused by")
            if not (may_be_cut and reports.looks_cut(name, message, self._error_spots)):
                self._add_error(name, message, self._stream.spot(offset))

    def finish(self, verbosity: int, dropped: set[Code]) -> None:
        """SOT's messages say the same more exactly, where the log has them."""
        if verbosity < 2:
            self._add_compiles()
        if verbosity < 3:
            self._add_breaks(dropped)

    def _add_error(self, name: str, message: str, at: Spot) -> None:
        self._errors[name, message] += 1
        self._error_spots.setdefault(message, at)

    def _add_compiles(self) -> None:
        for code, (at, count) in self._compiles.items():
            self._stream.run.reports.add("recompile")
            if count > _MOST_COMPILES:
                self._stream.run.warn(f"only {_MOST_COMPILES} compiles of a function are kept", at)
            for version in range(min(count, _MOST_COMPILES)):
                self._events.add_compile(at, code, None)
                if version:
                    self._events.add("recompile", at, **self._events.place(code), versions=version)

    def _add_breaks(self, dropped: set[Code]) -> None:
        """Paddle 3.3 drops a frame that breaks in a loop, where older versions split it.

        `dropped` has the frames whose fallback is stored already.
        """
        split = set(map(parent_of, self._compiles))
        for calls, reason, message in reports.real_breaks(self._errors):
            at, simulation = self._error_spots[message], Simulation(self._stream.run, None)
            with_loop = parent_of(calls[0]) if calls else None
            if with_loop in dropped:
                continue
            if with_loop in self._compiles and with_loop not in split:
                columns = simulation.stop(calls, _LOOP, None)
                self._events.add("fallback", at, **columns, detail=reason.text)
            else:
                self._events.add("graph_break", at, **simulation.stop(calls, reason, None))
