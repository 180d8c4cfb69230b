"""Stores SOT's messages, and hands those that tell something to whoever follows them."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sotlog.importing.formats.paddle.cache import Cache
from sotlog.importing.formats.paddle.compiles import Compiles
from sotlog.importing.formats.paddle.events import FRAMEWORK, ends_in_cut_number
from sotlog.importing.scanning.rows import LogSite, Spot, new_spot
from sotlog.importing.scanning.stream import Stream
from sotlog.logtext.paddle import guards, messages
from sotlog.recording.masking import masker
from sotlog.recording.secret_names import is_secret_name

_SITES = {level: LogSite(FRAMEWORK, "sot", "debug", level) for level in range(1, 6)}
_SHOWN_FROM = {2: ("subgraph", "fallback", "recompile"), 3: ("graph_break",)}
_REMEMBERED_CHARACTERS = 8 << 20
_BEFORE_FRAME = re.compile(rf"\n(?={re.escape(messages.FRAME_START)})")

_Action = tuple[Callable[..., None], tuple[str | None, ...]]


class _Passage(NamedTuple):
    """What one look-up of a frame prints. From the second step on, the text repeats exactly."""

    sites: list[LogSite]
    texts: list[str]
    # In lines.
    lengths: list[int]
    actions: list[_Action | None]


class Messages:
    def __init__(self, stream: Stream, cache: Cache, compiles: Compiles) -> None:
        self._stream, self._cache, self._compiles = stream, cache, compiles
        self._passages: dict[str, _Passage] = {}
        self._remembered = 0
        self.verbosity = 0

    def read(self, record: re.Match[str], at: Spot) -> None:
        """The events of a record follow its rows in `logs`."""
        sites: list[LogSite] = []
        texts: list[str] = []
        lengths: list[int] = []
        actions: list[_Action | None] = []
        for text in _BEFORE_FRAME.split(record[0].removesuffix("\n")):
            passage = self._passages.get(text) or self._parse(text)
            sites += passage.sites
            texts += passage.texts
            lengths += passage.lengths
            actions += passage.actions
        if ends_in_cut_number(record):
            actions[-1] = None
        numbers, times = self._lines(at, list(itertools.accumulate(lengths[:-1], initial=0)))
        self._stream.process.logs(sites, texts, at.log_file, numbers, times)
        spots = map(new_spot, zip(itertools.repeat(at.log_file), numbers, times))
        for action, spot in zip(actions, spots, strict=True):
            if action:
                action[0](spot, *action[1])

    def _lines(self, at: Spot, offsets: list[int]) -> tuple[Sequence[int], Sequence[int | None]]:
        """The number and time of each. Without a prefix, they follow from the first."""
        last = self._stream.spot(offsets[-1])
        if last == (at.log_file, at.log_line + offsets[-1], None) and at.time_ns is None:
            return [at.log_line + offset for offset in offsets], [None] * len(offsets)
        _, numbers, times = zip(*map(self._stream.spot, offsets), strict=True)
        return numbers, times

    def _parse(self, text: str) -> _Passage:
        passage, latest_step = _Passage([], [], [], []), None
        for name, verbosity, printed, parts in messages.split(text + "\n"):
            passage.sites.append(_SITES[verbosity])
            passage.texts.append(printed.rstrip())
            passage.lengths.append(printed.count("\n"))
            if not name:
                passage.actions.append(None)
                continue
            if name == "step" and latest_step is not None:  # Only the latest instruction matters.
                passage.actions[latest_step] = None
            latest_step = len(passage.actions) if name == "step" else None
            action = getattr(self._compiles, name, None) or getattr(self._cache, name)
            passage.actions.append((action, parts))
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


@functools.lru_cache(maxsize=64)
def _learn_from_guard(guard: str) -> None:
    """The cache's print of a guard has a value far from its name, where no pattern finds it."""
    if not _names_a_secret(guard):
        return
    terms = guards.printed_terms(guard)
    for failure in map(guards.printed_failure, filter(_names_a_secret, terms)):
        masker.concealed(failure.subject or "", failure.expected)
    # In a guard that was cut, any string may be the one.
    for value in () if terms else guards.compared_strings(guard):
        masker.learn(value)


def _names_a_secret(text: str) -> bool:
    return any(map(is_secret_name, set(guards.names_in(text))))
