"""Diverts what C and C++ code writes to `stderr` into a file, which a relay process follows.

Only the C library's `stderr` stream is replaced. File descriptor 2 stays as it is, so Python's
output, its terminal and its child processes are untouched. A file never makes its writer wait.
"""

import contextlib
import ctypes
import json
import os
import socket
import tempfile

from sotlog.recording.helpers import LONGEST_WAIT_S, start_helper
from sotlog.recording.session import position, session

# Begins a line for the relay itself: the step, call and depth from here on, or END.
MARK = "\x01sotlog "
END = "end"
# Set by `sotlog run`, which records whatever the relay shows.
RECORDS_CONSOLE = "SOTLOG_CONSOLE"
_UNBUFFERED = 2
_PUNCH_HOLE_KEEPING_SIZE = 3


def free_space(spool: int, end: int) -> None:
    """Give back the disk space of what has been read, while the file is still being written."""
    ctypes.CDLL(None).fallocate(
        spool, _PUNCH_HOLE_KEEPING_SIZE, ctypes.c_int64(0), ctypes.c_int64(end)
    )


class Diversion:
    def __init__(self, always_printed: str) -> None:
        """`always_printed` matches the info records that the console shows at any verbosity."""
        libc = ctypes.CDLL(None)
        libc.fdopen.restype = ctypes.c_void_p
        self._stderr = ctypes.c_void_p.in_dll(libc, "stderr")
        self._console = self._stderr.value
        # It has no name and is outside the store, because nothing in it is masked yet.
        with tempfile.TemporaryFile("ab+") as file:
            self._spool = os.dup(file.fileno())
        self._lifeline, theirs = socket.socketpair()
        with theirs:
            shared = (self._spool, theirs.fileno())
            arguments = (*shared, os.getpid(), always_printed)
            if not start_helper("sotlog.relay.native", *arguments, wait=False, pass_fds=shared):
                raise OSError("cannot start the process that reads native logs")
        # Never closed: another thread may be writing to it when the diversion ends.
        stream = ctypes.c_void_p(libc.fdopen(self._spool, b"a"))
        libc.setvbuf(stream, None, _UNBUFFERED, ctypes.c_size_t(0))
        self._stderr.value = stream.value
        session.on_move.append(self._mark_position)
        self._mark_position()

    def _mark_position(self) -> None:
        self._mark(json.dumps([session.step, *position.get()]))

    def _mark(self, text: str) -> None:
        with contextlib.suppress(OSError):
            os.write(self._spool, f"{MARK}{text}\n".encode())

    def end(self) -> None:
        """Waits a little for the relay, so that its rows are sealed with the rest."""
        self._stderr.value = self._console
        self._mark(END)
        with contextlib.suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)
            self._lifeline.settimeout(LONGEST_WAIT_S)
            self._lifeline.recv(1)
        self.abandon()

    def abandon(self) -> None:
        """As a forked child must, which leaves the relay to its parent."""
        self._stderr.value = self._console
        session.on_move.remove(self._mark_position)
        self._lifeline.close()
