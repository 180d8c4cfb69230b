"""Folds recompiles under the break or the earlier recompile that they follow from."""

from collections.abc import Hashable, Iterator

from sotlog.analysis.diff.evidence import Function
from sotlog.analysis.diff.finding import EAGER_WEIGHT, Finding
from sotlog.analysis.diff.recompiles import Recompiles
from sotlog.analysis.diff.sites import LIMITS, Site
from sotlog.analysis.diff.stops import Stop, Stops
from sotlog.analysis.wording import named

# So many times more recompiles for another cause leave none to be blamed on a rare one.
_SWAMPING = 3


def _kind_of(group: Recompiles) -> Hashable:
    """What stays the same if a break moves these into another function."""
    first = group.first
    return first.category, first.actual if first.category == "value" else None


def _marks(group: Recompiles) -> Iterator[Hashable]:
    """Recompiles with a mark in common have one cause, such as a ragged batch."""
    first, kind = group.first, (group.side, group.first.category)
    if first.call is None:
        return
    if first.category in ("shape", "dtype", "mode"):
        yield *kind, "in call", first.call
    if first.category == "shape":
        yield *kind, "as often", group.count
    elif first.actual is not None:
        yield *kind, group.count, first.expected, first.actual


class RecompileCauses:
    def __init__(self, groups: list[Recompiles], stops: Stops) -> None:
        self.findings: list[Finding] = []
        # By function, its first recompiles and the finding that has them.
        self.of_function: dict[Function, tuple[Finding, Recompiles]] = {}
        self._stops = stops
        self._behind_limit: dict[tuple[Function, bool], tuple[Finding, Recompiles]] = {}
        self._most_rounds: dict[tuple[Function, bool], int] = {}
        for group in groups:
            key = group.key, group.side.is_new
            self._most_rounds[key] = max(self._most_rounds.get(key, 0), group.rounds)
        self._by_mark: dict[Hashable, Finding] = {}
        # The kinds of recompiles that each stop accounts for.
        self._caused: set[tuple[Finding, Hashable]] = set()
        # Those that may only have moved to the other side of a break come last.
        for group in sorted(groups, key=lambda group: (bool(self._across(group)), group.first.seq)):
            self._take(group)
        for site in (*stops.sites.only_new, *stops.sites.only_old):
            if site.category in LIMITS:
                self._take_limit(site)

    def _take(self, group: Recompiles) -> None:
        first, marks = group.first, list(_marks(group))
        finding = next(filter(None, map(self._by_mark.get, marks)), None)
        if finding is None and self._needs_a_break(group):
            stop = self._stops.behind(group.side, first)
            finding = stop.finding if stop else None
        if finding is None and self._is_hidden_in_the_other_run(group):
            return
        if finding:
            self._caused.add((finding, _kind_of(group)))
            is_rest = first.compile.start.continuation
            place = "the rest of " * bool(is_rest) + named(first.function)
            finding.add_effect(group.describe(place), group.cost)
        else:
            self.findings.append(finding := group.finding())
        self._by_mark |= dict.fromkeys(marks, finding)
        self.of_function.setdefault(group.key, (finding, group))
        if group.rounds == self._most_rounds[group.key, group.side.is_new]:
            self._behind_limit[group.key, group.side.is_new] = finding, group

    def _is_hidden_in_the_other_run(self, group: Recompiles) -> bool:
        """There the same change had no recompile of its own to show, for a worse reason."""
        theirs = self._most_rounds.get((group.key, not group.side.is_new), 0)
        return theirs >= _SWAMPING * group.rounds or any(
            (stop.makes_eager and (stop.site.side.is_new or group.rounds == 1))
            or (stop.finding, _kind_of(group)) in self._caused
            for stop in self._across(group)
        )

    def _across(self, group: Recompiles) -> list[Stop]:
        """The stops that the run without these recompiles has in their function."""
        return [s for s in self._stops.reaching(group.key) if s.site.side is not group.side]

    def _needs_a_break(self, group: Recompiles) -> bool:
        """Whether these would not occur if the function were compiled whole."""
        first = group.first
        is_rest = first.compile.start.continuation
        if is_rest is None or self._stops.is_by_product(group.side, first):
            return True
        # An argument or a global that changes is guarded with or without a break.
        source, variable = group.side.source(first), group.variable
        is_given = source and source.statements and variable and variable not in source.assigned
        return is_rest and not (is_given and first.category == "value" and not group.others)

    def _take_limit(self, site: Site) -> None:
        own = site.finding("added" if site.side.is_new else "removed")
        cause, group = self._behind_limit.get((site.key, site.side.is_new), (None, None))
        if cause and group:
            text = own.summary if site.side.is_new else "no longer reaches a limit"
            cause.add_effect(
                f"{named(own.function)} {text}", EAGER_WEIGHT * group.first.compile.op_num
            )
        else:
            self.findings.append(own)
