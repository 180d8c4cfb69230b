"""Stores SOT's messages, and hands those that tell something to whoever follows them."""

import re
from collections.abc import Callable
from typing import NamedTuple

from sotlog.importing.formats.paddle.cache import Cache
from sotlog.importing.formats.paddle.compiles import Compiles
from sotlog.importing.formats.paddle.events import FRAMEWORK
from sotlog.importing.scanning.rows import LogSite, Spot
from sotlog.importing.scanning.stream import Stream
from sotlog.logtext.paddle import guards, messages
from sotlog.recording.masking import is_secret_name, masker

_SITES = {level: LogSite(FRAMEWORK, "sot", "debug", level) for level in range(1, 6)}
_SHOWN_FROM = {2: ("compile", "subgraph", "fallback", "recompile"), 3: ("graph_break",)}
_REMEMBERED_CHARACTERS = 8 << 20


class _Passage(NamedTuple):
    """What one look-up of a frame prints. From the second step on, the text repeats exactly."""

    sites: list[LogSite]
    texts: list[str]
    # Of each message, and then of the end, in lines.
    offsets: list[int]
    # Each has the number of messages up to its own.
    actions: list[tuple[int, Callable[..., None], tuple[str | None, ...]]]


class Messages:
    def __init__(self, stream: Stream, cache: Cache, compiles: Compiles) -> None:
        self._stream, self._cache, self._compiles = stream, cache, compiles
        self._passages: dict[str, _Passage] = {}
        self._remembered = 0
        self.verbosity = 0

    def read(self, record: re.Match[str], at: Spot) -> None:
        spot_of, log, base = self._stream.spot, self._stream.process.log, 0
        first, *others = record[0].split("\n" + messages.FRAME_START)
        texts = [first, *(messages.FRAME_START + other for other in others)]
        for index, text in enumerate(texts):
            text += "\n" if index < len(others) else ""
            sites, lines, offsets, actions = self._passages.get(text) or self._parse(text)
            done = 0
            for count, action, parts in actions:
                for done in range(done, count):
                    log(sites[done], lines[done], at := spot_of(base + offsets[done]))
                done = count
                action(at, *parts)
            for done in range(done, len(lines)):
                log(sites[done], lines[done], spot_of(base + offsets[done]))
            base += offsets[-1]

    def _parse(self, text: str) -> _Passage:
        passage, previous = _Passage([], [], [0], []), ""
        for name, verbosity, printed, parts in messages.split(text):
            passage.sites.append(_SITES[verbosity])
            passage.texts.append(printed.rstrip())
            passage.offsets.append(passage.offsets[-1] + printed.count("\n"))
            if name:
                if name == previous == "step":  # Only the latest instruction matters.
                    passage.actions.pop()
                action = getattr(self._compiles, name, None) or getattr(self._cache, name)
                passage.actions.append((len(passage.texts), action, parts))
                previous = name
                self._note(verbosity)
            if name in ("hit", "missed", "guarded") and parts[0]:
                _learn_from_guard(parts[0])
        for name in filter(is_secret_name, messages.names_on_stack(text)):
            for value in messages.constants_named(name, text):
                masker.learn(value)
        self._remembered += len(text)
        if self._remembered > _REMEMBERED_CHARACTERS:
            self._passages, self._remembered = {}, len(text)
        self._passages[text] = passage
        return passage

    def _note(self, verbosity: int) -> None:
        for level in range(self.verbosity + 1, verbosity + 1):
            self._stream.run.reports.update(_SHOWN_FROM.get(level, ()))
            self.verbosity = level


def _learn_from_guard(guard: str) -> None:
    """The cache's print of a guard has a value far from its name, where no pattern finds it."""
    if any(map(is_secret_name, set(guards.names_in(guard)))):
        for term in guards.printed_terms(guard):
            failure = guards.printed_failure(term)
            masker.concealed(failure.subject or "", failure.expected)
