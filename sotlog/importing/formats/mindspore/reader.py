"""MindSpore's log records, and what it prints without a header."""

import itertools
import re

from sotlog.importing.formats.mindspore.headers import Columns, Headers
from sotlog.importing.formats.mindspore.phases import ConsoleTimings
from sotlog.importing.formats.mindspore.process_log import ProcessLog
from sotlog.importing.scanning.rows import LogSite, Spot
from sotlog.importing.scanning.rules import Reader, Rule
from sotlog.importing.scanning.stream import Stream
from sotlog.logtext.mindspore import extent
from sotlog.logtext.mindspore.records import HEADER, LEVEL, Record, Source
from sotlog.logtext.mindspore.timings import TIMING
from sotlog.logtext.mindspore.values import STRING_ARGUMENT, without_values
from sotlog.recording.masking import masker
from sotlog.recording.secret_names import RANDOM_LOOKING

# So many records are taken at once.
_RUN = 100
_PRINTED = LogSite("mindspore")


class MindSporeReader(Reader):
    LANDMARK = (
        rf"\[{LEVEL}\] [A-Z_]++\(\d++[,:]\w++,[^)\n]{{1,80}}+\):\d{{4}}-|{extent.TRACEBACK_START}"
        rf"|# IR entry: @|{extent.BYTECODE_START}|{extent.CODE_PARTS_START}"
    )

    def __init__(self, stream: Stream) -> None:
        super().__init__(stream)
        self._headers = Headers(self.run.stored_path, self._learn)
        self._logs: dict[int, ProcessLog] = {}
        # Text without a header is taken to be of the process that logged last.
        self._latest: ProcessLog | None = None
        self._timings = ConsoleTimings(stream)

    def _learn(self, source: Source) -> None:
        if source.pid not in self._logs:
            if self._logs:
                log = ProcessLog(self.run, self.run.new_process(self.stream.rank))
            else:
                log = self._latest = self._latest or ProcessLog(self.run, self.stream.process)
            log.process.pid, self._logs[source.pid] = source.pid, log
        self._logs[source.pid].shown.learn(source)

    def read_records(self, run: re.Match[str], at: Spot) -> None:
        headers = self._headers
        # AST mode does not name an argument, and the IR quotes it too.
        for text in (
            STRING_ARGUMENT.pattern.findall(run[0]) if STRING_ARGUMENT.hint in run[0] else ()
        ):
            if RANDOM_LOOKING.fullmatch(text) and " " not in text:
                masker.learn(text)
        columns = headers.split("\n" + run[0].removesuffix("\n"))
        lines = self.stream.numbers_of(columns.bodies)
        if self._latest and len(self._logs) == 1:
            self._latest.add(headers, columns, at.log_file, lines)
            return
        pids = list(map(headers.pids.__getitem__, columns.writers))
        for pid in dict.fromkeys(pids):
            chosen = list(map(pid.__eq__, pids))
            own = Columns._make(list(itertools.compress(column, chosen)) for column in columns)
            self._logs[pid].add(headers, own, at.log_file, list(itertools.compress(lines, chosen)))
        self._latest = self._logs[pids[-1]]

    def read_report(self, report: re.Match[str], at: Spot) -> None:
        """Older versions print these with Python's `print`."""
        log = self._latest = self._latest or ProcessLog(self.run, self.stream.process)
        log.process.log(_PRINTED, without_values(report[0]).strip(), at)
        body = f"\n{report[0].rstrip()}"
        log.tell(Record("WARNING", "PI", "", 0, "JitCompile", 0, 0, body, report[0]), at)

    def read_text(self, text: re.Match[str], at: Spot) -> None:
        self.stream.process.log(_PRINTED, without_values(text[0]).strip(), at)

    def read_timing(self, line: re.Match[str], at: Spot) -> None:
        self._timings.add(line[1], float(line[2]), at)
        self.stream.process.log(_PRINTED, line[0].rstrip(), at)

    def finish(self) -> None:
        for log in self._logs.values() or filter(None, [self._latest]):
            log.finish()
        self._timings.flush()

    RULES = (
        Rule(
            "MindSpore log",
            extent.RECORD_START,
            rf"(?={HEADER})(?:{extent.RECORD}(?:\n|\Z)){{1,{_RUN}}}+",
            read_records,
        ),
        Rule("MindSpore reports", extent.TRACEBACK_START, rf"{extent.TRACEBACK}\n?", read_report),
        Rule("MindSpore reports", "generated guard at <", rf"{extent.GUARDS}\n?", read_report),
        Rule("MindSpore reports", extent.CODE_PARTS_START, rf"{extent.CODE_PARTS}\n?", read_text),
        Rule("MindSpore reports", extent.BYTECODE_START, rf"{extent.BYTECODE}\n?", read_text),
        Rule(
            "MindSpore guards without their record",
            r"  guard \[0x",
            rf"(?:{extent.GUARD}\n?){{1,{_RUN}}}+",
            read_text,
        ),
        Rule("MindSpore pass times", r"\[PROF\]", rf"{TIMING}.*\n?", read_timing),
    )
