"""The graphs that MindSpore's executors hold, each under a key that it calls a phase."""

import itertools

from sotlog.adapters.compiler.compiles import Compile
from sotlog.adapters.mindspore import passes
from sotlog.adapters.mindspore.internals import module
from sotlog.logtext.mindspore.prints import entry_of

# MindSpore's own names, such as `9_1_0R.<compile[0]>score_79`, cannot be typed into a shell.
names: dict[str, str] = {}
_numbers = itertools.count()


def _printed(phase: str) -> str | None:
    native = module("_c_expression")
    for executor in (native.JitExecutor_.get_instance(), native.GraphExecutor_.get_instance()):
        if executor.has_compiled(phase):
            return str(native.dump_func_graph(executor.get_func_graph(phase)))
    return None


def record_graph(compile: Compile, phase: str) -> None:
    name = names[phase] = f"GRAPH_{next(_numbers)}"
    compile.event("subgraph", name=name, **compile.start.columns())
    if text := _printed(phase):
        passes.record_stage(compile, name, "captured", text)
        passes.record_stages(compile, name, entry_of(text))
