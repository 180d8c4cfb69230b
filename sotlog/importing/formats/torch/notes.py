"""What a log has told of one compile."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sotlog.importing.scanning.rows import Spot
from sotlog.logtext.torch.breaks import Break, Frame, Reason
from sotlog.logtext.torch.frames import Columns, FrameNotes


@dataclass
class Code:
    """A frame of Dynamo's, which all its versions share."""

    start: Frame | None = None
    has_version: bool = False
    earlier_causes: set[str | None] = field(default_factory=set)


@dataclass(kw_only=True)
class Compile(FrameNotes):
    compile_id: int
    native_id: str
    subgraph: str
    code: Code
    at: Spot
    failures_at: Spot | None = None
    stop: tuple[Spot, Break] | None = None
    guards: tuple[Spot, list[str]] | None = None
    lookups: list[tuple[Spot, Columns]] = field(default_factory=list)


class Failed(NamedTuple):
    """Why a compile gave no code."""

    reason: Reason
    # Of an error. None where Dynamo only gave up.
    error: str | None
    is_survived: bool


class End(NamedTuple):
    at: Spot
    duration_ms: float | None = None
    op_num: int | None = None
    failed: Failed | None = None
    # Whether a compile without a graph is known to have made none.
    shows_graphs: bool = True
