"""SOT's cache, as level 2 shows it: the versions of each code, their guards, and why they miss."""

from dataclasses import dataclass

from sotlog.importing.formats.paddle.events import Events
from sotlog.importing.scanning.rows import Spot
from sotlog.logtext.paddle import breaks
from sotlog.logtext.paddle.codes import Code
from sotlog.logtext.paddle.guards import Failure, printed_failure, printed_terms
from sotlog.recording.masking import masker
from sotlog.recording.values import shortened

# Paddle keeps 20.
_MOST_VERSIONS = 1000


@dataclass
class Version:
    compile_id: int
    number: int | None
    has_guards: bool = False


@dataclass
class _Miss:
    guard: str | None
    term: str | None = None
    raised: bool = False

    def failure(self) -> Failure | None:
        return printed_failure(self.term, raised=self.raised) if self.term else None

    def unchecked(self) -> int:
        """How many terms come after the one that failed."""
        terms = printed_terms(self.guard) if self.guard else []
        return len(terms) - terms.index(self.term) if self.term in terms else len(terms)


class Cache:
    def __init__(self, events: Events) -> None:
        self._events = events
        # The frame being looked up.
        self.code: Code | None = None
        self._misses: list[_Miss] = []
        # Only of code whose first call the log shows.
        self._versions: dict[Code | None, list[Version]] = {}
        self._refused: set[Code | None] = set()

    def look_up(self, code: Code | None) -> None:
        self.code, self._misses = code, []

    def hit(self, at: Spot, guard: str | None) -> None:
        self._tried(at, guard)
        self.code = None

    def missed(self, at: Spot, guard: str | None) -> None:
        self._tried(at, guard)
        self._misses[_MOST_VERSIONS:] = [_Miss(guard)]

    def missed_at(self, at: Spot, term: str, *, raised: bool = False) -> None:
        if not self._misses or self._misses[-1].term:
            self.missed(at, None)
        self._misses[-1].term, self._misses[-1].raised = term, raised

    def guard_raised(self, at: Spot, text: str) -> None:
        self.missed_at(at, text.partition(": ")[0], raised=True)

    def refused(self, at: Spot, what: str) -> None:
        """That repeats on every call, so say it once."""
        if self.code not in self._refused:
            self._refused.add(self.code)
            category, reason = "time_limit", breaks.TIME_LIMIT
            if what.startswith("cache size"):
                versions = self._versions.get(self.code, ())
                category, reason = "cache_full", breaks.cache_full(len(versions))
            place = self._events.place(self.code)
            self._events.add("fallback", at, **place, category=category, reason=reason)
        self.look_up(None)

    def add_version(self, at: Spot, compile_id: int, *, is_first: bool) -> Version:
        if is_first and self.code:
            self._versions[self.code] = []
            self._refused.discard(self.code)
        versions = self._versions.get(self.code)
        # An excerpt may begin among the misses.
        number = len(self._misses) if self.code and self._misses else None
        if number is None and versions is not None:
            number = len(versions)
        version = Version(compile_id, number)
        if versions is not None:
            versions[_MOST_VERSIONS:] = [version]
        if not is_first:
            self._add_recompile(at, version)
        self.look_up(None)
        return version

    def add_guards(self, at: Spot, code: Code | None, version: Version, guard: str) -> None:
        if not version.has_guards and (terms := printed_terms(guard)):
            self._events.add(
                "guard_set",
                at,
                function=code and code.function,
                version=version.number,
                expressions="\n".join(terms),
                compile_id=version.compile_id,
            )
        version.has_guards = True

    def _tried(self, at: Spot, guard: str | None) -> None:
        """Level 2 prints a version's guard only when it is tried, and they are tried in order."""
        versions, index = self._versions.get(self.code, ()), len(self._misses)
        if guard and index < len(versions) and not versions[index].has_guards:
            self.add_guards(at, self.code, versions[index], guard)

    def _add_recompile(self, at: Spot, version: Version) -> None:
        place = self._events.place(self.code)
        for number, miss in enumerate(self._misses):
            if miss.term:
                self._events.add(
                    "guard",
                    at,
                    function=place.get("function"),
                    expression=miss.term,
                    failed=True,
                    version=number if self.code else None,
                    compile_id=version.compile_id,
                )
        # Paddle stops at the first term that fails, so the nearest version is the one that got
        # furthest, and the newest among equals.
        explained = [miss for miss in reversed(self._misses) if miss.term]
        details: dict[str, object] = {}
        if explained and (failure := min(explained, key=_Miss.unchecked).failure()):
            expected = shortened(masker.concealed(failure.subject or "", failure.expected))
            details = {"cause": failure.cause, "guard": failure.expression}
            details |= {"subject": failure.subject, "expected": expected}
        self._events.add(
            "recompile",
            at,
            **place,
            **details,
            versions=version.number,
            compile_id=version.compile_id,
        )
