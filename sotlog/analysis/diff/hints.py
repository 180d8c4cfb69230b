"""Each category in plain words, and what usually mends it."""

from typing import NamedTuple


class Advice(NamedTuple):
    # None where only the framework's own reason says what happened.
    meaning: str | None
    hint: str | None


_ADVICE = {
    ("graph_break", "control_flow"): Advice(
        "branches on a tensor's value",
        "select with `where`, or use the framework's `cond`.",
    ),
    ("graph_break", "host_read"): Advice(
        "reads a tensor's value on the host",
        "keep it a tensor, or read it outside the compiled function.",
    ),
    ("graph_break", "dynamic_shape"): Advice(
        "makes a tensor whose shape depends on the data",
        "keep the shape fixed, and mask what is not wanted.",
    ),
    ("graph_break", "random"): Advice(
        "draws a random number on the host",
        "use the framework's random ops, or pass the number in as a tensor.",
    ),
    ("graph_break", "side_effect"): Advice(
        "has a side effect that the graph cannot hold",
        "move it out of the compiled function. A sotlog log call does not break the graph.",
    ),
    ("graph_break", "unsupported_call"): Advice(
        "calls something that the compiler cannot trace",
        "use the framework's own ops, or make the call outside the compiled function.",
    ),
    ("graph_break", "unsupported_code"): Advice(
        "uses Python that the compiler cannot trace",
        "move it out of the compiled function, or write it more plainly.",
    ),
    ("graph_break", "explicit"): Advice("asks for a break", "remove it, if it was for debugging."),
    ("fallback", "break_in_loop"): Advice(
        "breaks the graph inside a loop, so the whole function runs eagerly",
        "remove the break, or move it out of the loop.",
    ),
    ("fallback", "cache_full"): Advice(
        "has reached the limit of compiled versions, and now runs eagerly",
        "stop the recompiles. A higher limit only delays this.",
    ),
    ("fallback", "time_limit"): Advice(
        "has used up the time allowed for compiling, and now runs eagerly",
        "stop the recompiles, or compile smaller functions.",
    ),
    ("fallback", "unsupported_code"): Advice(
        "uses Python that the compiler cannot trace, so the function runs eagerly",
        "move that part into a function of its own, so that the rest compiles.",
    ),
    ("fallback", "exception"): Advice(
        "raises while it is traced, so the function runs eagerly",
        "check whether the error also occurs without the compiler.",
    ),
    ("fallback", "explicit"): Advice("asks to run eagerly", "remove it, if it was for debugging."),
    ("fallback", "failed"): Advice(
        "fails to compile", "ask `failed compiles` for the whole error."
    ),
    ("fallback", "try_or_with"): Advice(None, "move the `try` or `with` to the caller."),
    ("fallback", "comprehension"): Advice(None, "write the comprehension as a `for` loop."),
    ("fallback", "generator"): Advice(None, "compile the body of the loop instead."),
    ("fallback", "disabled"): Advice(None, "switch compiling on again."),
    ("recompile", "shape"): Advice(
        None, "pad to a few fixed sizes, or declare the dimension dynamic."
    ),
    ("recompile", "dtype"): Advice(None, "cast the input before the call."),
    ("recompile", "value"): Advice(
        None, "pass a number as a tensor, and keep changing strings out of the compiled function."
    ),
    ("recompile", "object"): Advice(None, "make the object once, and pass the same one."),
    ("recompile", "mode"): Advice(
        None, "nothing, if it happens once for evaluation. Otherwise keep the mode the same."
    ),
    ("cache", "miss"): Advice(None, "keep the cache folder between runs."),
    ("cache", "stale"): Advice(None, "delete the cache, or give each configuration its own."),
}


def advice(kind: str, category: str | None) -> Advice:
    return _ADVICE.get((kind, category or ""), Advice(None, None))
