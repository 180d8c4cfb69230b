"""A JSON object on each line, as structlog's JSONRenderer writes."""

import functools
import re
from typing import Any

import orjson

from sotlog.importing.formats.json_values import parsed_whole
from sotlog.importing.scanning.rows import LogSite, Spot
from sotlog.importing.scanning.rules import Reader, Rule
from sotlog.importing.scanning.stream import CONSOLE
from sotlog.importing.text.prefixes import time_ns_of
from sotlog.recording.messages import level_name

# EventRenamer moves the message, by convention to one of these.
_MESSAGE_KEYS = ("event", "message", "msg")
_RUN = 100
_site = functools.lru_cache(maxsize=4096)(LogSite)


def _taken(event: dict[str, Any], kind: type, *keys: str) -> Any:
    """A field of the program's own may have the name of one that a processor adds."""
    for key in keys:
        if type(event.get(key)) is kind:
            return event.pop(key)
    return None


def _time_ns(event: dict[str, Any]) -> int | None:
    stamp, time_ns = event.get("timestamp"), None
    if isinstance(stamp, str):
        time_ns = time_ns_of(stamp)
    elif isinstance(stamp, int | float) and 1e9 < stamp < 9e9:
        time_ns = round(stamp * 1e6) * 1000
    if time_ns:
        del event["timestamp"]
    return time_ns


class JsonLinesReader(Reader):
    ONLY_LOGS = True
    LANDMARK = r'\{"(?:event|timestamp|level)": ?"'

    def read(self, record: re.Match[str], at: Spot) -> None:
        for offset, line in enumerate(record[0][:-1].split("\n")):
            at = self.stream.spot(offset)
            try:
                event = parsed_whole(line, at)
            except ValueError:
                event = {}
            if "event" in event or (
                "level" in event and not event.keys().isdisjoint(_MESSAGE_KEYS)
            ):
                self._store(event, at)
            else:
                self.stream.process.log(CONSOLE, line, at)
        self.stream.check_for_landmarks(record[0])

    def _store(self, event: dict[str, Any], at: Spot) -> None:
        level, line = _taken(event, str, "level", "log_level"), None
        if file := _taken(event, str, "pathname") or (
            "lineno" in event and _taken(event, str, "filename")
        ):
            file, line = self.run.stored_path(file), _taken(event, int, "lineno")
        logger, function = _taken(event, str, "logger"), _taken(event, str, "func_name")
        site = _site(
            "structlog", logger, level and level_name(level), None, file or None, line, function
        )
        at = Spot(at.log_file, at.log_line, _time_ns(event) or at.time_ns)
        message = _taken(event, str, *_MESSAGE_KEYS)
        self.stream.process.log(site, message, at, orjson.dumps(event).decode())

    RULES = (Rule("JSON lines", r'\{"', rf'(?:\{{".*\}} *\n){{1,{_RUN}}}', read),)
