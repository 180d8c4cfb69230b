"""Installs the hooks that are needed as soon as Paddle is imported."""

import sys

from sotlog.adapters.hooks import contained
from sotlog.adapters.paddle import ast_mode, backward, calls, programs, spans, variables
from sotlog.adapters.paddle.internals import hide_sotlog, module
from sotlog.recording.session import session

# Loaded only on request.
_GLOG = "sotlog.adapters.paddle.glog"


def install() -> None:
    if not hasattr(module("framework").core, "eval_frame_skip_file_prefix"):
        return  # Older than SOT.
    hide_sotlog()
    for part in (variables, calls, programs, ast_mode, backward):
        with contained(f"installing {part.__name__}"):
            part.install()
    session.on_switch.append(apply_extras)
    session.on_end.append(_stop_native_logs)
    apply_extras()


def apply_extras() -> None:
    """Follow SOTLOG_COLLECT."""
    with contained("collecting backward graphs"):
        backward.apply_settings()
    with contained("collecting spans"):
        spans.install()
    if session.collects("ir", "shapes"):
        with contained("collecting symbolic shapes"):
            from sotlog.adapters.paddle import shapes

            shapes.prepare()
    if session.collects("native"):
        with contained("collecting native logs"):
            from sotlog.adapters.paddle import glog

            glog.capture(session.collected_level("native", default=0))
    elif loaded := sys.modules.get(_GLOG):
        loaded.stop_raising()


def _stop_native_logs() -> None:
    if glog := sys.modules.get(_GLOG):
        glog.release()
