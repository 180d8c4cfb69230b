"""The rows of an import, on their way to the writer."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from sotlog.core.errors import SotlogError
from sotlog.importing.limits import MOST_PROCESSES
from sotlog.importing.scanning.account import Account, Outcome
from sotlog.importing.scanning.places import Places

Shared = TypeVar("Shared")


class Spot(NamedTuple):
    """Where a record stands, and when it was printed if the log says so."""

    log_file: str
    log_line: int
    time_ns: int | None = None


# Several times quicker than calling the class.
new_spot: Callable[[tuple[str, int, int | None]], Spot] = functools.partial(tuple.__new__, Spot)


class LogSite(NamedTuple):
    """The columns of `logs` that many rows share. Reuse the object, since it is sent once."""

    source: str
    logger: str | None = None
    level: str | None = None
    verbosity: int | None = None
    file: str | None = None
    line: int | None = None
    function: str | None = None
    depth: int | None = None
    thread: int | None = None


class LogColumns(NamedTuple):
    seq: list[int]
    log_file: list[str]
    log_line: list[int]
    time: list[int | None]
    site: list[LogSite]
    message: list[str | None]
    # JSON.
    fields: list[str | None]

    @staticmethod
    def empty() -> "LogColumns":
        return LogColumns._make([] for _ in LogColumns._fields)


class Batch(NamedTuple):
    """The new rows of one process."""

    number: int
    rank: int | None
    pid: int | None
    logs: LogColumns
    # By kind.
    events: dict[str, list[dict[str, Any]]]


class Process:
    """A process that printed something. Its rank and pid may be set when they turn up."""

    def __init__(self, number: int, rank: int | None, pid: int | None = None) -> None:
        self.number, self.rank, self.pid = number, rank, pid
        self.new_compile_id = itertools.count().__next__
        self.first_compile: Spot | None = None
        self._sent_rank = rank
        self._seq = 0
        self._logs = LogColumns.empty()
        self._events: dict[str, list[dict[str, Any]]] = {}

    def event(self, kind: str, at: Spot, /, **fields: object) -> None:
        """Any kind in `schemas/`. The writer masks its texts, and hashes those of `ir`."""
        fields["log_file"], fields["log_line"], fields["time"] = at
        if "seq" not in fields:
            fields["seq"] = self._seq
            self._seq += 1
        try:
            self._events[kind].append(fields)
        except KeyError:
            self._events[kind] = [fields]
            if kind == "compile":
                self.first_compile = self.first_compile or at

    def reserve_seq(self) -> int:
        """For an event that has its place now, and its columns later."""
        self._seq += 1
        return self._seq - 1

    def log(self, site: LogSite, message: str | None, at: Spot, fields: str | None = None) -> None:
        logs = self._logs
        logs.seq.append(self._seq)
        logs.log_file.append(at[0])
        logs.log_line.append(at[1])
        logs.time.append(at[2])
        logs.site.append(site)
        logs.message.append(message)
        logs.fields.append(fields)
        self._seq += 1

    def logs(
        self,
        sites: LogSite | Iterable[LogSite],
        messages: Sequence[str],
        log_file: str,
        log_lines: Iterable[int],
        times_ns: Iterable[int | None] | None = None,
    ) -> None:
        """Many rows at a fraction of the cost of `log`."""
        logs, count = self._logs, len(messages)
        sites = [sites] * count if isinstance(sites, LogSite) else list(sites)
        times, lines = [None] * count if times_ns is None else list(times_ns), list(log_lines)
        if not count == len(sites) == len(times) == len(lines):
            raise AssertionError("the columns differ in length")
        logs.seq.extend(range(self._seq, self._seq + count))
        logs.log_file.extend([log_file] * count)
        logs.log_line.extend(lines)
        logs.time.extend(times)
        logs.site.extend(sites)
        logs.message.extend(messages)
        logs.fields.extend([None] * count)
        self._seq += count

    def take_batch(self) -> Batch | None:
        if (
            not self._logs.seq
            and not self._events
            and (self.rank == self._sent_rank or not self._seq)
        ):
            return None
        self._sent_rank = self.rank
        batch = Batch(self.number, self.rank, self.pid, self._logs, self._events)
        self._logs, self._events = LogColumns.empty(), {}
        return batch


class ImportedRun:
    """What all the files of an import share."""

    def __init__(self, root: str) -> None:
        self.account = Account()
        self.stored_path = Places(root).stored_path
        self.processes: list[Process] = []
        # The kinds of event that the logs would show if there were any. `diff` compares only these.
        self.reports: set[str] = set()
        self._shared: dict[object, Any] = {}

    def new_process(self, rank: int | None, pid: int | None = None) -> Process:
        if len(self.processes) >= MOST_PROCESSES:
            raise SotlogError(
                f"the logs are of more than the limit of {MOST_PROCESSES:,} processes."
            )
        self.processes.append(Process(len(self.processes), rank, pid))
        return self.processes[-1]

    def shared(self, make: Callable[[], Shared]) -> Shared:
        """What a format carries from file to file. It is made once."""
        if make not in self._shared:
            self._shared[make] = make()
        return self._shared[make]  # type: ignore[no-any-return]

    def warn(self, what: str, at: Spot) -> None:
        """Equal warnings are counted, so `what` holds nothing of the one case."""
        self.account.entry(at.log_file, Outcome.WARNING, what, at.log_line).count += 1

    def note(self, what: str, at: Spot) -> None:
        self.account.entry(at.log_file, Outcome.NOTE, what, at.log_line).count += 1

    def take_batches(self) -> list[Batch]:
        return [batch for process in self.processes if (batch := process.take_batch())]
