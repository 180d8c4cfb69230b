"""A process that waits for this one to die, and then deals with the log that was not yet read."""

import contextlib
import json
import mmap
import os
import socket
import tempfile

from sotlog.logtext.mindspore.console import Verbosity
from sotlog.recording.helpers import start_helper

# The shared page: whether the console is muted, and then a line of JSON.
_PAGE = 4096


class Standby:
    def __init__(self, log_file: int, verbosity: Verbosity) -> None:
        """The two processes share the position in `log_file`."""
        # For raw files. It is made when needed, and removed by the other process.
        self.scratch = os.path.join(tempfile.gettempdir(), f"sotlog-{os.urandom(8).hex()}")
        self._lifeline, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as page:
            os.write(page.fileno(), bytes(_PAGE))
            self._page = mmap.mmap(page.fileno(), _PAGE)
            self.describe(verbosity)
            shared = (log_file, theirs.fileno(), page.fileno())
            arguments = (*shared, os.getpid(), self.scratch)
            start_helper("sotlog.relay.mindspore", *arguments, wait=False, pass_fds=shared)

    def describe(self, verbosity: Verbosity) -> None:
        line = f"{json.dumps(verbosity)}\n".encode()
        self._page[1 : len(line) + 1] = line

    def note_muted(self, is_muted: bool) -> None:
        self._page[0] = is_muted

    def dismiss(self) -> None:
        with contextlib.suppress(OSError):
            self._lifeline.send(b"x", socket.MSG_NOSIGNAL)
        self.abandon()

    def abandon(self) -> None:
        self._lifeline.close()
