"""What Dynamo reports of one frame, as the columns of events. Live and imported alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sotlog.logtext.torch.breaks import Reason
from sotlog.logtext.torch.guards import COMMENT, Failure, guarded_string, place_in, real_cause

Columns = dict[str, object]
# From the end of a path, which is all that a guard has, to the stored path.
FullPath = Callable[[str | None], str | None]


@dataclass(kw_only=True)
class FrameNotes:
    # How many versions of the frame came before.
    version: int = 0
    failures: list[Failure] = field(default_factory=list)
    # What belongs to the latest pass. Dynamo starts again after a break, and for other reasons.
    restarts: int = 0
    prints: list[Any] = field(default_factory=list)
    symbols: list[Any] = field(default_factory=list)
    stage_counts: dict[str, int] = field(default_factory=dict)
    has_ended: bool = False

    def catch_up(self, restarts: int) -> None:
        if restarts > self.restarts:
            self.restarts = restarts
            self.start_again()

    def start_again(self) -> None:
        self.prints, self.symbols = [], []

    def numbered(self, stage: str) -> str:
        """Under DDP one captured graph is lowered in several pieces."""
        count = self.stage_counts[stage] = self.stage_counts.get(stage, 0) + 1
        return stage if count == 1 else f"{stage}_{count}"

    def fallback(self, reason: Reason, cause: Reason | None) -> tuple[str, str, str | None]:
        """Its category, explanation and detail. `cause` is the break that led to it."""
        if reason.fallback_category != "cache_full":
            return reason.fallback_category, reason.explanation, cause and cause.explanation
        explanation = (
            f"The limit of {self.version} versions is reached, "
            "so a call that matches none of them runs eagerly."
        )
        detail = self.failures[0].guard.expression if self.failures else None
        return "cache_full", explanation, detail

    def real_failure(self, earlier_causes: set[str | None]) -> Failure:
        """`earlier_causes` has the subjects of this frame's recompiles, and gains this one."""
        if self.version == 1:
            earlier_causes.clear()
        failure = real_cause(self.failures, earlier_causes)
        earlier_causes.add(failure.subject)
        return failure

    def failed_guards(self, full_path: FullPath) -> Iterator[Columns]:
        for failed in self.failures:
            file = full_path(failed.guard.file)
            yield {
                "expression": failed.guard.expression,
                "failed": True,
                "version": failed.version,
                "file": file,
                "line": failed.guard.line if file else None,
            }

    def recompile(self, failure: Failure, concealed: Callable[[str, str | None], Any]) -> Columns:
        """`concealed` gets a subject and its value, and returns what may be stored of that."""
        subject = failure.subject if failure.cause == "value" else None
        return {
            "cause": failure.cause,
            "guard": failure.guard.expression,
            "subject": failure.subject,
            "expected": concealed(subject or "", failure.expected),
            "actual": concealed(subject or "", failure.actual),
            "versions": len(self.failures),
        }

    def guard_set(
        self, guards: list[str], full_path: FullPath, concealed: Callable[[str, str], object]
    ) -> Columns:
        parts = [guard.partition(COMMENT) for guard in guards]
        expressions, comments = [part[0].rstrip() for part in parts], [part[2] for part in parts]
        for expression in expressions:
            # After a break the same secret is guarded again, under the name of a local variable.
            if expression.endswith(("'", '"')) and (string := guarded_string(expression)):
                concealed(*string)
        places = {}
        for comment in set(comments):
            ending, line = place_in(comment)
            places[comment] = f"{line}:{file}" if (file := full_path(ending)) else ""
        return {
            "version": self.version,
            "expressions": "\n".join(expressions),
            "places": "\n".join(map(places.__getitem__, comments)),
        }
