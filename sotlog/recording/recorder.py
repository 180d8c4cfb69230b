"""Stamps, encodes and masks events, and hands them to the journal."""

import itertools
import os
import time
from collections.abc import Callable, Hashable, Mapping
from types import CodeType, FrameType
from typing import Any

import orjson

from sotlog.core import layout
from sotlog.core.errors import notify_once
from sotlog.core.interruptions import pass_on
from sotlog.core.untraced import Untraced
from sotlog.journal.format import Site, Stamp
from sotlog.recording import provenance
from sotlog.recording.arrays import array_stand_in
from sotlog.recording.identity import Run
from sotlog.recording.launchers import rank_of
from sotlog.recording.limits import EVENT, IR_EVENT, fits, is_cut, limit_of
from sotlog.recording.masking import DIGITS, masker
from sotlog.recording.objects import described
from sotlog.recording.origins import trampolines
from sotlog.recording.output import Output
from sotlog.recording.session import position, session, this_thread
from sotlog.recording.values import digest, message_text, plain, plain_columns

# The types passed through get one treatment, in `values`, whichever path an event takes.
ENCODING = (
    orjson.OPT_APPEND_NEWLINE
    | orjson.OPT_PASSTHROUGH_DATACLASS
    | orjson.OPT_PASSTHROUGH_DATETIME
    | orjson.OPT_PASSTHROUGH_SUBCLASS
)
_MAX_OUTLINES = 4096
_MAX_OUTLINE_BYTES = 1024
_MAX_SITES = 20_000
# `exec` can make code without end that all has one site.
_MAX_CODES_PER_SHORTCUT = 256

# Its time, depth, kind and fields.
PlainEvent = tuple[int, int, str, dict[str, Any]]


class Recording:
    """What one process has recorded into one run."""

    __slots__ = ("_seen", "_settings", "_site_numbers", "_sites", "counter", "output", "shortcuts")

    def __init__(self, run: Run, pid: int | None = None) -> None:
        """`pid` is that of the process whose events these are, if it is not this one."""
        # Here rather than at start-up, which would have to load the masker.
        run = run._replace(manifest=run.manifest._replace(run=plain(run.manifest.run)))
        self.output = Output(run, layout.new_process_name(rank_of(os.environ), pid or os.getpid()))
        self.counter = itertools.count()
        # Site numbers by logger and level, then by bytecode offset, then by the code's identity,
        # because hashing a code object takes longer than the rest of a log call.
        self.shortcuts: dict[Hashable, dict[int, list[tuple[CodeType, int]]]] = {}
        self._sites: dict[Site, int] = {}
        self._site_numbers = itertools.count(1)
        self._settings: dict[str, str] = {}
        self._seen: set[Hashable] = set()

    def event(self, kind: str, fields: dict[str, Any], time_ns: int | None = None) -> None:
        self._append(time_ns, kind, fields)

    def plain_events(self, events: list[PlainEvent]) -> None:
        """For what is written on every step, and holds only times and the names of code."""
        thread, step, call = this_thread.number, session.step, position.get()[0]
        for time_ns, depth, kind, fields in events:
            record = (next(self.counter), time_ns, thread, step, call, depth, kind, fields)
            try:
                self.output.quick_append(orjson.dumps(record, None, ENCODING))
            except (TypeError, ValueError) as error:
                pass_on(error)
                self.store(record)

    def log(self, site_number: int, message: object, fields: dict[str, Any]) -> None:
        self._append(None, site_number, fields, message_text(message))

    def log_at(self, stamp: Stamp, site: Site, message: str) -> None:
        """A line that was printed at another time, or by another process."""
        number = self.site_number(site)
        self.store((next(self.counter), *stamp, number, {}, message))

    def settings(self, values: Mapping[str, object]) -> None:
        """Record those that are new or have changed."""
        for key, value in values.items():
            if value is not None and self._settings.get(key) != str(value):
                self._settings[key] = str(value)
                self.event("setting", {"key": key, "value": str(value)})

    def text_event(self, kind: str, fields: dict[str, Any]) -> None:
        """An event with a long `text`, which is left out if this process has stored it before."""
        masked = plain(fields["text"], is_code=True, limit=IR_EVENT)
        if is_cut(masked):
            # No parser knows this dialect, so the part gets no ops and no fingerprint.
            fields |= {"text": masked, "dialect": f"{fields.get('dialect') or 'text'} (cut)"}
        fields["hash"] = digest(masked)
        if not self.is_first((kind, fields["hash"])):
            fields["text"] = None
        self.event(kind, fields)

    def is_first(self, key: Hashable) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def site_number(self, site: Site) -> int:
        number = self._sites.get(site)
        if number is None:
            if len(self._sites) >= _MAX_SITES:  # Generated code can make sites without end.
                self._sites.clear()
                self.shortcuts.clear()
                self.output.preamble.clear()
            number = next(self._site_numbers)
            with Untraced():
                line = orjson.dumps(
                    (*[None] * 6, number, plain_columns(site._asdict())), None, ENCODING
                )
                self.output.preamble.append(line)
                self.output.append(line)
            self._sites[site] = number
        return number

    def site_number_at(
        self, caller: FrameType, key: Hashable, site_of: Callable[..., Site], *arguments: object
    ) -> int:
        """The number of `site_of(caller, *arguments)`, worked out once for each place and key."""
        code, by_offset = caller.f_code, self.shortcuts.setdefault(key, {})
        candidates = by_offset.setdefault(caller.f_lasti, [])
        for known_code, number in candidates:
            if known_code is code:
                return number
        with Untraced():
            number = self.site_number(site_of(caller, *arguments))
        if code not in trampolines:
            candidates[_MAX_CODES_PER_SHORTCUT:] = [(code, number)]
        return number

    def _append(self, time_ns: int | None, *content: object) -> None:
        stamp = (next(self.counter), time_ns or time.time_ns(), this_thread.number, session.step)
        self.store(stamp + position.get() + content)

    def store(self, record: tuple[Any, ...], line: bytes | None = None) -> None:
        """Write a record in the journal's layout, whatever its values are.

        `line` is what orjson made of it, if the caller has tried that.
        """
        # A line with fewer bytes than an event may have items is within the limits.
        if line is None or len(line) > EVENT.items:
            try:
                is_whole = fits(record[7:])
                line = orjson.dumps(record, array_stand_in, ENCODING) if is_whole else None
            except TypeError as error:
                pass_on(error)
                line = None
        if line is None or not _is_faithful_and_harmless(line, record):
            with Untraced():
                line = _encode_with_care(record)
        try:
            self.output.quick_append(line)
            return
        except ValueError as error:
            pass_on(error)
        with Untraced():
            self.output.append(line)


