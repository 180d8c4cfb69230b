"""The commands, as plain functions. Keyword-only parameters are options, the rest arguments."""

import contextlib
import functools
import importlib
import keyword
import os
import sys
from collections.abc import Callable

from sotlog.cli.interrupts import interruptible
from sotlog.core.errors import SotlogError, say
from sotlog.core.text import printable

# From each command to its module, in the order of the help.
MODULES = {
    "run": "record",
    "import": "importing",
    "runs": "runs",
    "show": "runs",
    "query": "query",
    "queries": "query",
    "schema": "query",
    "shell": "shell",
    "diff": "diff",
    "history": "diff",
    "report": "report",
    "logs": "logs",
    "ir": "ir",
    "export": "export",
    "verify": "upkeep",
    "rebuild": "upkeep",
    "rm": "upkeep",
    "push": "upkeep",
    "doctor": "doctor",
}
# Everything after the first argument of these belongs to another program.
PASS_THROUGH = ("run",)
_OWN_CTRL_C = ("run", "shell")


def load(name: str) -> Callable[..., None]:
    """The command, with its errors turned into one message and exit status 2."""
    module = importlib.import_module(f"{__name__}.{MODULES[name]}")
    command = getattr(module, name + "_" * keyword.iskeyword(name))

    @functools.wraps(command)
    def run(**arguments: object) -> None:
        try:
            try:
                with contextlib.nullcontext() if name in _OWN_CTRL_C else interruptible():
                    command(**arguments)
            finally:
                sys.stdout.flush()
        except BrokenPipeError:  # Whoever read the output, such as `head`, has had enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (SotlogError, OSError) as error:
            say(printable(f"sotlog: {error}"))
            sys.exit(2)

    return run
