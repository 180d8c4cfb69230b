"""What is learnt during one compile. Most of it counts only once the outcome is known."""

import threading
from dataclasses import dataclass, field
from typing import Any

from sotlog.adapters.compiler.compiles import Compile
from sotlog.adapters.paddle.internals import FRAMEWORK, module
from sotlog.adapters.paddle.settings import record_settings
from sotlog.recording.origins import Origin


def begin_compile(compile: Compile, mode: str, *, continuation: bool = False) -> None:
    record_settings(compile.recording)
    tracer = module("base.framework")._dygraph_tracer()
    amp_level = tracer and tracer._amp_level.name
    compile.begin(FRAMEWORK, mode, continuation=continuation, amp_level=amp_level)


@dataclass
class Translation(Compile):
    """A compile by SOT."""

    # Where the frame is being split. Generating code then renumbers its instructions.
    break_position: Origin | None = None
    broke_ns: int | None = None
    graph_break: dict[str, object] | None = None
    fallback: dict[str, object] | None = None
    graphs: list[Any] = field(default_factory=list)
    rejected_graphs: list[Any] = field(default_factory=list)
    inlines: list[dict[str, object]] = field(default_factory=list)
    guard_terms: list[str] = field(default_factory=list)


class _Current(threading.local):
    translation: Translation | None = None


current = _Current()
