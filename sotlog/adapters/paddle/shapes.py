"""`SOTLOG_COLLECT=ir[shapes]`: a program's print with the symbolic shape of each result.

Python cannot read the shapes, and the pass that infers them prints them only to stderr. It also
changes the program and can abort the process. So it runs in a forked child.
"""

import contextlib
import os
import select
import signal
import time
from typing import Any, NoReturn

from sotlog.adapters.paddle import glog
from sotlog.adapters.paddle.internals import module
from sotlog.logtext.paddle.prints import SHAPES_HEADING

_PASS_MODULE = "shape_optimization_pass"
_TIMEOUT_S = 60


def prepare() -> None:
    """Lets the child raise the pass's verbosity, even if the parent has run the pass."""
    if not glog.is_chosen_by_user():
        glog.set_module_level(_PASS_MODULE, 0)


def _print_shapes(program: Any, output: int) -> NoReturn:
    try:
        os.dup2(output, 1)
        os.dup2(output, 2)
        glog.set_module_level(_PASS_MODULE, 3)
        pir = module("base.libpaddle").pir
        manager = pir.PassManager()
        pir.infer_symbolic_shape_pass(manager, program)
        manager.run(program)
    finally:
        os._exit(0)


def _output_of_pass(program: Any) -> str:
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as pipe:
        try:
            if (child := os.fork()) == 0:
                _print_shapes(program, writing)
        finally:
            os.close(writing)
        chunks, deadline = [], time.monotonic() + _TIMEOUT_S
        try:
            while select.select([pipe], [], [], max(deadline - time.monotonic(), 0))[0]:
                if not (chunk := pipe.read(1 << 20)):
                    break
                chunks.append(chunk)
            else:
                os.kill(child, signal.SIGKILL)
        finally:
            with contextlib.suppress(ChildProcessError):  # The program may ignore SIGCHLD.
                os.waitpid(child, 0)
    return b"".join(chunks).decode(errors="replace")


def with_symbolic_shapes(program: Any) -> str | None:
    """None if the pass cannot handle the program."""
    _, found, rest = _output_of_pass(program).partition(SHAPES_HEADING)
    body, closed, _ = rest.partition("\n")[2].partition("\n}")
    return body + closed if found and closed else None
