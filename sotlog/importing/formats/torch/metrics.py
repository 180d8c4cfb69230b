"""Reads the record that ends a compile in a trace. Its fields have grown from 24 to 99."""

from collections.abc import Iterator, Mapping
from typing import Any

from sotlog.importing.formats.torch.notes import Compile, End, Failed
from sotlog.importing.scanning.rows import Spot
from sotlog.logtext.torch.breaks import NEVER_SUPPRESSED, Break, Frame, reasons
from sotlog.logtext.torch.records import CONFIGS, config_settings

# Dynamo runs the frame eagerly after these, unless it was asked for one graph.
_SOFT_ERRORS = ("Unsupported", "UserError", "RecompileLimitExceeded", "CacheLimitExceeded")


def _failed(compile: Compile, metrics: Mapping[str, Any], reports_breaks: bool) -> Failed | None:
    if not (kind := metrics.get("fail_type")):
        # A frame that was given up at a break used not to count as failed.
        was_given_up = compile.stop and metrics.get("has_guarded_code") is False
        return Failed(compile.stop[1].reason, None, True) if compile.stop and was_given_up else None
    # It used to be the class's repr.
    kind, text = kind.removesuffix("'>").rpartition(".")[2], metrics.get("fail_reason") or kind
    reason, error = reasons(text)[0], f"{kind}: {text.strip()}"
    if kind not in _SOFT_ERRORS:
        is_suppressed = bool(metrics.get("config_suppress_errors")) and kind not in NEVER_SUPPRESSED
        return Failed(reason, error, is_survived=is_suppressed)
    # Under fullgraph=True it logs no break.
    is_refused = reports_breaks and not compile.stop and reason.fallback_category != "cache_full"
    return Failed(reason, error if is_refused else None, is_survived=not is_refused)


def end_of(compile: Compile, metrics: Mapping[str, Any], at: Spot) -> End:
    """Also tells the compile what an older trace says only here."""
    if metrics.get("co_name"):
        file, line = str(metrics["co_filename"]), int(metrics["co_firstlineno"])
        compile.code.start = Frame(file, line, str(metrics["co_name"]))
    if compile.at.time_ns is None and metrics.get("start_time"):
        compile.at = compile.at._replace(time_ns=round(metrics["start_time"] * 1e6) * 1000)
    reports_breaks = "pytorch_version" in metrics
    if not reports_breaks and not compile.stop and (restarts := metrics.get("restart_reasons")):
        compile.stop = at, Break([], reasons(restarts[-1])[0], None, None)
    # Under `isolate_recompiles` a later version may be the first of its own cache.
    if reports_breaks and not metrics.get("recompile_reason"):
        compile.code.has_version = False
    duration_ms = None
    if (microseconds := metrics.get("duration_us")) is not None:
        duration_ms = microseconds / 1e3
    elif (seconds := metrics.get("entire_frame_compile_time_s")) is not None:
        duration_ms = seconds * 1e3
    failed = _failed(compile, metrics, reports_breaks)
    return End(at, duration_ms, metrics.get("graph_op_count"), failed)


class Settings:
    """Each compile's metrics repeat them in full."""

    def __init__(self) -> None:
        self._texts: dict[str, object] = {}
        self._values: dict[str, str] = {}

    def new_in(self, metrics: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
        python = str(metrics.get("python_version") or "").partition(" ")[0]
        found = [("torch", metrics.get("pytorch_version")), ("python", python or None)]
        for field, config in CONFIGS.items():
            text = metrics.get(field)
            if text and text != self._texts.get(field) and text.startswith("{"):
                self._texts[field] = text
                found += config_settings(config, text)
        for key, value in found:
            if value is not None and self._values.get(key) != value:
                self._values[key] = value
                yield key, value
