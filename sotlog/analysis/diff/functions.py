"""Which function of one run is which of the other, and what was edited in it."""

import difflib
import functools
import posixpath
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from sotlog.analysis.diff.evidence import Evidence, Function
from sotlog.analysis.diff.pairing import grouped, pair_off
from sotlog.analysis.diff.source import Alignment, Edit, Source, align

# Beyond so many candidates, a function that was both renamed and edited counts as new.
_MOST_COMPARISONS = 2_500
_LEAST_LIKENESS = 0.6


@dataclass(eq=False)
class _Known:
    function: Function
    # Several where a name is defined twice, as `<lambda>` is.
    sources: list[Source] = field(default_factory=list)
    fingerprints: set[str] = field(default_factory=set)

    @property
    def body(self) -> tuple[Hashable, ...]:
        return tuple(item.shape for source in self.sources for item in source.statements)


def _known_functions(evidence: Evidence) -> dict[Function, _Known]:
    known: dict[Function, _Known] = {}
    for row in evidence.sources:
        function = row["file"], row["function"]
        source = Source(row["function"], row["file"], row["line"] or 1, row["text"])
        known.setdefault(function, _Known(function)).sources.append(source)
    for compile in evidence.compiles:
        for event in compile.events:
            for function in (event.home, event.frame) if event.file else ():
                if function not in known:
                    known[function] = _Known(function)
            if event.fingerprint and event.file:
                known[event.home].fingerprints.add(event.fingerprint)
    return known


def _alike(old: list[_Known], new: list[_Known]) -> Iterable[tuple[_Known, _Known]]:
    if len(old) * len(new) > _MOST_COMPARISONS:
        return
    bodies = {known: known.body for known in (*old, *new)}
    likeness = {
        (was, now): difflib.SequenceMatcher(None, bodies[was], bodies[now]).ratio()
        for was in old
        for now in new
        if bodies[was] and bodies[now]
    }
    taken: set[_Known] = set()
    for pair in sorted(likeness, key=lambda pair: -likeness[pair]):
        if likeness[pair] >= _LEAST_LIKENESS and taken.isdisjoint(pair):
            taken.update(pair)
            yield pair


class Functions:
    """A function's key is what it is called in the newer run."""

    def __init__(self, old: Evidence, new: Evidence) -> None:
        self._old, self._new = _known_functions(old), _known_functions(new)
        pairs, only_old, only_new = pair_off(
            self._old.values(),
            self._new.values(),
            lambda known: known.function,
            lambda known: (posixpath.basename(known.function[0] or ""), known.function[1]),
            lambda known: known.function[1],
            lambda known: known.body or None,
            lambda known: frozenset(known.fingerprints) or None,
        )
        pairs += _alike(only_old, only_new)
        self._keys = {was.function: now.function for was, now in pairs}
        self._formerly = {now.function: was for was, now in pairs}
        self._names = {was[1]: now[1] for was, now in self._keys.items()}
        self._by_name = grouped(self._new, lambda function: function[1])
        self._alignments: dict[Function, Alignment] = {}

    def key(self, function: Function, *, is_new: bool) -> Function:
        return function if is_new else self._keys.get(function, function)

    def name(self, name: str | None, *, is_new: bool) -> str | None:
        """Calls and inlines are recorded by name alone."""
        return name if is_new else self._names.get(name, name)

    def named(self, name: str | None) -> list[Function]:
        return self._by_name.get(name, [])

    def source(self, function: Function, line: int | None, *, is_new: bool) -> Source | None:
        known = (self._new if is_new else self._old).get(function)
        sources = known.sources if known else []
        return next((s for s in sources[::-1] if line is None or s.line <= line), None)

    def sources(self, *, is_new: bool) -> Iterator[Source]:
        return (s for known in (self._new if is_new else self._old).values() for s in known.sources)

    def around(self, file: str | None, line: int | None) -> Source | None:
        """The innermost function of the newer run that holds the line."""
        holding = (s for s in self._sources_by_file.get(file, ()) if s.text_at(line) is not None)
        return max(holding, key=lambda source: source.line, default=None)

    @functools.cached_property
    def _sources_by_file(self) -> dict[str | None, list[Source]]:
        return grouped(self.sources(is_new=True), lambda source: source.file)

    def _versions(self, key: Function) -> list[tuple[Source | None, Source]]:
        old = self._formerly[key].sources if key in self._formerly else None
        new = self._new[key].sources if key in self._new else []
        pairs, _, only_new = pair_off(old or [], new, lambda s: s.text, lambda _: True)
        # Without the older source, nothing is known of edits.
        return [*pairs, *((None, now) for now in only_new if old != [])]

    def rewritten(self) -> list[tuple[Source, Source]]:
        """The older and the newer source of each function whose text differs."""
        versions = (pair for key in self._formerly for pair in self._versions(key))
        return [(was, now) for was, now in versions if was and was.text != now.text]

    def _alignment(self, key: Function) -> Alignment:
        if key not in self._alignments:
            kept, edits = self._alignments[key] = Alignment({}, [])
            for was, now in self._versions(key):
                alignment = align(was, now)
                kept.update(alignment.kept)
                edits += alignment.edits
        return self._alignments[key]

    def edits(self, key: Function) -> list[Edit]:
        """The whole of a new function is one edit."""
        old, new = self._formerly.get(key), self._new.get(key)
        if old and new and [s.text for s in old.sources] == [s.text for s in new.sources]:
            return []
        return self._alignment(key).edits

    def edit_at(self, function: Function, line: int | None, *, is_new: bool) -> Edit | None:
        edits = self.edits(self.key(function, is_new=is_new))
        return next((edit for edit in edits if edit.holds(function[0], line, is_new=is_new)), None)

    def position(self, function: Function, line: int | None, *, is_new: bool) -> Hashable:
        """Equal in both runs for the same statement, or the same edit. None without source."""
        source = self.source(function, line, is_new=is_new)
        statement = source.statement_at(line) if source else None
        if statement is None:
            return None
        if edit := self.edit_at(function, line, is_new=is_new):
            return edit
        kept = self._alignment(self.key(function, is_new=is_new)).kept
        return statement if is_new else kept.get(statement)
