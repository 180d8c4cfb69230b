"""One cause of a difference, with what follows from it."""

from dataclasses import dataclass, field
from typing import Any

from sotlog.analysis.diff.evidence import Event
from sotlog.analysis.diff.graphs import Graph
from sotlog.analysis.prints import Print

FIELDS = (
    *("kind", "change", "category", "function", "file", "line", "source_line", "summary"),
    *("reason", "guard", "effects", "hint", "cost", "ranks"),
)
# An op that runs eagerly costs more than one that is compiled in a smaller graph.
EAGER_WEIGHT = 2


@dataclass(eq=False, kw_only=True)
class Finding:
    kind: str
    change: str
    category: str | None
    function: str | None
    file: str | None
    line: int | None
    summary: str
    source_line: str | None = None
    # The framework's own words.
    reason: str | None = None
    guard: str | None = None
    effects: list[str] = field(default_factory=list)
    hint: str | None = None
    # The ops that it splits, changes, compiles again or leaves to run eagerly.
    cost: int = 1
    # None where it is on all ranks, or the run has none.
    ranks: list[int] | None = None
    # It makes the newer run better.
    is_gain: bool = False
    events: list[Event] = field(default_factory=list)
    # The older and the newer subgraphs: those that it changes, and those that it cuts or joins.
    changed: list[tuple[list[Graph], list[Graph]]] = field(default_factory=list)
    split: list[tuple[list[Graph], list[Graph]]] = field(default_factory=list)

    def add_effect(self, text: str, cost: int = 0) -> None:
        self.cost += cost
        if text not in self.effects:
            self.effects.append(text)

    @property
    def prints(self) -> list[tuple[Print, Print]]:
        """Of each changed subgraph, the older and the newer IR."""
        pairs = (pair for old, new in self.changed for pair in zip(old, new, strict=False))
        return [(was.print, now.print) for was, now in pairs if was.print and now.print]

    def plain(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in FIELDS}
