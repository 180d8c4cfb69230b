"""Tells on stderr how far a long push has come."""

import sys
import threading
import time

_ON_A_TERMINAL_S = 0.2
_IN_A_FILE_S = 5.0


class Progress:
    def __init__(self, runs: int) -> None:
        self._runs, self._done, self._files, self._bytes = runs, 0, 0, 0
        self._is_terminal = sys.stderr.isatty()
        self._pause_s = _ON_A_TERMINAL_S if self._is_terminal else _IN_A_FILE_S
        self._next = time.monotonic() + self._pause_s
        self._shown = ""
        self._lock = threading.Lock()

    def add(self, *, runs: int = 0, files: int = 0, size: int = 0) -> None:
        with self._lock:
            self._done += runs
            self._files += files
            self._bytes += size
            if time.monotonic() >= self._next:
                self._next = time.monotonic() + self._pause_s
                self._shown = (
                    f"pushing: {self._done:,} of {self._runs:,} runs, "
                    f"{self._files:,} files, {self._bytes / 1e6:,.1f} MB"
                )
                self._write(f"\r{self._shown}" if self._is_terminal else f"{self._shown}\n")

    def close(self) -> None:
        if self._is_terminal and self._shown:
            self._write(f"\r{' ' * len(self._shown)}\r")

    def _write(self, text: str) -> None:
        sys.stderr.write(text)
        sys.stderr.flush()
