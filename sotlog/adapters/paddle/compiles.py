"""SOT's translations: compiles, and the subgraphs, breaks, fallbacks and recompiles in them."""

import contextlib
import itertools
import sys
import threading
import time
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

from sotlog.adapters.hooks import Outcome, Watch, contained, watch
from sotlog.adapters.paddle import causes, guards
from sotlog.adapters.paddle.calls import counts, record_settings
from sotlog.adapters.paddle.internals import (
    EXECUTOR,
    FRAMEWORK,
    code_of,
    is_user_code,
    module,
    position_of,
)
from sotlog.adapters.paddle.programs import exact_constants
from sotlog.recording import origins
from sotlog.recording.masking import is_secret_name, masker
from sotlog.recording.origins import Origin
from sotlog.recording.recorder import Recording, recorder
from sotlog.recording.session import session
from sotlog.recording.sources import record_source

_VERBOSITY_WHILE_COMPILING = 2


@dataclass
class _Translation:
    """What is learnt during one translation. It counts only once the outcome is known."""

    recording: Recording
    compile_id: int
    start: Origin
    # Where the frame is being split. Generating code then renumbers its instructions.
    break_position: Origin | None = None
    graph_break: dict[str, object] | None = None
    fallback: dict[str, object] | None = None
    graphs: list[Any] = field(default_factory=list)
    rejected_graphs: list[Any] = field(default_factory=list)

    def event(self, kind: str, /, **fields: object) -> None:
        recorder.event(kind, compile_id=self.compile_id, **fields)


class _ThreadState(threading.local):
    translation: _Translation | None = None
    translations = 0


_state = _ThreadState()
_compile_ids = itertools.count()


def install() -> None:
    cache = module(f"{EXECUTOR}.executor_cache").OpcodeExecutorCache
    executors = module(f"{EXECUTOR}.opcode_executor")
    origins.trampolines.append(module(f"{EXECUTOR}.variables").NullVariable.__call__.__code__)
    watch(cache, "translate", _watch_translation)
    watch(cache, "lookup", _watch_lookup)
    watch(module(f"{EXECUTOR}.pycode_generator").PyCodeGen, "gen_pycode", _watch_generation)
    watch(executors, "need_fallback", _watch_size_check)
    watch(executors.OpcodeExecutorBase, "__init__", _watch_executor)
    watch(executors.OpcodeExecutorBase, "check_code_simulatable", _watch_code_check)
    watch(executors.OpcodeExecutor, "transform", _watch_simulation)
    watch(executors.OpcodeExecutor, "_break_graph_when_if", _watch_branch_break)
    watch(executors.OpcodeExecutor, "_break_graph_when_call", _watch_call_break)
    if hasattr(executors.OpcodeExecutor, "_break_graph_when_for_loop"):  # Until 3.0.
        watch(executors.OpcodeExecutor, "_break_graph_when_for_loop", _watch_call_break)


def _watch_translation(cache: Any, frame: Any, /, **_: Any) -> Watch:
    recording = recorder.active()
    if recording is None:
        return
    code = frame.f_code
    translation = _Translation(recording, next(_compile_ids), origins.start_of(code))
    for name, value in frame.f_locals.items():
        if type(value) is str and is_secret_name(name):
            masker.learn(value)
    record_settings(recording)
    translation.event(
        "compile",
        framework=FRAMEWORK,
        **translation.start.columns(),
        continuation=origins.is_generated(code),
    )
    if code in cache.cache:
        with contained("finding the cause of a recompile"):
            _record_recompile(translation, cache.cache[code], frame)
    counts.frames += 1
    _state.translations += 1
    _state.translation = translation
    chosen = session.has_chosen_verbosity
    with contextlib.nullcontext() if chosen else session.verbosity(_VERBOSITY_WHILE_COMPILING):
        started = time.perf_counter_ns()
        outcome = yield
        duration_ms = (time.perf_counter_ns() - started) / 1e6
    _state.translation = None
    status = _record_results(translation, outcome)
    error = outcome.error and f"{type(outcome.error).__name__}: {outcome.error}"
    translation.event("compile_end", status=status, duration_ms=duration_ms, error=error)


def _record_recompile(translation: _Translation, entry: Any, frame: Any) -> None:
    versions = entry if isinstance(entry, list) else entry[0]  # A list in 3.0.
    function = translation.start.function
    mismatches = [list(guards.failures(guard, frame)) for _, guard in versions]
    for version, failures in enumerate(mismatches):
        for failure in failures[:1]:
            translation.event(
                "guard",
                function=function,
                expression=failure.expression,
                failed=True,
                version=version,
            )
    # The version that came closest to matching shows what really changed.
    nearest = min(filter(None, reversed(mismatches)), key=len, default=None)
    details: dict[str, object] = {"cause": "other"}
    if nearest:
        details = nearest[0]._asdict()
        details["guard"] = details.pop("expression")
    translation.event("recompile", **translation.start.columns(), versions=len(versions), **details)


