"""Runs a callback just before the program's own output reaches the console."""

import io
import sys
from collections.abc import Callable
from typing import Any

from sotlog.adapters.hooks import surrounded


class BeforeWrites:
    """It shadows `write` on the files under stdout and stderr, which stay the same objects."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self._hooks: list[tuple[dict[str, Any], Callable[..., Any]]] = []
        for stream in (sys.__stdout__, sys.__stderr__):
            buffer = getattr(stream, "buffer", None)
            file = getattr(buffer, "raw", buffer)  # There is no buffer under `python -u`.
            if type(file) is io.FileIO and "write" not in vars(file):
                hook = surrounded(
                    file.write, lambda _: callback(), lambda *_: None, "the console hook", True
                )
                self._hooks.append((vars(file), hook))

    def start(self) -> None:
        for attributes, hook in self._hooks:
            attributes["write"] = hook

    def stop(self) -> None:
        for attributes, _ in self._hooks:
            attributes.pop("write", None)
