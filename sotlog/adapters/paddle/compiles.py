"""SOT's translations and cache: compiles, recompiles, and what each came to."""

import contextlib
from types import CodeType
from typing import Any

from sotlog.adapters.compiler import secrets
from sotlog.adapters.compiler.compiles import record_print
from sotlog.adapters.hooks import Outcome, Watch, contained, surround, watch
from sotlog.adapters.paddle import guards, programs, statements
from sotlog.adapters.paddle.calls import sot_cache
from sotlog.adapters.paddle.internals import EXECUTOR, module
from sotlog.adapters.paddle.translation import Translation, begin_compile, current
from sotlog.logtext.paddle import breaks
from sotlog.logtext.paddle.prints import TRACED
from sotlog.recording import origins
from sotlog.recording.recorder import recorder
from sotlog.recording.session import session

_VERBOSITY_WHILE_COMPILING = 2


def install() -> None:
    cache = module(f"{EXECUTOR}.executor_cache").OpcodeExecutorCache
    watch(cache, "translate", _watch_translation)
    surround(cache, "lookup", _before_lookup, _after_lookup)


def _watch_translation(cache: Any, frame: Any, /, **_: Any) -> Watch:
    recording = recorder.active()
    if recording is None:
        return
    code = frame.f_code
    secrets.learn_frame(frame)
    translation = Translation(recording, origins.start_of(code))
    begin_compile(translation, "bytecode", continuation=origins.is_generated(code))
    entry = cache.cache.get(code, [])
    versions = list(entry if isinstance(entry, list) else entry[0])  # A list in 3.0.
    if versions:
        with contained("finding the cause of a recompile"):
            _record_recompile(translation, versions, frame)
    current.translation = translation
    chosen = session.has_chosen_verbosity
    with contextlib.nullcontext() if chosen else session.verbosity(_VERBOSITY_WHILE_COMPILING):
        outcome = yield
        duration_ms = translation.stop_clock()
    current.translation = None
    for inline in translation.inlines:
        translation.event("inline", **inline)
    if translation.guard_terms:
        function, terms = translation.start.function, "\n".join(translation.guard_terms)
        translation.event("guard_set", function=function, version=len(versions), expressions=terms)
    translation.end(_record_results(translation, outcome), duration_ms, outcome.error)


def _record_recompile(translation: Translation, versions: list[Any], frame: Any) -> None:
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


def _record_results(translation: Translation, outcome: Outcome) -> str:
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
        translation.event("graph_break", translation.broke_ns, **translation.graph_break)
    for graph in translation.rejected_graphs:
        _record_rejected_graph(translation, graph)
    for graph in translation.graphs:
        _record_subgraph(translation, graph)
    return "skipped" if custom_code.code is None else "compiled"


def _record_rejected_graph(translation: Translation, graph: Any) -> None:
    op_num, least = graph.graph_size(), module("jit.sot.utils").ENV_MIN_GRAPH_SIZE.get()
    category, reason = "too_small", f"{breaks.TOO_SMALL} ({least})."
    if op_num >= least:
        category, reason = "explicit", "The graph is listed in SOT_FORCE_FALLBACK_SIR_IDS."
    place = translation.start.columns()
    translation.event("fallback", **place, category=category, reason=reason, op_num=op_num)


def _record_subgraph(translation: Translation, graph: Any) -> None:
    record_print(translation.recording, graph.SIR.name, TRACED, "sir", str(graph.SIR))
    programs.record_subgraph(
        translation.recording,
        graph.concrete_program.main_program,
        statements.places_in(graph.SIR),
        name=graph.SIR.name,
        **translation.start.columns(),
        op_num=graph.graph_size(),
        compile_id=translation.compile_id,
    )


def _before_lookup(cache: Any, frame: Any, versions: list[Any], /, *_: Any, **__: Any) -> Any:
    return cache, frame, versions, cache.translate_count


def _after_lookup(state: Any, result: Any, error: BaseException | None) -> None:
    cache, frame, versions, translations = state
    if error or cache.translate_count != translations:
        return
    if result.code is not None or any(result is custom_code for custom_code, _ in versions):
        sot_cache.hits += 1
    else:
        _record_refusal(frame.f_code, len(versions), cache.MAX_CACHE_SIZE)


def _record_refusal(code: CodeType, versions: int, limit: int) -> None:
    """SOT neither used its cache nor translated. That repeats on every call, so say it once."""
    recording = recorder.active()
    if recording is None or not recording.is_first(("refused", id(code))):
        return
    category, reason = "time_limit", breaks.TIME_LIMIT
    if versions >= limit:
        category, reason = "cache_full", breaks.cache_full(limit)
    recorder.event("fallback", **origins.start_of(code).columns(), category=category, reason=reason)
