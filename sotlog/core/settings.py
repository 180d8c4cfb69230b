"""The typed settings, parsed from `SOTLOG*` variables."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sotlog.core.errors import notify_once
from sotlog.core.text import storable

DEFAULT_STORE = ".sotlog"
MAX_VERBOSITY = 5
LATEST = re.compile(r"latest(?:~(\d{1,30}))?")
ONLY_LOCAL = "runs are written to a local folder, from which `sotlog push` copies them to S3"

# `pathlib` leaves one slash of a URL's two.
_URL = r"(?i)s3:/|[a-z][a-z0-9+.-]+://"
_ON = ("1", "true", "yes", "on")
_OFF = ("0", "false", "no", "off")
_LEVELS = tuple(str(level) for level in range(MAX_VERBOSITY + 1))
_EXTRAS = {
    "ir": ("passes", "shapes"),
    "spans": _LEVELS,
    "native": tuple(str(level) for level in range(11)),
    "backward": ("grads",),
}
_EXTRA = re.compile(r"(\w+)\s*(?:\[([^\[\]]*)\])?")
_ITEM = re.compile(r"(?:[^,\[]++|\[[^\]]*+\]?)++")


class Settings(NamedTuple):
    enabled: bool = False
    dir: str = DEFAULT_STORE
    run: str | None = None
    run_id: str | None = None
    level: int | None = None
    collect: Mapping[str, frozenset[str]] = {}


def _parse_switch(text: str) -> bool:
    if text.lower() not in _ON + _OFF:
        raise ValueError(f"{', '.join(_ON)} to record, or {', '.join(_OFF)}")
    return text.lower() in _ON


def is_url(text: str) -> bool:
    return ":/" in text and bool(re.match(_URL, text))


def _parse_folder(text: str) -> str:
    if is_url(text):
        raise ValueError(f"a folder, since {ONLY_LOCAL}")
    return os.path.expanduser(text)


def _parse_name(text: str) -> str:
    if LATEST.fullmatch(text):
        raise ValueError("any name but latest and latest~N, which select runs by age")
    return storable(text)


def _parse_level(text: str) -> int:
    if text not in _LEVELS:
        raise ValueError(", ".join(_LEVELS))
    return int(text)


def _parse_extras(text: str) -> dict[str, frozenset[str]]:
    invalid = ValueError("a list of ir[passes,shapes], spans[0-5], native[0-10], backward[grads]")
    extras: dict[str, frozenset[str]] = {}
    for item in filter(None, map(str.strip, _ITEM.findall(text.lower()))):
        match = _EXTRA.fullmatch(item)
        if not match or match[1] not in _EXTRAS:
            raise invalid
        options = frozenset(filter(None, map(str.strip, (match[2] or "").split(","))))
        if not options.issubset(_EXTRAS[match[1]]):
            raise invalid
        extras[match[1]] = extras.get(match[1], frozenset()) | options
    return extras


# Per setting: its variable, and a parser whose ValueError lists the valid values.
VARIABLES: dict[str, tuple[str, Callable[[str], Any]]] = {
    "enabled": ("SOTLOG", _parse_switch),
    "dir": ("SOTLOG_DIR", _parse_folder),
    "run": ("SOTLOG_RUN", _parse_name),
    "run_id": ("SOTLOG_RUN_ID", storable),
    "level": ("SOTLOG_LEVEL", _parse_level),
    "collect": ("SOTLOG_COLLECT", _parse_extras),
}


def parse_settings(environ: Mapping[str, str]) -> tuple[Settings, list[str]]:
    """Also returns what is wrong with each bad value, which leaves the default."""
    values, problems = {}, []
    for field, (variable, parse) in VARIABLES.items():
        if text := environ.get(variable, "").strip():
            try:
                values[field] = parse(text)
            except ValueError as valid:
                shown = "a URL" if is_url(text) else repr(text)  # It may hold a key.
                problems.append(f"ignoring {variable}={shown}. Valid values: {valid}.")
    return Settings(**values), problems


def read_settings(environ: Mapping[str, str]) -> Settings:
    settings, problems = parse_settings(environ)
    for problem in problems:
        notify_once(problem)
    return settings
