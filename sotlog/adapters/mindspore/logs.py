"""Reads MindSpore's C++ log: stores it, shows what is due, and hands it to the other hooks."""

import contextlib
import os
import threading
from collections.abc import Callable

from sotlog.adapters.hooks import contained
from sotlog.adapters.mindspore import passes
from sotlog.adapters.mindspore.glog import TOKENS_VARIABLE, Glog
from sotlog.adapters.mindspore.internals import module, on_leaving_trace
from sotlog.adapters.mindspore.rows import decoded, show, store
from sotlog.adapters.mindspore.standby import Standby
from sotlog.adapters.mindspore.streams import BeforeWrites
from sotlog.core.untraced import Untraced
from sotlog.logtext.mindspore.records import Record, split
from sotlog.recording.recorder import recorder
from sotlog.recording.session import position, session

_TOKENS = "graph_break,guard,recompiles,trace_source"
_READING = "reading MindSpore's log"

# Each gets the new records.
listeners: list[Callable[[list[Record]], None]] = []


class NativeLog:
    def __init__(self) -> None:
        self.glog = Glog()
        self._standby: Standby | None = None
        self._lock = threading.RLock()
        self._mutes = 0
        self._step = session.step
        self._has_tokens = False
        self._is_reading = False
        self._before_writes = BeforeWrites(self.catch_up)

    def stand_by(self) -> Standby:
        """From now on, the last records survive a crash."""
        if self._standby is None:
            with Untraced():
                self._standby = Standby(self.glog.file, self.glog.verbosity)
        return self._standby

    def ask_for_bytecode_reports(self) -> None:
        """There is no way to take that back."""
        chosen = os.environ.get(TOKENS_VARIABLE)
        verbosity = self.glog.verbosity
        if chosen and chosen not in verbosity.tokens:
            self.glog.verbosity = verbosity._replace(tokens=f"{verbosity.tokens},{chosen}")
            self.stand_by().describe(self.glog.verbosity)
        if self._has_tokens:
            return
        self._has_tokens = True
        os.putenv(TOKENS_VARIABLE, _TOKENS)
        try:
            module("_c_expression").update_pijit_default_config()
        finally:
            os.unsetenv(TOKENS_VARIABLE) if chosen is None else os.putenv(TOKENS_VARIABLE, chosen)

    def mute(self) -> None:
        with self._lock:
            self.read()
            self._mutes += 1
            if self._mutes == 1:
                self.stand_by().note_muted(True)
                with_passes = passes.are_wanted()
                self.glog.mute(with_timings=with_passes)
                self._before_writes.start()
                if with_passes:
                    passes.save_stages(self.stand_by().scratch)

    def unmute(self) -> None:
        with self._lock:
            try:
                if self._mutes == 1:
                    self.glog.unmute()
                    self._before_writes.stop()
                    passes.stop_saving_stages()
                self.read()
            finally:
                self._mutes = max(self._mutes - 1, 0)
                if not self._mutes:
                    self.stand_by().note_muted(False)

    def catch_up(self) -> None:
        """What was held back comes first. It never waits, as the caller may hold a lock too."""
        if self._mutes and self._lock.acquire(blocking=False):
            try:
                self.read()
            except Exception as error:
                recorder.report_failure(_READING, error)
            finally:
                self._lock.release()

    def read(self) -> None:
        with self._lock:
            if self._is_reading:  # Newer records would overtake those in hand.
                return
            # The step is known only if it was the same all along.
            step, self._step = self._step, session.step
            if not (data := self.glog.read()):
                return
            self._is_reading = True
            try:
                with Untraced():
                    self._pass_on(list(split(decoded(data))), step if step == self._step else None)
            finally:
                self._is_reading = False

    def _pass_on(self, records: list[Record], step: int | None) -> None:
        verbosity = self.glog.verbosity
        try:
            # Listeners come first, because they learn the secrets that a record may quote.
            for listener in listeners if session.run else ():
                with contained(_READING):
                    listener(records)
        finally:
            if self._mutes:
                show(records, verbosity)
        if not session.run:
            return
        is_everything = session.collects("native")
        kept = [record for record in records if is_everything or verbosity.writes(record)]
        if kept and (recording := recorder.active()):
            store(recording, kept, step, *position.get())

    def close(self) -> None:
        if self._standby:
            self._standby.dismiss()
            self._standby = None

    def leave_parent(self) -> None:
        self.glog.leave_parent()
        self._before_writes.stop()
        passes.stop_saving_stages()
        if self._standby:
            self._standby.abandon()


current: NativeLog | None = None
_is_possible = False


def opened() -> NativeLog | None:
    """A forked child gets its own when it first calls compiled code."""
    global current
    if current is None and _is_possible:
        with Untraced():
            current = NativeLog()
    return current


def install() -> None:
    global current, _is_possible
    current, _is_possible = NativeLog(), True
    session.on_end.append(_finish)
    os.register_at_fork(after_in_child=_leave_parent)
    on_leaving_trace.append(_catch_up)


def _catch_up() -> None:
    """A log call in generated code has its place only once that code's compile has been read."""
    if current:
        current.catch_up()


def _finish() -> None:
    if current:
        with contained(_READING):
            current.read()
            current.close()


def _leave_parent() -> None:
    global current
    inherited, current = current, None
    if inherited:
        with contextlib.suppress(OSError):
            inherited.leave_parent()
