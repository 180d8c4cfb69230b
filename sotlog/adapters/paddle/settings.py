"""The versions, variables and flags that change what Paddle compiles."""

import contextlib
import os
import sys

from sotlog.adapters.paddle.internals import module
from sotlog.recording.recorder import Recording

# An allowlist, because the environment holds secrets.
_VARIABLES = (
    "ENABLE_CINN_IN_DY2ST",
    "ENABLE_FALL_BACK",
    "ENV_SOT_TRACE_NUMPY",
    "MIN_GRAPH_SIZE",
    "SOT_ALLOW_DYNAMIC_SHAPE",
    "SOT_BREAK_GRAPH_ON_GET_SYMBOLIC_VALUE",
    "SOT_ENABLE_COMPILE_TIME_LIMIT",
    "SOT_ENABLE_FASTER_GUARD",
    "SOT_ENABLE_GUARD_TREE",
    "SOT_ENABLE_STRICT_GUARD_CHECK",
    "SOT_FORCE_FALLBACK_SIR_IDS",
    "SOT_SPECIALIZED_DIM_NUMBERS",
    "SOT_UNSAFE_CACHE_FASTPATH",
    "SOT_WITH_CONTROL_FLOW",
    "STRICT_MODE",
    # These slow a run down.
    "SOT_COLLECT_INFO",
    "SOT_LOG_LEVEL",
)
_FLAGS = (
    "FLAGS_cse_max_count",
    "FLAGS_enable_auto_layout_pass",
    "FLAGS_enable_auto_recompute",
    "FLAGS_enable_cse_in_dy2st",
    "FLAGS_enable_pir_api",
    "FLAGS_pir_apply_inplace_pass",
    "FLAGS_prim_enable_dynamic",
    "FLAGS_use_cinn",
    "FLAGS_use_mkldnn",
    "FLAGS_use_onednn",
)


def _current_settings() -> dict[str, object]:
    paddle = module()
    values: dict[str, object] = {
        "paddle": paddle.__version__,
        "numpy": getattr(sys.modules.get("numpy"), "__version__", None),
        "paddle.cinn": paddle.is_compiled_with_cinn(),
        "paddle.cuda": paddle.version.cuda() if paddle.is_compiled_with_cuda() else None,
        "paddle.device": paddle.get_device().partition(":")[0],
    }
    for flag in _FLAGS:
        with contextlib.suppress(ValueError):  # This build has no such flag.
            values |= paddle.get_flags(flag)
    return values | {name: os.environ.get(name) for name in _VARIABLES}


def record_settings(recording: Recording) -> None:
    recording.settings(_current_settings())
