"""SOT's translations: where each begins and ends, and what it came to."""

from dataclasses import dataclass, field

from sotlog.importing.formats.paddle.cache import Cache, Version
from sotlog.importing.formats.paddle.events import Events
from sotlog.importing.formats.paddle.simulation import Columns, Simulation
from sotlog.importing.formats.paddle.subgraphs import Subgraphs
from sotlog.importing.scanning.rows import Spot
from sotlog.importing.scanning.stream import Stream
from sotlog.logtext.paddle import breaks
from sotlog.logtext.paddle.breaks import Reason
from sotlog.logtext.paddle.codes import Code, code_in, parent_of
from sotlog.logtext.paddle.guards import readable
from sotlog.logtext.paddle.messages import is_from_2_6, is_whole_sir, step_in

_BRANCH = Reason("control_flow", breaks.TENSOR_BRANCH, None)
_CAPTURED = Reason("exception", "The simulated code raised an exception.", None)


@dataclass
class _Translation(Simulation):
    # None where the log does not show the beginning.
    version: Version | None = None
    graph_break: tuple[Spot, Columns] | None = None
    fallback: tuple[Spot, Columns] | None = None
    # The name and text of its SIR.
    graph: tuple[Spot, str, str] | None = None
    # Level 3 says whether the frame got new code.
    status: str | None = None
    # Whether the log has that level.
    owes_status: bool = False
    ended_at: Spot | None = None
    symbols: set[str] = field(default_factory=set)

    @property
    def compile_id(self) -> int | None:
        return self.version.compile_id if self.version else None