def text_hash(text: str) -> str:
    return digest(plain(text, is_code=True))


def _is_faithful_and_harmless(line: bytes, record: tuple[Any, ...]) -> bool:
    if len(line) > _MAX_OUTLINE_BYTES and b"\\" in line:  # Such as IR, which is masked anyway.
        return False
    outline = line.translate(None, DIGITS)
    if outline in masker.harmless_outlines:
        return True
    nulls = masker.nulls_by_outline.get(outline)
    if nulls is None:
        if masker.may_hold_secret(outline):
            return False
        nulls = outline.count(b"null") - record[2:5].count(None)
        if len(masker.harmless_outlines) + len(masker.nulls_by_outline) >= _MAX_OUTLINES:
            masker.forget_outlines()
        if len(outline) <= _MAX_OUTLINE_BYTES:
            if not nulls:
                masker.harmless_outlines.add(outline)
                return True
            masker.nulls_by_outline[outline] = nulls
    # orjson writes NaN and infinity as null, so each null must be accounted for.
    for value in record[7].values():
        if value is None:
            nulls -= 1
    return nulls == 0


def _encode_with_care(record: tuple[Any, ...]) -> bytes:
    if isinstance(record[6], int):
        # The message comes first, so that the fields cannot use up its room.
        log = plain_columns({"message": record[8], "fields": record[7]})
        values = [log["fields"], log["message"]]
    else:
        values = [plain_columns(record[7], limit_of(record[6]))]
    return orjson.dumps((*record[:7], *values), None, ENCODING)


class Recorder:
    """Holds the current `Recording`, which begins with the first event."""

    __slots__ = ("current",)

    def __init__(self) -> None:
        self.current: Recording | None = None

    def active(self) -> Recording | None:
        """None while recording is off."""
        if self.current is None and session.run:
            with Untraced():
                self._begin()
        return self.current

    def _begin(self) -> None:
        if run := session.run:
            recording = Recording(run)
            process = provenance.describe_process(run.is_top, session.command)
            # No lock, which a signal handler could not wait for. Nothing else runs between this
            # test and the assignment, since they make no call.
            if self.current is None and session.run is run:
                self.current = recording
                recording.event("process", process)
                recording.settings(provenance.own_settings(session.settings))

    def event(self, kind: str, /, **fields: object) -> None:
        time_ns = time.time_ns()  # The first event waits for the recording to begin.
        if recording := self.active():
            given = {key: item for key, item in fields.items() if item is not None}
            recording.event(kind, given, time_ns)

    def log(self, site: Site, message: object, fields: dict[str, Any]) -> None:
        if recording := self.active():
            recording.log(recording.site_number(site), message, fields)

    def report(self, problem: str, topic: str | None = None) -> None:
        """A problem of sotlog's own becomes an event and a line on stderr, once."""
        if notify_once(plain(problem), topic):
            self.log(Site("recorder", None, "error", None, None, None, None), problem, {})

    def report_failure(self, what: str, error: BaseException) -> None:
        pass_on(error)
        try:
            with Untraced():
                reason = f"{type(error).__name__}: {described(error, str)}"
                self.report(f"{what} failed, and the program goes on. {reason}", topic=what)
        except Exception as failure:  # Out of stack or memory, with nowhere left to report it.
            pass_on(failure)
            return

    def leave_parent(self) -> None:
        """In a forked child: begin a recording of its own at its first event."""
        inherited, self.current = self.current, None
        if inherited:
            inherited.output.abandon()


recorder = Recorder()
