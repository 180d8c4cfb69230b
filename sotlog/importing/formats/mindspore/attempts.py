"""What a log says of one compile, which depends on the switches that were on."""

import enum
from dataclasses import dataclass, field

from sotlog.importing.scanning.rows import Spot
from sotlog.logtext.mindspore.captures import Capture, CodeName
from sotlog.logtext.mindspore.guards import Fact
from sotlog.logtext.mindspore.records import Record, Source
from sotlog.logtext.mindspore.tracebacks import NO_GRAPH, Row

NAMELESS = CodeName("", "", -1)
# The status of a compile whose end the switches did not show.
UNKNOWN = "unknown"


class Stage(enum.IntEnum):
    """The order of a compile's records. One that goes back in it begins the next compile."""

    FAILED_GUARD = enum.auto()
    RECOMPILE = enum.auto()
    START = enum.auto()
    TRACE = enum.auto()
    PASSES = enum.auto()
    SAVED = enum.auto()
    TRACEBACK = enum.auto()
    GUARDS = enum.auto()


@dataclass
class Shown:
    """What the log of a process has proved to show."""

    # The cache's messages are warnings.
    warnings: bool = False
    # PIPELINE's info, which names each graph.
    graphs: bool = False
    # Reports that a token of MS_JIT_BYTECODE_LOGS asks for.
    reports: bool = False
    # A record at the end of each bytecode compile.
    ends: bool = False

    def learn(self, source: Source) -> None:
        self.warnings |= source.level in ("DEBUG", "INFO", "WARNING", "V1")
        self.graphs |= (source.module, source.level) == ("PIPELINE", "INFO")
        self.reports |= (source.module, source.level) == ("PI", "DEBUG")


@dataclass
class Attempt:
    at: Spot
    last: Spot
    stage: Stage
    capture: Capture
    mode: str = "bytecode"
    code: CodeName = NAMELESS
    started: Spot | None = None
    ended: Spot | None = None
    # False if the log stops before another compile begins.
    is_over: bool = True
    # The functions that logged its start. Each does so once.
    announcers: set[str | None] = field(default_factory=set)
    # The text about the guard that failed, and the record that says that it is a recompile.
    failure: str | None = None
    recompiled: Spot | None = None
    # By slot, where a warning names a variable.
    variables: dict[int, str] = field(default_factory=dict)
    stopped: Spot | None = None
    # Breaks before the last. Without a start or an end, they are of other compiles.
    earlier_stops: list[tuple[Capture, Spot]] = field(default_factory=list)
    # A branch that could not be decided, which is all that MindSpore 2.7 says of a break's place.
    branch: tuple[str, int] | None = None
    lookups: list[tuple[Record, Spot]] = field(default_factory=list)
    timings: list[tuple[Record, Spot]] = field(default_factory=list)
    # The name of each graph.
    graphs: list[tuple[str, Spot]] = field(default_factory=list)
    row: Row | None = None
    guards: str | None = None
    has_no_guards: bool = False
    # In AST mode, what tells this version from others.
    facts: list[Fact] = field(default_factory=list)
    error: str | None = None

    @property
    def is_bounded(self) -> bool:
        """Whether all of it is known to be one compile."""
        return bool(self.started or self.ended)

    def may_make_graph(self, mode: str) -> bool:
        if self.is_bounded:
            return self.mode == mode and not self.ended
        return not self.graphs and not (self.stopped and mode == "ast")

    def status(self, shown: Shown) -> str | None:
        """None if it did not end."""
        capture, row = self.capture, self.row
        if self.mode == "ast":
            if self.ended or self.graphs:
                return "compiled"
            return "failed" if self.error or self.is_over else None
        if capture.error or capture.stopped_in_loop or (row and row.gave_up):
            return "fallback"
        if self.graphs:
            return "compiled"
        if not (self.ended or self.is_over):
            return None if shown.ends or shown.graphs else UNKNOWN
        if row:
            return "skipped" if row.stop == NO_GRAPH else "compiled"
        # Without a break, it may be a fallback whose break is not shown.
        return "skipped" if self.has_no_guards or (shown.graphs and capture.stop) else UNKNOWN
