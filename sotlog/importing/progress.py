"""Tells on stderr how far a long import has come."""

import os
import sys
import time
from collections.abc import Sequence

from sotlog.importing.files import LogFile

_QUIET_S = 1.0
_ON_A_TERMINAL_S = 0.2
_IN_A_FILE_S = 5.0


class Progress:
    def __init__(self, files: Sequence[LogFile]) -> None:
        self._is_measurable = all(file.can_be_reread for file in files)
        self._total = sum(os.path.getsize(file.path) for file in files if file.can_be_reread)
        self._done: dict[str, int] = {}
        self._is_terminal = sys.stderr.isatty()
        self._pause_s = _ON_A_TERMINAL_S if self._is_terminal else _IN_A_FILE_S
        self._next = time.monotonic() + max(_QUIET_S, self._pause_s)
        self._shown = ""

    def update(self, file: LogFile, bytes_read: int | None, rows: int) -> None:
        if bytes_read is not None:
            self._done[file.path] = bytes_read
        if time.monotonic() < self._next:
            return
        self._next = time.monotonic() + self._pause_s
        self._shown = f"importing: {rows:,} rows"
        if self._is_measurable and self._total:
            share = min(sum(self._done.values()) / self._total, 1)
            self._shown += f", {share:.0%} of {self._total / 1e6:,.0f} MB"
        sys.stderr.write(f"\r{self._shown}" if self._is_terminal else f"{self._shown}\n")
        sys.stderr.flush()

    def close(self) -> None:
        if self._is_terminal and self._shown:
            sys.stderr.write(f"\r{' ' * len(self._shown)}\r")
            sys.stderr.flush()
