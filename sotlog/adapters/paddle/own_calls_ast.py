"""Keeps AST mode from rewriting sotlog's own functions. Their calls run once, while tracing."""

import functools
import sys
from typing import Any

from sotlog.adapters.paddle.internals import hide_sotlog, module, rebind
from sotlog.recording import deferred
from sotlog.recording.deferred import Caller
from sotlog.recording.origins import origin_of


def install() -> None:
    hide_sotlog()
    convert_call = module("jit.dy2static.convert_call_func").convert_call

    # Rewritten code passes each callee through this function before it calls it.
    @functools.wraps(convert_call)
    def convert_others(func: Any) -> Any:
        function = getattr(func, "__func__", func)
        if not str(getattr(function, "__module__", "")).startswith("sotlog."):
            return convert_call(func)
        if function not in deferred.deliverers:
            return func
        bound = [func.__self__] if function is not func else []
        caller = Caller(origin_of(sys._getframe(1)), traced=True)
        return functools.partial(deferred.deliverers[function], caller, *bound)

    rebind(convert_call, convert_others)
