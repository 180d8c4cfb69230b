"""Turns what a log says of each compile into rows."""

from sotlog.importing.formats.mindspore.attempts import NAMELESS, UNKNOWN, Attempt, Shown
from sotlog.importing.formats.mindspore.graphs import Compiled, Graphs
from sotlog.importing.formats.mindspore.guards import Guards
from sotlog.importing.formats.mindspore.inlines import Inlines
from sotlog.importing.formats.mindspore.phases import store_timings
from sotlog.importing.formats.mindspore.places import Place
from sotlog.importing.formats.mindspore.stops import Stops
from sotlog.importing.scanning.rows import ImportedRun, Process, Spot
from sotlog.logtext.mindspore.cache import ends_lookup, parse_lookup
from sotlog.logtext.mindspore.captures import Capture
from sotlog.logtext.mindspore.outcomes import break_reason, fallback_columns
from sotlog.logtext.mindspore.values import without_values

_HIDDEN_BREAKS = "the log lacks its graph breaks, which MS_JIT_BYTECODE_LOGS=graph_break shows"


class Events:
    def __init__(self, run: ImportedRun, process: Process, shown: Shown) -> None:
        self._run, self._process, self._shown = run, process, shown
        self._graphs, self._inlines = Graphs(run, process), Inlines(run, process)
        self._guards, self._stops = Guards(run, process), Stops(run, process)
        # MindSpore gives the reason for the first miss only.
        self._miss_reason: str | None = None
        self._has_breaks = False
        self._first_continuation: Spot | None = None
        # By function, the latest piece of it that was split.
        self._split: dict[str, str] = {}

    def store(self, attempt: Attempt) -> None:
        compile_id = status = None
        if attempt.is_bounded or attempt.graphs:
            status = attempt.status(self._shown)
            compile_id = self._begin(attempt, status)
            self._inlines.add(attempt, compile_id, shows_breaks=self._has_breaks)
        try:
            self._guards.store(attempt, compile_id, status)
        except (ValueError, RecursionError):  # The records are in `logs`, and so are not lost.
            self._run.warn("the guards of a MindSpore compile are damaged", attempt.last)
        self._store_stops(attempt, compile_id, status)
        # With no start in the log, a compile in AST mode may have made them.
        is_own = attempt.started or attempt.graphs or attempt.capture.error
        self._store_lookups(attempt, compile_id if is_own else None)
        store_timings(self._run, self._process, attempt.timings, compile_id)
        if compile_id is not None:
            subgraph = self._store_graphs(attempt, compile_id, status)
            self._store_state(attempt, compile_id, subgraph)
            if status not in (None, UNKNOWN):
                error = attempt.error and without_values(attempt.error).strip()
                self._process.event(
                    "compile_end",
                    attempt.last,
                    compile_id=compile_id,
                    status=status,
                    error=error if status == "failed" else None,
                )

    def finish(self) -> None:
        self._inlines.flush(None)
        self._stops.flush()
        reports, shown = self._run.reports, self._shown
        if shown.warnings:
            reports.add("cache_lookup")
        if shown.graphs:
            reports.add("subgraph")
        # A clean log does not tell which tokens were on, unless a break is missing from it.
        if self._first_continuation and not self._has_breaks:
            self._run.warn(_HIDDEN_BREAKS, self._first_continuation)
        elif shown.reports or shown.ends:
            reports |= {"graph_break", "fallback", "recompile"}

    def _begin(self, attempt: Attempt, status: str | None) -> int:
        code, at, duration_ms = attempt.code, attempt.at, None
        continuation = code.name != code.source_name if code.name else None
        if continuation:
            self._first_continuation = self._first_continuation or attempt.at
        ended = attempt.last if status == "failed" and attempt.error else attempt.ended
        if attempt.started and attempt.started.time_ns and ended and ended.time_ns:
            duration_ms = (ended.time_ns - attempt.started.time_ns) / 1e6
            # The record of a failed guard comes earlier.
            at = at._replace(time_ns=attempt.started.time_ns)
        if code.name and attempt.is_bounded:
            self._run.reports.add("recompile")
        return self._graphs.add_compile(
            attempt.mode,
            Place.of(code),
            at,
            continuation=continuation,
            duration_ms=duration_ms,
            # IR files may yet tell, and then they add its end.
            status=status if status == UNKNOWN else None,
        )

    def _store_graphs(self, attempt: Attempt, compile_id: int, status: str | None) -> str | None:
        graphs: list[tuple[str | None, Spot]] = [*attempt.graphs]
        if not graphs and status in ("compiled", UNKNOWN):
            graphs.append((None, attempt.last))
        if attempt.row or status == "compiled":
            self._run.reports.add("subgraph")
        name, code = None, attempt.code
        for entry, at in graphs:
            compiled = Compiled(compile_id, attempt.mode, code.name, Place.of(code), at, entry)
            compiled.has_break = attempt.stopped is not None
            self._graphs.remember(compiled)
            if status != UNKNOWN:
                name = self._graphs.add_subgraph(compiled, at)
        return name

    def _store_state(self, attempt: Attempt, compile_id: int, subgraph: str | None) -> None:
        row, code = attempt.row, attempt.code
        if row is None:
            return
        self._process.event(
            "function_state",
            attempt.last,
            **Place.of(code).columns(self._run.stored_path),
            name=row.name,
            parent=self._split.get(code.source_name) if row.name != code.source_name else None,
            state="NEVER_COMPILE" if row.gave_up else "GRAPH_CALLABLE",
            subgraph=subgraph if row.is_graph else None,
            compile_id=compile_id,
        )
        if attempt.stopped or row.name == code.source_name:
            self._split[code.source_name] = row.name

    def _store_stops(self, attempt: Attempt, compile_id: int | None, status: str | None) -> None:
        capture, nowhere = attempt.capture, Place.of(NAMELESS)
        start = nowhere if compile_id is None else Place.of(attempt.code)
        for earlier, at in [] if attempt.is_bounded else attempt.earlier_stops:
            self._store_stop(earlier, at, nowhere, None, is_fallback=earlier.stopped_in_loop)
        is_fallback = status == "fallback" or capture.stopped_in_loop
        if attempt.stopped and capture.stop and not capture.error:
            self._store_stop(capture, attempt.stopped, start, compile_id, is_fallback=is_fallback)
            return
        self._stops.flush()
        if is_fallback:
            columns = fallback_columns(capture, bool(attempt.lookups))
            place = start.columns(self._run.stored_path)
            self._process.event("fallback", attempt.last, **place, **columns, compile_id=compile_id)

    def _store_stop(
        self, capture: Capture, at: Spot, start: Place, compile_id: int | None, *, is_fallback: bool
    ) -> None:
        self._has_breaks = True
        kind = "fallback" if is_fallback else "graph_break"
        fields = fallback_columns(capture, False) if is_fallback else {}
        fields = {"reason": break_reason(capture), "compile_id": compile_id} | fields
        self._stops.add(kind, at, capture, start, fields)

    def _store_lookups(self, attempt: Attempt, compile_id: int | None) -> None:
        first = 0
        for index, (record, at) in enumerate(attempt.lookups, 1):
            if ends_lookup(record) or index == len(attempt.lookups):
                lookup = parse_lookup(record for record, _ in attempt.lookups[first:index])
                assert lookup
                first, self._miss_reason = index, lookup.reason or self._miss_reason
                self._process.event(
                    "cache_lookup",
                    at,
                    hit=lookup.hit,
                    reason=None if lookup.hit else self._miss_reason,
                    cache="graph_cache",
                    function=None if compile_id is None else attempt.code.source_name or None,
                    compile_id=compile_id,
                )
