"""The files of TORCH_TRACE: a line of JSON for each record, and its payload behind tabs."""

import functools
import hashlib
import re
from typing import TYPE_CHECKING

from sotlog.importing.formats.torch.records import Trace
from sotlog.importing.scanning.account import Outcome
from sotlog.importing.scanning.rows import Process
from sotlog.importing.scanning.rules import MALFORMED, Loop, Reader
from sotlog.logtext.torch.records import REDUNDANT

if TYPE_CHECKING:
    from sotlog.importing.scanning.stream import Stream

_START = r'V\d{4} [\d:.]{8,15} +(\d{1,20}) [^\]\n]{1,500}\] (?=\{")'
_FIRST_RECORD = re.compile(f"^{_START}", re.MULTILINE)
_HEAD = re.compile(_START + r'(?=\{"(?:artifact": \{"name": ")?([^"\n]*))')
# A third of all records. They come in runs, and have no payload.
_DESCRIPTIONS = re.compile(r'(?:V[^\]\n]++\] \{"describe_(?:storage|tensor|source)".*+(?<=\})\n)++')
_PAYLOAD_END = re.compile(r"\n(?!\t)")
# An editor may have taken the tab from a blank line of the payload.
_TRIMMED_PAYLOAD_END = re.compile(r"\n(?!\n*+\t)")
_CHECKSUM = ', "has_payload": "'
_CHECKSUM_AT = -len(f'{_CHECKSUM}{"0" * 32}"}}')
# The oldest traces have a thread's id where the pid is.
LARGEST_PID = 1 << 22
_RECORDS, _REPEATS = "trace records", "trace records that repeat others"
_BAD_CHECKSUM = "a payload does not match its checksum, so it may be cut or edited"


def is_trace(head: str) -> bool:
    return _FIRST_RECORD.search(head) is not None


class Traced:
    """The processes whose compiles have been read."""

    def __init__(self) -> None:
        self.by_pid: dict[int | None, Process] = {}
        # By the pid, time and rank of each one's first message about a compile, the file.
        self.told_in: dict[tuple[object, ...], str] = {}


@functools.lru_cache(maxsize=1024)
def _is_redundant(name: str) -> bool:
    return name != "str" and REDUNDANT.fullmatch(name) is not None


def _md5(payload: bytes) -> str:
    return hashlib.md5(payload, usedforsecurity=False).hexdigest()


class TraceReader(Reader):
    LANDMARK = r'V\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ \S+\.py:\d+\] \{"'

    def __init__(self, stream: "Stream") -> None:
        super().__init__(stream)
        self._traces: dict[str, Trace] = {}
        self._by_pid: dict[int | None, Trace] = {}
        self.run.reports |= {"subgraph", "graph_break", "fallback", "recompile", "cache_lookup"}

    def take(self, text: str, position: int, horizon: int) -> int:
        stream, find, find_end = self.stream, text.find, _PAYLOAD_END.search
        while head := _HEAD.match(text, position):
            (writer, name), start = head.groups(), head.end()
            if name == "describe_storage" and (run := _DESCRIPTIONS.match(text, position, horizon)):
                stream.advance(Outcome.PASSED_OVER, _REPEATS, run[0].count("\n"))
                position = run.end()
                continue
            end = header_end = find("\n", start)
            header = text[start:end].rstrip()
            if has_payload := header.startswith(_CHECKSUM, _CHECKSUM_AT):
                end = find_end(text, end).start()  # type: ignore[union-attr]
            if is_trimmed := has_payload and text.startswith("\n", end + 1):
                end = _TRIMMED_PAYLOAD_END.search(text, end).start()  # type: ignore[union-attr]
            if end + 1 >= horizon:
                break
            payload, lines = b"", 1
            try:
                if has_payload:
                    printed = text[header_end:end].encode()
                    payload = self._payload(header, printed)
                    # Each line has lost its tab, and the first a newline too.
                    lost = len(printed) - len(payload)
                    lines = lost if lost and not is_trimmed else 1 + printed.count(b"\n")
                trace, has_news = self._traces.get(writer) or self._trace_of(writer), True
                if name == "chromium_event":
                    trace.take_timer(header[:_CHECKSUM_AT] + "}", payload, stream.spot(0))
                elif (_is_redundant(name) or trace.repeats(name)) and header.endswith("}"):
                    has_news = False
                else:
                    has_news = trace.take(header, payload.decode(), stream.spot(0))
            except MALFORMED:
                stream.keep(text[position : end + 1], Outcome.UNREADABLE, _RECORDS)
            else:
                if has_news:
                    stream.advance(Outcome.READ, _RECORDS, lines)
                else:
                    stream.advance(Outcome.PASSED_OVER, _REPEATS, lines)
            position = end + 1
        return position

    def finish(self) -> None:
        traced = self.run.shared(Traced)
        for pid, trace in self._by_pid.items():
            compiles = list(trace.compiles.by_id.values())
            for compile in compiles:
                if not compile.has_ended:
                    trace.compiles.end(compile, None)
            if compiles:
                traced.by_pid[pid] = trace.process

    def _payload(self, header: str, printed: bytes) -> bytes:
        """`printed` has a newline and a tab before each line."""
        checksum = header[-34:-2]
        # Few payloads have tabs of their own, and deleting all is several times quicker.
        payload = printed[1:].replace(b"\t", b"")
        if _md5(payload) != checksum:
            payload = printed.replace(b"\n\t", b"\n")[1:]
            if _md5(payload) != checksum:
                self.run.warn(_BAD_CHECKSUM, self.stream.spot(0))
        return payload

    def _trace_of(self, writer: str) -> Trace:
        pid = int(writer) if int(writer) <= LARGEST_PID else None
        if pid not in self._by_pid:
            self._by_pid[pid] = Trace(self.run, self.run.new_process(self.stream.rank, pid))
        self._traces[writer] = self._by_pid[pid]
        return self._by_pid[pid]

    RULES = (Loop(_START.replace(r"(\d{1,20})", r"\d{1,20}"), take),)
