"""The versions of one piece of code: the guards of each, and why each further one was made."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from sotlog.logtext.mindspore.guards import Fact, Failure, nearest_failure

# Each recompile is compared with so many versions, which keeps a storm of them linear.
_COMPARED = 128


class Spelling(NamedTuple):
    """How facts are stored. The recorder's own functions, which parsers cannot import."""

    concealed: Callable[[str, str], str | None]
    shortened: Callable[[str | None], object]
    is_user_file: Callable[[str], bool]
    stored_path: Callable[[str], str]
    # Puts names to variables.
    renamed: Callable[[Fact], Fact] = lambda fact: fact

    def masked(self, fact: Fact) -> Fact:
        fact = self.renamed(fact)
        value = self.concealed(fact.subject, fact.value) if fact.cause == "value" else fact.value
        return fact._replace(value=str(self.shortened(value))) if fact.is_shown else fact

    def expression(self, fact: Fact) -> str:
        return self.masked(fact).expression.replace("\n", "\\n")

    def place(self, location: tuple[str, int] | None) -> str:
        if location and self.is_user_file(location[0]):
            return f"{location[1]}:{self.stored_path(location[0])}"
        return ""


class Versions:
    """The methods that give columns describe the next version, and so come before `add`."""

    def __init__(self) -> None:
        self.count = 0
        self._facts: dict[int, list[Fact]] = {}

    def add(self, facts: Iterable[Fact]) -> None:
        self._facts[self.count] = list(facts)
        self._facts.pop(self.count - _COMPARED, None)
        self.count += 1

    def guard_set(
        self, guards: Mapping[Fact, tuple[str, int] | None], spelling: Spelling
    ) -> dict[str, object]:
        return {
            "version": self.count,
            "expressions": "\n".join(map(spelling.expression, guards)),
            "places": "\n".join(map(spelling.place, guards.values())),
        }

    def recompile(
        self, facts: Iterable[Fact], logged: Failure | None, spelling: Spelling
    ) -> tuple[dict[str, object], dict[str, object] | None]:
        """The columns of the recompile, and of the guard that failed if that is known."""
        failure = nearest_failure(list(self._facts.values()), list(facts), logged)
        if failure is None:
            return {"cause": "other", "versions": self.count}, None
        was, now = failure
        shown, guard = spelling.masked(was), spelling.expression(was)
        columns: dict[str, object] = {"cause": was.cause, "subject": shown.subject, "guard": guard}
        if was.is_shown:
            columns |= {"expected": shown.value, "actual": now and spelling.masked(now).value}
        holders = (version for version, held in self._facts.items() if was in held)
        failed = {"failed": True, "expression": guard, "version": max(holders, default=None)}
        return columns | {"versions": self.count}, failed
