"""Turns each record of torch's trace into events."""

import threading
from typing import Any

import orjson

from sotlog.adapters.torch import compiles, guards, places
from sotlog.adapters.torch.attempt import Attempt
from sotlog.adapters.torch.settings import record_configs
from sotlog.core.untraced import Untraced
from sotlog.logtext.torch import records
from sotlog.logtext.torch.guards import parse_failures
from sotlog.recording.recorder import Recording, recorder


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.phases = records.Phases()


_this_thread = _ThisThread()
# By torch's id. The backward graph is compiled later, under the id of its forward graph.
_attempts: dict[str | None, Attempt] = {}


def receive(recording: Recording, metadata: dict[str, Any], payload: str | None) -> None:
    name, body = records.name_and_body(metadata)
    if records.REDUNDANT.fullmatch(name):
        return
    native_id, text = records.compile_id_of(metadata), payload or ""
    with Untraced():
        # A compile's first record is the beginning of its outermost timer.
        begins = name == "chromium_event" and '"name": "dynamo",' in text and '"ph": "B"' in text
        if begins and native_id and (arguments := compiles.compile_arguments()):
            started_ns = records.timer_ns(orjson.loads(text))
            _attempts[native_id] = compiles.begin(recording, native_id, started_ns, arguments)
        attempt = _attempts.get(native_id)
        if attempt:
            attempt.catch_up(metadata.get("attempt", 0))
        if not _take_general(recording, attempt, name, body, text) and not (
            attempt and _take(attempt, name, body, text)
        ):
            extra = {**metadata, "payload": payload}
            recording.event("unknown", {"name": f"torch.{name}", "extra": extra})


def _take_general(
    recording: Recording, attempt: Attempt | None, name: str, body: Any, text: str
) -> bool:
    """Records that mean something outside a compile too."""
    compile_id = attempt and attempt.compile_id
    if name == "chromium_event":
        if phase := _this_thread.phases.feed(timer := orjson.loads(text)):
            columns = {**phase._asdict(), "compile_id": compile_id}
            recording.event("phase", columns, records.timer_ns(timer))
    elif lookup := records.CACHE_LOOKUP.fullmatch(name):
        columns = records.cache_lookup(lookup[1], lookup[2], text)
        function = attempt and attempt.start.function
        recorder.event("cache_lookup", **columns, function=function, compile_id=compile_id)
    elif "compilation_metrics" in name:
        if attempt and not attempt.has_ended and name == "compilation_metrics":
            compiles.end(attempt, body)
        record_configs(recording, body)
    else:
        return False
    return True


def _take(attempt: Attempt, name: str, body: Any, text: str) -> bool:
    if name in records.STAGES:
        stage, dialect = records.stage_of(name, text)
        if attempt.has_ended:
            compiles.record_stage(attempt, stage, dialect, text)
        else:
            attempt.prints.append((stage, dialect, text))
    elif name == "recompile_reasons":
        attempt.failures = parse_failures(text)
    elif name == "dynamo_start":  # It is not sent when the recompile limit is reached.
        if attempt.failures:
            guards.record_recompile(attempt, compiles.compile_arguments() or {})
    elif name == "dynamo_graph_break_reason" and not attempt.has_ended:
        compiles.note_break(attempt, text)
    elif name == "dynamo_cpp_guards_str":
        guards.record_guards(attempt, text)
    elif (symbol := records.symbol_columns(name, body)) and not attempt.has_ended:
        attempt.symbols.append(symbol | places.user_line(body.get("user_stack")))
    else:
        return False
    return True
