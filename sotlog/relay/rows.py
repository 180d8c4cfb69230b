"""From printed bytes to rows of `logs`."""

import time

from sotlog.journal.format import Site, Stamp
from sotlog.logtext.glog import Record, Splitter
from sotlog.logtext.terminal import drawn_last, without_escapes
from sotlog.recording.line_masking import LineMasker
from sotlog.recording.masking import masker
from sotlog.recording.recorder import Recording

_LONGEST_LINE = 1 << 20


class Lines:
    """Cuts a stream into lines. `surrogateescape` lets them be printed again byte for byte."""

    def __init__(self) -> None:
        self._partial = b""

    def feed(self, data: bytes) -> list[str]:
        """Empty data ends the stream."""
        *lines, self._partial = (self._partial + data).split(b"\n")
        if self._partial and not data:
            lines.append(self._partial)
            self._partial = b""
        texts = [line.decode("utf-8", "surrogateescape") for line in lines]
        if len(self._partial) > _LONGEST_LINE:
            text = self._partial.decode("utf-8", "surrogateescape")
            end = masker.safe_split(text)
            texts.append(text[:end])
            self._partial = text[end:].encode("utf-8", "surrogateescape")
        return texts


def store(recording: Recording, item: Record | str, stream: str, stamp: Stamp) -> None:
    """A glog record has a time, thread and depth of its own."""
    if isinstance(item, str):
        if item.strip():
            recording.log_at(stamp, Site(stream, None, None, None, None, None, None), item)
        return
    stamp = stamp._replace(thread=item.thread, depth=stamp.depth + item.depth)
    if item.time:
        stamp = stamp._replace(time_ns=round(item.time.timestamp() * 1e6) * 1000)
    site = Site("native", None, item.level, None, item.file, item.line, None)
    recording.log_at(stamp, site, item.message)


def now() -> Stamp:
    return Stamp(time.time_ns(), None, None, None, 0)


class ConsoleStream:
    """Records stdout or stderr, in which glog records and anything else are mixed."""

    def __init__(self, recording: Recording, name: str) -> None:
        self._recording, self._name = recording, name
        self._lines, self._splitter = Lines(), Splitter(exclusive=False)
        self._masker = LineMasker()

    def feed(self, data: bytes, stamp: Stamp) -> None:
        for line in self._lines.feed(data):
            for item in self._splitter.feed(self._masker.masked(drawn_last(without_escapes(line)))):
                store(self._recording, item, self._name, stamp)

    def flush(self) -> None:
        for item in self._splitter.flush():
            store(self._recording, item, self._name, now())
