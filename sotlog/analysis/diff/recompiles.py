"""Recompiles, grouped by the function and by what changed."""

import collections
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from sotlog.analysis.diff.finding import Finding
from sotlog.analysis.diff.hints import advice
from sotlog.analysis.diff.pairing import grouped, pair_off
from sotlog.analysis.diff.sides import Alike, Side
from sotlog.analysis.diff.source import Source, Statement
from sotlog.analysis.wording import change_of
from sotlog.core.text import counted

_NAME = re.compile(r"(?<![\w'<])[A-Za-z_]\w*|'\w*'")
# What a log has in place of a variable's name.
_SLOT = re.compile(r"<variable \d+>")
_ROOT_NAME = re.compile(r"(?:(?:len|type)\()?(\w+)")


@dataclass(eq=False)
class Recompiles(Alike):
    # How many the other run has of these.
    others: int = 0

    @property
    def count(self) -> int:
        return max(collections.Counter(event.process for event in self.events).values())

    @property
    def rounds(self) -> int:
        """Those of the piece that has most, since a new break only adds a piece."""
        return max(collections.Counter((e.process, e.line) for e in self.events).values())

    @property
    def variable(self) -> str | None:
        found = _ROOT_NAME.match(self.first.subject or "")
        return found and found[1]

    @property
    def words(self) -> list[str]:
        return _NAME.findall(self.first.subject or "")

    @property
    def cost(self) -> int:
        each = sum(max(event.compile.op_num, 1) for event in self.events) / len(self.events)
        return round(each * (self.count - self.others))

    def _how_often(self) -> str:
        calls = self.side.call_counts.get(self.side.name(self.first.compile.entry), 0)
        process = self.first.process
        in_calls = len({event.call for event in self.events if event.process == process})
        if self.others:
            old, new = (self.others, self.count) if self.side.is_new else (self.count, self.others)
            return f"{counted(new, 'time')} instead of {old}"
        is_always = in_calls >= 2 and in_calls == calls - 1
        times = {1: "once", 2: "twice"}.get(self.count, f"{self.count} times")
        return f"on every call ({times})" if is_always else times

    def describe(self, place: str = "") -> str:
        first = self.first
        change = change_of(first.category, first.subject, first.expected, first.actual)
        is_gone = not self.side.is_new and not self.others
        if is_gone:
            return (
                f"{place} no longer recompiles: it did {self._how_often()}, when {change}".lstrip()
            )
        return f"{place} recompiles {self._how_often()}, because {change}".lstrip()

    def _readers(self, source: Source) -> list[Statement]:
        """The statements that read the subject, edited ones first."""
        # Objects have other names in other functions, and their members do not.
        last = self.words[-1:]
        found = [s for s in source.statements if s.computes and last and last[0] in s.exact]
        home = source.file, source.function
        return sorted(found, key=lambda s: not self.side.edit_at(home, s.first_line))

    def _read_elsewhere(self) -> Iterator[str]:
        sources = self.side.functions.sources(is_new=self.side.is_new)
        member = self.words[-1:]
        for source in (s for s in sources if member and member[0] in s.text):
            for statement in self._readers(source)[:1]:
                yield f"it is read in {source.function}, {source.file}:{statement.first_line}"

    def finding(self) -> Finding:
        first, is_new = self.first, self.side.is_new
        line, source, effects = first.line, self.side.source(first), []
        if source:
            # An argument is named by the signature, and a value by the line that reads it.
            if first.category in ("value", "object"):
                readers = self._readers(source)
                line = readers[0].first_line if readers else line
                effects = [] if readers else list(itertools.islice(self._read_elsewhere(), 1))
            line = source.past_decorators(line)
        return Finding(
            kind="recompile",
            change="changed" if self.others else "added" if is_new else "removed",
            category=first.category,
            function=first.function,
            file=first.file,
            line=line,
            source_line=source.text_at(line) if source else None,
            summary=self.describe(),
            effects=effects,
            guard=first.detail,
            hint=advice("recompile", first.category).hint if is_new else None,
            cost=self.cost,
            is_gain=not is_new,
            events=self.events,
        )


def _groups(side: Side) -> list[Recompiles]:
    alike = grouped(side.events["recompile"], lambda e: (e.home, e.category, e.subject))
    return [Recompiles(side, events) for events in alike.values()]


def _may_stand_for(with_slots: str, subject: str) -> bool:
    pattern = r"(?:\w+|<[^>]*>)".join(map(re.escape, _SLOT.split(with_slots)))
    return bool(re.fullmatch(pattern, subject))


def _is_same_subject(old: Recompiles, new: Recompiles) -> bool:
    """Two names are one value only if the older name has gone."""
    was, now = old.first.subject or "", new.first.subject or ""
    if was == now or old.first.category != "value":
        return True
    if bool(_SLOT.search(was)) != bool(_SLOT.search(now)):
        return _may_stand_for(was, now) or _may_stand_for(now, was)
    if _NAME.sub("_", was) != _NAME.sub("_", now):
        return False
    gone = set(old.words) - set(new.words)
    source = new.side.source(new.first)
    return not source or all(gone.isdisjoint(statement.exact) for statement in source.statements)


def changed_recompiles(old: Side, new: Side, *, strict: bool) -> Iterator[Recompiles]:
    """Each from the side that has more of them.

    Unless `strict`, a small difference does not count, since data and its order decide it.
    """
    same_calls = old.call_counts == new.call_counts

    def differs(fewer: int, more: int) -> bool:
        if strict:
            return more > fewer
        return more >= 1.5 * fewer if same_calls else more >= max(2 * fewer, fewer + 2)

    pairs, only_old, only_new = pair_off(
        _groups(old),
        _groups(new),
        lambda group: (group.key, group.first.category, group.first.subject),
        # A variable was renamed, or another of those that change together is checked first.
        lambda group: (group.key, group.first.category),
    )
    yield from (*only_new, *only_old)
    for pair in pairs:
        if not _is_same_subject(*pair):
            yield from pair
            continue
        fewer, more = sorted(pair, key=lambda group: group.rounds)
        if differs(fewer.rounds, more.rounds) and fewer.count < more.count:
            more.others = fewer.count
            yield more
