"""Access to torch's private modules, and what every hook needs first."""

import functools
import importlib
from typing import Any

from sotlog.adapters.compiler.user_code import OWN_FOLDER
from sotlog.core import untraced

FRAMEWORK = "torch"


@functools.cache
def module(name: str = "") -> Any:
    return importlib.import_module(f"torch.{name}" if name else "torch")


@functools.cache
def hide_sotlog() -> None:
    """Without this Dynamo compiles sotlog's own frames, and whatever they call."""
    rules = module("_dynamo.trace_rules")
    rules.SKIP_DIRS.append(OWN_FOLDER.replace("\\", "/"))
    rules._recompile_re()
    untraced.frame_hook_setters.append(module()._C._dynamo.eval_frame.set_eval_frame)