def _record_results(translation: _Translation, outcome: Outcome) -> str:
    """Returns the status of the compile."""
    if outcome.error:
        return "failed"
    custom_code, guard = outcome.result[:2]
    place = translation.start.columns()
    if guard is None and not translation.fallback:
        reason = "SOT discarded the translation, because a symbolic value had to be made constant."
        translation.fallback = {**place, "category": "other", "reason": reason}
    if translation.fallback:
        translation.event("fallback", **translation.fallback)
        return "fallback"
    if translation.graph_break:
        translation.event("graph_break", **translation.graph_break)
    for graph in translation.rejected_graphs:
        _record_rejected_graph(translation, graph)
    for graph in translation.graphs:
        _record_subgraph(translation, graph)
    return "skipped" if custom_code.code is None else "compiled"


def _record_rejected_graph(translation: _Translation, graph: Any) -> None:
    op_num, least = graph.graph_size(), module("jit.sot.utils").ENV_MIN_GRAPH_SIZE.get()
    category, reason = "too_small", f"The graph has fewer ops than MIN_GRAPH_SIZE ({least})."
    if op_num >= least:
        category, reason = "explicit", "The graph is listed in SOT_FORCE_FALLBACK_SIR_IDS."
    place = translation.start.columns()
    translation.event("fallback", **place, category=category, reason=reason, op_num=op_num)


def _record_subgraph(translation: _Translation, graph: Any) -> None:
    name, program = graph.SIR.name, graph.concrete_program.main_program
    translation.event(
        "subgraph",
        name=name,
        **translation.start.columns(),
        op_num=graph.graph_size(),
        constants=exact_constants(program),
    )
    # Taken before the first run, which adds to the program.
    for stage, dialect, ir in (("traced", "sir", graph.SIR), ("captured", "pir", program)):
        fields = {"subgraph": name, "stage": stage, "dialect": dialect, "text": str(ir).rstrip()}
        translation.recording.text_event("ir", fields)


def _watch_lookup(cache: Any, frame: Any, versions: list[Any], /, *_: Any, **__: Any) -> Watch:
    translations = _state.translations
    result, error = yield
    if error or _state.translations != translations:
        return
    counts.frames += 1
    if result.code is not None or any(result is custom_code for custom_code, _ in versions):
        counts.cache_hits += 1
    else:
        _record_refusal(frame.f_code, len(versions), cache.MAX_CACHE_SIZE)


def _record_refusal(code: CodeType, versions: int, limit: int) -> None:
    """SOT neither used its cache nor translated. That repeats on every call, so say it once."""
    recording = recorder.active()
    if recording is None or not recording.is_first(("refused", id(code))):
        return
    category, reason = "time_limit", "Compiling has taken longer than SOT allows."
    if versions >= limit:
        category = "cache_full"
        reason = f"The cache holds {limit} versions, so from now on the function runs eagerly."
    recorder.event("fallback", **origins.start_of(code).columns(), category=category, reason=reason)


def _watch_generation(codegen: Any) -> Watch:
    """Generating renumbers the instructions that were copied, which maps new offsets to lines."""
    table = origins.line_table(codegen._origin_code)
    # The instructions are held so that their ids stay their own.
    copied = {id(op): (op, table[op.offset]) for op in codegen._instructions if op.offset in table}
    code, error = yield
    if not error:
        lines = {op.offset: copied[id(op)][1] for op in codegen._instructions if id(op) in copied}
        origins.register_generated(code, codegen._origin_code, lines)


def _watch_size_check(compiled: Any, /, *_: Any) -> Watch:
    rejected, error = yield
    graph = compiled[0]
    if (translation := _state.translation) and not error:
        if rejected:
            translation.rejected_graphs.append(graph)
        elif hasattr(graph, "SIR"):  # Where nothing was traced, Paddle has a stand-in.
            translation.graphs.append(graph)


def _watch_executor(executor: Any, /, *_: Any, **__: Any) -> Watch:
    if (yield).error is None and (translation := _state.translation):
        code = origins.start_of(code_of(executor)).code
        if is_user_code(code):
            record_source(translation.recording, code)


def _note_fallback(position: Origin, error: BaseException) -> None:
    if translation := _state.translation:
        cause, detail = causes.fallback_cause(position, error)
        translation.fallback = {**cause.columns(), "detail": detail}


def _watch_code_check(executor: Any) -> Watch:
    if error := (yield).error:
        offset = next((op.offset for op in executor._instructions if op.argval == "locals"), 0)
        _note_fallback(origins.origin_at(code_of(executor), offset), error)


def _watch_simulation(executor: Any, /, *_: Any) -> Watch:
    error = (yield).error
    if isinstance(error, Exception) and (translation := _state.translation):
        _note_fallback(translation.break_position or position_of(executor), error)


def _note_break(executor: Any, error: BaseException | None, trigger: str) -> None:
    if translation := _state.translation:
        translation.break_position = position = position_of(executor)
        cause = causes.break_cause(position, error)
        translation.graph_break = {**cause.columns(), "trigger": trigger}


def _watch_branch_break(executor: Any, /, *_: Any) -> Watch:
    _note_break(executor, None, "if")
    yield


def _watch_call_break(executor: Any, /, *_: Any) -> Watch:
    _note_break(executor, sys.exception(), "call")
    yield
