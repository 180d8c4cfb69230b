"""Binds a plain command line to its command without typer.

Loading typer and its pydantic takes longer than answering a query. So typer is kept for
everything else: help, short options, and each line that needs an error message.
"""

import enum
import inspect
from collections.abc import Callable
from typing import Any, get_args

from sotlog.cli.options import flag_of

_LISTS = (list[str], list[str] | None)


def _kind(parameter: inspect.Parameter) -> Any:
    return get_args(parameter.annotation)[0]


def _bind(values: dict[str, Any], parameter: inspect.Parameter, text: str) -> None:
    kind = _kind(parameter)
    if kind in (str, str | None):
        values[parameter.name] = text
    elif kind in _LISTS:
        values.setdefault(parameter.name, []).append(text)
    elif isinstance(kind, enum.EnumType):
        values[parameter.name] = kind(text)
    else:
        raise ValueError(kind)


def bind_plainly(command: Callable[..., None], words: list[str]) -> dict[str, Any] | None:
    """The command's arguments, or None if the line is one for typer."""
    signature = inspect.signature(command)
    options = {
        flag_of(p.name): p for p in signature.parameters.values() if p.kind is p.KEYWORD_ONLY
    }
    arguments = [p for p in signature.parameters.values() if p.kind is not p.KEYWORD_ONLY]
    values: dict[str, Any] = {}
    remaining = iter(words)
    try:
        for word in remaining:
            flag, equals, value = word.partition("=")
            if word == "-" or not word.startswith("-"):
                takes_all = _kind(arguments[0]) in _LISTS
                _bind(values, arguments[0] if takes_all else arguments.pop(0), word)
            elif _kind(options[flag]) is bool and not equals:
                values[options[flag].name] = True
            else:
                _bind(values, options[flag], value if equals else next(remaining))
        signature.bind(**values)
    except (LookupError, StopIteration, TypeError, ValueError):
        return None
    return values
