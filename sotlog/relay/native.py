"""Follows the file that a program's C++ code logs to. `sotlog.recording.native` starts it.

Being a process of its own, it still reads the last lines when the program has crashed.
"""

import contextlib
import json
import os
import re
import select
import sys
import time

from sotlog import boot
from sotlog.logtext.glog import Record, Splitter
from sotlog.recording.line_masking import LineMasker
from sotlog.recording.native import END, MARK, RECORDS_CONSOLE, free_space
from sotlog.recording.recorder import Recording
from sotlog.recording.session import session
from sotlog.relay import rows

_CHUNK = 1 << 20
_POLL_S = 0.005


class _Relay:
    def __init__(self, recording: Recording, always_printed: str) -> None:
        self._recording = recording
        self._always_printed = re.compile(always_printed)
        self._splitter = Splitter(exclusive=True)
        self._masker = LineMasker()
        self._stamp = rows.now()
        self._last_hidden: Record | None = None
        self._ended = False

    def line(self, line: str) -> None:
        text, marked, mark = line.partition(MARK)
        if text or not marked:
            self._pass_on(self._splitter.feed(text))
        if marked:
            self.flush()
            self._ended = mark == END
            with contextlib.suppress(ValueError):
                step, call, depth = json.loads(mark)
                self._stamp = self._stamp._replace(step=step, call=call, depth=depth)

    def flush(self) -> None:
        self._pass_on(self._splitter.flush())

    def finish(self) -> None:
        # What the C++ runtime says as it dies reads like more of the last record.
        if not self._ended and self._last_hidden:
            _show(self._last_hidden.printed[1:])
        self._recording.output.close()

    def _pass_on(self, items: list[Record | str]) -> None:
        for item in items:
            self._last_hidden = None
            if isinstance(item, str):
                _show([item])
            elif item.level != "info" or self._always_printed.search(item.message):
                _show(item.printed)
            else:
                self._last_hidden = item
            if self._last_hidden or RECORDS_CONSOLE not in os.environ:
                stamp = self._stamp._replace(time_ns=time.time_ns())
                stored = self._masker.masked(item) if isinstance(item, str) else item
                rows.store(self._recording, stored, "stderr", stamp)


def _show(lines: list[str]) -> None:
    with contextlib.suppress(OSError):
        sys.stderr.buffer.writelines(
            f"{line}\n".encode("utf-8", "surrogateescape") for line in lines
        )
        sys.stderr.buffer.flush()


def main(spool: int, lifeline: int, pid: int, always_printed: str) -> None:
    boot.start()
    assert session.run
    relay, lines = _Relay(Recording(session.run, pid), always_printed), rows.Lines()
    offset, writer_is_gone = 0, False
    while True:
        data = os.pread(spool, _CHUNK, offset)
        if not data and not writer_is_gone:
            relay.flush()
            writer_is_gone = bool(select.select([lifeline], [], [], _POLL_S)[0])
            continue
        for line in lines.feed(data):
            relay.line(line)
        if not data:
            break
        offset += len(data)
        free_space(spool, offset)
    relay.flush()
    relay.finish()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
