"""The entry point: the list of commands, and one place where errors become messages."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Annotated

# The command never records itself, even under an exported SOTLOG=1.
if "sotlog.boot" in sys.modules:
    sys.modules["sotlog.boot"].stop()

import typer

from sotlog.cli import diff, query, runs
from sotlog.core.errors import SotlogError, say
from sotlog.core.text import printable
from sotlog.core.version import VERSION


def _with_clear_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: object) -> None:
        try:
            command(**arguments)
            sys.stdout.flush()
        except BrokenPipeError:  # Whoever read the output, such as `head`, has had enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (SotlogError, OSError) as error:
            say(printable(f"sotlog: {error}"))
            raise typer.Exit(2) from None

    return run


app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (runs.runs, runs.show, query.query, query.queries, query.schema, diff.diff):
    app.command()(_with_clear_errors(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sotlog {VERSION}")
        raise typer.Exit


@app.callback()
def _sotlog(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Query and compare what a Python JIT compiler did.

    Record a run with: SOTLOG=1 SOTLOG_RUN=baseline python train.py
    """


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app(prog_name="sotlog")
