"""A row of `logs` as people read it."""

import json
from collections.abc import Mapping
from typing import Any

_to_json = json.JSONEncoder(ensure_ascii=False).encode


def _value_text(value: Any) -> str:
    if type(value) in (int, float):
        return repr(value)
    is_a_word = isinstance(value, str) and value.isprintable() and value and " " not in value
    return str(value) if is_a_word else _to_json(value)


def clock(row: Mapping[str, Any]) -> str:
    return row["time"].astimezone().time().isoformat("milliseconds") if row["time"] else "-"


def message_lines(row: Mapping[str, Any]) -> list[str]:
    """The fields follow the message's first line, and a traceback its last."""
    fields = json.loads(row["fields"] or "{}")
    traceback = fields.pop("exception") if isinstance(fields.get("exception"), str) else ""
    first, *more = (row["message"] or "").split("\n")
    pairs = [f"{_value_text(name)}={_value_text(value)}" for name, value in fields.items()]
    return ["  ".join(filter(None, (first, " ".join(pairs)))), *more, *traceback.splitlines()]
