"""`sotlog report`."""

import os
from typing import Annotated

from sotlog.cli.options import RUN_HELP, Help, StoreOption
from sotlog.core.errors import say
from sotlog.core.text import printable
from sotlog.store import Store


def report(
    a: Annotated[str, Help(f"The run, or the older of two. {RUN_HELP}", "RUN")] = "latest",
    b: Annotated[str | None, Help("The newer run, to make the page a diff.", "RUN")] = None,
    *,
    output: Annotated[str, Help("The file to write.", "FILE", "-o")] = "sotlog-report.html",
    rank: Annotated[
        int | None, Help("The rank of the tree, subgraphs and guards. Default: the busiest.", "N")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Write a run, or the diff of two, as one offline HTML file."""
    Store(store).report(output, a, b, rank=rank)
    if os.path.isfile(output):
        say(printable(f"Wrote {output}, {os.path.getsize(output) / 1e6:.1f} MB."))
