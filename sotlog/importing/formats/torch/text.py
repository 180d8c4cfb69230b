"""The text of TORCH_LOGS, and torch's warnings. Each line of a message repeats its header."""

import functools
import re
from typing import TYPE_CHECKING, NamedTuple

from sotlog.importing.formats.torch.messages import Messages
from sotlog.importing.formats.torch.trace import LARGEST_PID, Traced
from sotlog.importing.scanning.rows import LogSite, Process, Spot
from sotlog.importing.scanning.rules import Reader, Rule
from sotlog.importing.text.prefixes import time_ns_of
from sotlog.logtext import glog

if TYPE_CHECKING:
    from sotlog.importing.scanning.stream import Stream

_RANK = r"\[rank(?P<rank>\d{1,6})\]: ?"
_COMPILE = r"(?: \[(?P<id>!?[\d/]+)(?:_(?P<restarts>\d{1,9}))?\])?"
_HEADER = (
    r"(?P<level>[VIWEC])(?P<time>\d{4} [\d:.]{15}) +(?P<pid>\d{1,20}) "
    rf"(?P<file>[^\s\]]+\.py):(?P<line>\d{{1,9}})\]{_COMPILE}(?: \[__(?P<artifact>\w+)\])?"
)
# Up to torch 2.2.
_OLD_HEADER = (
    rf"\[(?P<time>\d{{4}}-[\d-]+ [\d:,]+)\]{_COMPILE} "
    r"torch\.[\w.]+?(?:\.__(?P<artifact>\w+))?: \[(?P<level>[A-Z])[A-Z]+\]"
)
_START = r"[VIWEC]\d{4} [\d:.]{15} +\d+ [^\s\]]+\.py:"
_OLD_START = r"\[\d{4}-[\d-]+ [\d:,]+\] (?:\[[\d/_]+\] )?torch\."
_LEVELS = {"V": "debug", "D": "debug", "I": "info", "W": "warning", "E": "error", "C": "critical"}
# Two messages of one line of torch's may share a millisecond.
_OPENINGS = ("TRACED GRAPH", "Recompiling function ", "Graph break in ", "Graph break (")
_TOLD_TWICE = "another file has this process's messages too, so its compiles count once"


def _message(header: str) -> str:
    return rf"(?P<header>(?:{_RANK})?{header})(?: .*)?\n(?:(?P=header)(?: .*)?\n)*+"


@functools.lru_cache(maxsize=4096)
def _site(level: str, artifact: str | None, file: str | None, line: str | None) -> LogSite:
    return LogSite("torch", artifact, _LEVELS.get(level), None, file, int(line) if line else None)


def _time_ns(time: str) -> int | None:
    if "-" in time:
        return time_ns_of(time)
    second, _, microseconds = time.partition(".")
    whole = glog.second_ns(second)
    return whole and whole + int(microseconds) * 1000


class _Open(NamedTuple):
    """A message that goes on if other text has only come between its lines."""

    header: str
    fields: dict[str, str]
    at: Spot
    parts: list[str]


class _Printer:
    def __init__(self, reader: Reader, process: Process, is_traced: bool) -> None:
        self.process = process
        # Its trace has told all that already.
        self.messages = None if is_traced else Messages(reader.run, process)
        self.open: _Open | None = None
        self.has_compiled = False

    def close(self) -> None:
        message, self.open = self.open, None
        if message and self.messages:
            fields, text = message.fields, "\n".join(message.parts)
            restarts = int(fields["restarts"] or 0)
            self.messages.take(fields["id"], restarts, fields["artifact"], text, message.at)


class TextReader(Reader):
    LANDMARK = r"(?:\[rank\d+\]:)?[VIWEC]\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ \S+\.py:\d+\] "

    def __init__(self, stream: "Stream") -> None:
        super().__init__(stream)
        self._printers: dict[str | None, _Printer] = {}

    def read(self, record: re.Match[str], at: Spot) -> None:
        header, fields = record["header"], record.groupdict()
        text = f"\n{record[0][:-1]}".replace(f"\n{header} ", "\n").replace(f"\n{header}", "\n")[1:]
        printer = self._printer(fields)
        at = at._replace(time_ns=_time_ns(fields["time"]))
        site = _site(fields["level"], fields["artifact"], fields.get("file"), fields.get("line"))
        printer.process.log(site, text.strip("\n").rstrip(), at)
        if fields["id"] and not printer.has_compiled:
            printer.has_compiled, told_in = True, self.run.shared(Traced).told_in
            # A launcher's console and its file for that rank have the same lines.
            first = fields.get("pid"), fields["time"], printer.process.rank
            if told_in.setdefault(first, at.log_file) != at.log_file:
                printer.messages = None
                self.run.note(_TOLD_TWICE, at)
        earlier = printer.open
        if earlier and earlier.header == header and not text.startswith(_OPENINGS):
            earlier.parts.append(text)
        else:
            printer.close()
            printer.open = _Open(header, fields, at, [text])

    def finish(self) -> None:
        for printer in self._printers.values():
            printer.close()
            if printer.messages:
                printer.messages.finish()

    def _printer(self, fields: dict[str, str]) -> _Printer:
        pid = int(fields["pid"]) if int(fields.get("pid") or 0) in range(1, LARGEST_PID) else None
        rank = int(fields["rank"]) if fields["rank"] else self.stream.rank
        key = fields["pid"] if pid else fields["rank"]
        if key not in self._printers:
            # What else the file has is taken to be printed by the first process of its rank.
            is_own = not self._printers and rank == self.stream.rank
            process = self.stream.process if is_own else self.run.new_process(rank)
            process.pid = pid
            traced = self.run.shared(Traced).by_pid.get(pid) if pid else None
            if traced and traced.rank is None:  # A trace has no rank without a process group.
                traced.rank = rank
            self._printers[key] = _Printer(self, process, traced is not None)
        if fields["rank"]:
            self._printers[key].process.rank = rank
        return self._printers[key]

    RULES = (
        Rule("torch's messages", _START, _message(_HEADER), read),
        Rule("torch's messages", rf"\[rank\d+\]: ?{_START}", _message(_HEADER), read),
        Rule("torch's messages", _OLD_START, _message(_OLD_HEADER), read),
        Rule("torch's messages", rf"\[rank\d+\]: ?{_OLD_START}", _message(_OLD_HEADER), read),
    )
