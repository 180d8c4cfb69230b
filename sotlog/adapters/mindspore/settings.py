"""The versions, variables and options that change what MindSpore compiles."""

import os
import sys
from collections.abc import Mapping

from sotlog.adapters.mindspore.internals import context, module
from sotlog.recording.recorder import Recording

# An allowlist, because the environment holds secrets.
_VARIABLES = (
    "MS_COMPILER_CACHE_ENABLE",
    "MS_DEV_FORCE_USE_COMPILE_CACHE",
    "MS_DEV_JIT_AST_ENABLE_GUARD",
    "MS_DEV_JIT_PIPELINE",
    "MS_DEV_JIT_SYNTAX_LEVEL",
    "MS_DEV_PRECOMPILE_ONLY",
    "MS_DEV_RUNTIME_CONF",
    "MS_JIT",
    "MS_JIT_IGNORE_MODULES",
    "MS_JIT_MODULES",
    # These slow a run down.
    "GLOG_v",
    "MS_DEV_SAVE_GRAPHS",
    "MS_JIT_BYTECODE_LOGS",
)
_JIT_OPTIONS = ("backend", "exc_mode", "infer_boost", "jit_level", "jit_syntax_level")


def record_settings(recording: Recording, jit_config: Mapping[str, object]) -> None:
    mindspore = module()
    is_graph_mode = module("context")._get_mode() == mindspore.GRAPH_MODE
    recording.settings(
        {
            "mindspore": mindspore.__version__,
            "numpy": getattr(sys.modules.get("numpy"), "__version__", None),
            "mindspore.device": context("device_target"),
            "mindspore.mode": "GRAPH_MODE" if is_graph_mode else "PYNATIVE_MODE",
            **{f"mindspore.{name}": jit_config.get(name) or None for name in _JIT_OPTIONS},
            **{name: os.environ.get(name) for name in _VARIABLES},
        }
    )
