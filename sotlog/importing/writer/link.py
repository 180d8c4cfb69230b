"""Starts the writer and feeds it, so that parsing and writing each have a core."""

import contextlib
import pickle
import queue
import subprocess
import threading
from pathlib import Path
from typing import Any, NamedTuple

from sotlog.core.errors import SotlogError
from sotlog.core.layout import Manifest
from sotlog.importing.scanning.rows import Batch
from sotlog.recording.helpers import helper_command, helper_environment
from sotlog.recording.masking import masker

# Each holds the rows of a megabyte of text.
_WAITING_MESSAGES = 12


class Packed(NamedTuple):
    """A `Batch`, as the writer holds it until enough have come."""

    number: int
    rank: int | None
    pid: int | None
    data: bytes


class Rows(NamedTuple):
    batches: list[Packed]
    # Values that the logs have shown to be secrets.
    secrets: list[str]


class Ending(NamedTuple):
    """The last message. Without it the writer leaves nothing behind."""

    command: str
    reports: list[str]
    account: list[dict[str, Any]]


def _pickled(value: object) -> bytes:
    return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)


class Writer:
    def __init__(self, store: Path, manifest: Manifest) -> None:
        self.rows_sent = 0
        self._process = subprocess.Popen(
            helper_command("sotlog.importing.writer.main"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Arrow's own allocator keeps what it frees.
            env=helper_environment() | {"ARROW_DEFAULT_MEMORY_POOL": "system"},
        )
        self._messages: queue.Queue[bytes | None] = queue.Queue(_WAITING_MESSAGES)
        self._has_failed = False
        self._sender = threading.Thread(target=self._pass_on, daemon=True)
        self._sender.start()
        self._put((store, manifest))

    def send(self, batches: list[Batch]) -> None:
        if self._has_failed:
            self._outcome()
        if batches:
            packed = [Packed(b.number, b.rank, b.pid, _pickled(b)) for b in batches]
            self._put(Rows(packed, masker.known_values))
        for batch in batches:
            self.rows_sent += len(batch.logs.seq) + sum(map(len, batch.events.values()))

    def finish(self, ending: Ending) -> dict[str, int]:
        """Returns the number of rows of each table, once the run is in the store."""
        self._put(ending)
        return self._outcome()

    def close(self) -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                self._messages.get_nowait()
        self._messages.put(None)
        self._sender.join()
        self._process.wait()
        assert self._process.stdout
        self._process.stdout.close()

    def _put(self, message: object) -> None:
        self._messages.put(_pickled(message))

    def _pass_on(self) -> None:
        assert self._process.stdin
        messages = iter(self._messages.get, None)
        try:
            with self._process.stdin as pipe:
                for message in messages:
                    pipe.write(message)
                    pipe.flush()
        except OSError:
            self._has_failed = True
            for _ in messages:
                continue

    def _outcome(self) -> dict[str, int]:
        assert self._process.stdout
        try:
            outcome: dict[str, int] | str = pickle.load(self._process.stdout)
        except EOFError:
            outcome = f"the process that writes the run ended with status {self._process.wait()}."
        if isinstance(outcome, str):
            raise SotlogError(outcome)
        return outcome
