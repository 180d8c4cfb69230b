"""`sotlog run`."""

import sys
from typing import Annotated

from sotlog.cli.options import Help
from sotlog.core.layout import named_store


def run(
    command: Annotated[list[str], Help("The command and its arguments.", "-- COMMAND")],
    *,
    name: Annotated[str | None, Help("A name for the run, as in SOTLOG_RUN.", "NAME")] = None,
    store: Annotated[
        str | None, Help("The store. Default: SOTLOG_DIR, else ./.sotlog.", "DIR")
    ] = None,
) -> None:
    """Record a command, with its console output and how it ended. Exits as it does."""
    from sotlog.relay.command import run_command

    named_store(store)  # It refuses a URL, before the command has started.
    sys.exit(run_command(command, name, store))
