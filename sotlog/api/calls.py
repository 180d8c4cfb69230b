"""`sotlog.step`, `sotlog.enabled` and `sotlog.emit`."""

from typing import Any

from sotlog.core import schema
from sotlog.core.errors import notify_once
from sotlog.core.untraced import Untraced
from sotlog.journal.format import Site
from sotlog.recording.deferred import Caller, constant_while_tracing, delivered_by, when_stale
from sotlog.recording.limits import limit_of
from sotlog.recording.recorder import Recording, recorder, text_hash
from sotlog.recording.session import position, session
from sotlog.recording.values import plain, plain_columns, shortened

_INT64 = range(-(2**63), 2**63)
_NON_FINITE = ("NaN", "Infinity", "-Infinity")


@constant_while_tracing
def enabled(level: int) -> bool:
    """Whether a `log.v` call of this verbosity would be recorded here and now."""
    return session.enabled(level)


def _deliver_step(caller: Caller, n: int | None) -> None:
    step(n)


@delivered_by(_deliver_step)
def step(n: int | None) -> None:
    """Stamp the events that follow with this step, in all threads. None stops the stamping."""
    if type(n) is not int or n not in _INT64:
        with Untraced():
            n = _whole_number(n)
    session.step = n
    if session.on_move:
        session.move_to(*position.get())


when_stale[step] = lambda: step(None)


def _whole_number(value: object) -> int | None:
    # `plain` describes a tensor without waiting for its device.
    number = plain(value)
    if isinstance(number, float) and number.is_integer():
        number = int(number)
    if isinstance(number, int) and number in _INT64:
        return int(number)
    if value is not None and session.run:
        notify_once(f"sotlog.step takes a whole number, not {type(value).__name__}.")
    return None


def _deliver_event(caller: Caller | None, kind: str, /, **fields: Any) -> None:
    try:
        with Untraced():
            if recording := recorder.active():
                given = plain_columns(fields, limit_of(kind))
                _record(recording, kind, given, bool(caller and caller.traced))
    except Exception as error:
        recorder.report_failure("sotlog.emit", error)


@delivered_by(_deliver_event)
def emit(kind: str, /, **fields: Any) -> None:
    """Record an event of any kind in `schemas/`.

    What does not fit the schema is reported once on stderr, and kept in the `extra` column.
    """
    if session.run:
        _deliver_event(None, kind, **fields)


def _fits(value: object, column: schema.Column) -> bool:
    if column.type == "float" and value in _NON_FINITE:
        return True
    if isinstance(value, bool) and column.type in ("int", "float"):
        return False
    if not isinstance(value, schema.TYPES[column.type].python):
        return False
    return column.type != "int" or value in _INT64


def _record(recording: Recording, kind: str, given: dict[str, Any], traced: bool) -> None:
    table = schema.kinds().get(kind)
    if table is None:
        known = ", ".join(name for name, found in schema.kinds().items() if not found.internal)
        shown = shortened(str(kind))
        notify_once(f"emit: there is no kind {shown!r}, so it is kept as is. Kinds: {known}.")
        recording.event("unknown", {"name": str(kind), "extra": given})
        return
    columns = {column.name: column for column in table.fields}
    fields: dict[str, Any] = {}
    extra: dict[str, Any] = {"traced": True} if traced else {}
    for name, value in given.items():
        column = columns.get(name)
        if column and (value is None or _fits(value, column)):
            fields[name] = value
            continue
        extra[name] = value
        problem = f"must be {column.type}" if column else "is not one of its fields"
        notify_once(
            f"emit({kind!r}): {shortened(name)} {problem}, so it is kept apart. "
            f"See `sotlog schema {table.name}`."
        )
    if kind == "log":
        site = Site._make(map({"source": "sotlog", "traced": traced, **fields}.get, Site._fields))
        own = fields.get("fields") or {}
        own = own if isinstance(own, dict) else {"fields": own}
        recording.log(recording.site_number(site), fields.get("message"), {**own, **extra})
        return
    if extra:
        fields["extra"] = extra
    if kind == "ir" and fields.get("text"):
        recording.text_event(kind, fields)
        return
    if kind == "source" and fields.get("text"):
        fields["hash"] = text_hash(fields["text"])
    recording.event(kind, fields)