class Compiles:
    """A public method is named after the message that it takes."""

    def __init__(self, stream: Stream, events: Events, cache: Cache, graphs: Subgraphs) -> None:
        self._stream, self._events, self._cache, self._graphs = stream, events, cache, graphs
        self._open: _Translation | None = None
        # Where all guards missed. SOT may still refuse to translate.
        self._missed_at: Spot | None = None
        self._axes_of: Code | None = None
        self._break_lines: dict[Code | None, int | None] = {}
        self.dropped: set[Code] = set()
        # At level 2, only a continuation shows that a frame with no graph was split.
        self._maybe_split: dict[Code | None, tuple[Spot, _Translation]] = {}
        self._prints_empty_graphs = True

    def frame(self, at: Spot, printed: str) -> None:
        if self._open or self._missed_at:
            self.close(at)
        code, self._graphs.in_first_run = code_in(printed), None
        if self._maybe_split and (parent := parent_of(code)):
            self._decide(parent, was_split=True)
        self._cache.look_up(code)

    def first_call(self, at: Spot, printed: str) -> None:
        self.frame(at, printed)
        self._begin(at, is_first=True)

    def all_missed(self, at: Spot) -> None:
        self.close(at)
        self._missed_at = at

    def refused(self, at: Spot, what: str) -> None:
        self._missed_at = None
        self._cache.refused(at, what)

    def entered(self, at: Spot, printed: str) -> None:
        if code := code_in(printed):
            current = self._current()
            current.enter(code, at)
            current.owes_status = True

    def left(self, at: Spot, printed: str) -> None:
        if code := code_in(printed):
            self._current().leave(code)

    def step(self, at: Spot, message: str) -> None:
        if step := step_in(message):
            self._current().step(step)

    def branch(self, at: Spot) -> None:
        """In a callee it raises an error, which a message of its own reports."""
        if not (current := self._current()).is_in_callee:
            self._break(at, current.stop((), _BRANCH, None), "if")

    def broke(self, at: Spot, message: str) -> None:
        calls, root = breaks.unwrapped(message)
        reason = breaks.break_reason(root)
        self._break(at, self._current().stop(calls, reason, reason.text), "call")

    def gave_up(self, at: Spot, printed: str, traceback: str) -> None:
        current, errors = self._current(), breaks.errors_in(traceback)
        current.code = current.code or code_in(printed)
        self.dropped.update(filter(None, [current.code]))
        reason = Reason("other", "SOT gave up on the frame. The log does not say why.", None)
        if errors and "Fallback" in errors[-1][0]:
            reason = breaks.fallback_reason(*errors.pop())
        calls, root = breaks.unwrapped(errors[-1][1]) if errors else (None, None)
        detail = root and breaks.break_reason(root).text
        columns = current.stop(calls, reason, detail or reason.text)
        if current.graph_break:  # It knows the calls that led there.
            columns = current.graph_break[1] | reason.columns()
            del columns["trigger"]
        current.fallback = at, columns | {"detail": detail}
        current.ended_at = at

    def captured(self, at: Spot) -> None:
        current = self._current()
        current.fallback = at, current.stop(None, _CAPTURED, _CAPTURED.text)
        current.ended_at = at
        if current.version is None:  # Level 1 shows nothing else of a translation.
            self.close(at)

    def guarded(self, at: Spot, guard: str) -> None:
        if (current := self._current()).version:
            self._cache.add_guards(at, current.code, current.version, guard)

    def traced(self, at: Spot, text: str, name: str) -> None:
        self._current().graph = at, name, text
        self._graphs.traced(name)
        self._prints_empty_graphs = not is_from_2_6(text)

    def new_code(self, at: Spot, is_same: str | None) -> None:
        if self._open or self._missed_at:
            current = self._current()
            current.status, current.ended_at = "skipped" if is_same else "compiled", at

    def ran(self, at: Spot, text: str, name: str) -> None:
        if self._open or self._missed_at:
            self.close(at, ran=name)
        else:
            self._graphs.in_first_run = None
        self._graphs.ran(name, text, at)

    def axes_of(self, at: Spot, printed: str) -> None:
        self._axes_of = code_in(printed)

    def dynamic(self, at: Spot, tensor: str, axes: str) -> None:
        current = self._current()
        for axis in axes.replace(",", " ").split():
            source = f"{readable(tensor)}.shape[{axis}]"
            if source in current.symbols:
                continue
            if current.version:
                current.symbols.add(source)
            columns = self._events.place(self._axes_of) | {"line": None, "source": source}
            self._events.add(
                "symbol", at, **columns, change="created", compile_id=current.compile_id
            )

    def close(self, at: Spot | None, ran: str | None = None) -> None:
        """Something shows that no translation is in progress. `at` is None at the log's end."""
        if not (self._open or self._missed_at):
            return
        current, self._open = self._current(), None
        status = "fallback" if current.fallback else current.status
        # SOT prints nothing of an error that it raises to the program.
        if at and current.owes_status and not (status or ran):
            status, current.graph, current.graph_break = "failed", None, None
        for spot, inline in current.inlines:
            if inline:
                self._events.add("inline", spot, **inline, compile_id=current.compile_id)
        # At the log's end, a break that led to nothing yet may be cut, or become a fallback.
        is_settled = at or current.graph or status
        if is_settled and (stop := current.fallback or current.graph_break):
            kind = "fallback" if current.fallback else "graph_break"
            self._events.add(kind, stop[0], **stop[1], compile_id=current.compile_id)
        if current.graph and not current.fallback:
            if ran == current.graph[1]:
                status = "compiled"
                self._add_subgraph(current, *current.graph)
            elif (at and not ran) or status == "skipped":
                self._add_rejected_graph(current, *current.graph)
        if current.compile_id is None:
            return
        if status and (end := current.ended_at or at):
            self._events.add("compile_end", end, compile_id=current.compile_id, status=status)
        elif at:
            self._maybe_split[current.code] = at, current

    def finish(self) -> None:
        self.close(None)
        for code in list(self._maybe_split):
            self._decide(code, was_split=False)

    def _break(self, at: Spot, columns: Columns, trigger: str) -> None:
        current = self._current()
        current.graph_break = at, columns | {"trigger": trigger}
        self._break_lines[current.code] = current.line

    def _current(self) -> _Translation:
        if self._missed_at:
            self._begin(self._missed_at, is_first=False)
        self._open = self._open or _Translation(self._stream.run, None)
        return self._open

    def _begin(self, at: Spot, *, is_first: bool) -> None:
        code, compile_id = self._cache.code, self._stream.process.new_compile_id()
        self._decide(code, was_split=False)
        self._events.add_compile(at, code, compile_id)
        version = self._cache.add_version(at, compile_id, is_first=is_first)
        resumes_at = self._break_lines.get(parent) if (parent := parent_of(code)) else None
        self._open = _Translation(self._stream.run, code, resumes_at, version=version)
        self._missed_at = None

    def _decide(self, code: Code | None, *, was_split: bool) -> None:
        if undecided := self._maybe_split.pop(code, None):
            at, translation = undecided
            got_to_its_end = translation.graph or not self._prints_empty_graphs
            status = "compiled" if was_split else "skipped" if got_to_its_end else "failed"
            self._events.add("compile_end", at, compile_id=translation.compile_id, status=status)

    def _add_subgraph(self, current: _Translation, at: Spot, name: str, text: str) -> None:
        place = self._events.place(current.code)
        graph = self._graphs.add(name, at, **place, compile_id=current.compile_id)
        if is_whole_sir(text):
            self._graphs.add_sir(graph, text, at)

    def _add_rejected_graph(self, current: _Translation, at: Spot, name: str, text: str) -> None:
        """New code runs its graph before anything else, so one that does not run was dropped."""
        self._events.add(
            "fallback",
            at,
            **self._events.place(current.code),
            line_unreliable=current.code and current.code.is_generated,
            category="too_small",
            reason=f"{breaks.TOO_SMALL}.",
            op_num=0 if is_whole_sir(text) and "||" not in text else None,
            compile_id=current.compile_id,
        )
