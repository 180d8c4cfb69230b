"""`sotlog export`."""

import sys
from typing import Annotated

from sotlog.analysis.engines import is_duckdb
from sotlog.cli.findings_text import at_most
from sotlog.cli.options import RUN_HELP, EngineOption, Help, QueriesOption, StoreOption
from sotlog.core.errors import say
from sotlog.core.text import counted, printable
from sotlog.export.request import FileFormat
from sotlog.store import Store


def export(
    runs: Annotated[list[str] | None, Help(RUN_HELP, "RUN")] = None,
    *,
    output: Annotated[str, Help("The file to write, or - for stdout.", "FILE", "-o")],
    table: Annotated[str | None, Help("Write this table.", "NAME")] = None,
    query: Annotated[str | None, Help("Write the answer to a phrase or a SELECT.", "TEXT")] = None,
    run: Annotated[list[str] | None, Help("The same as RUN. May be repeated.", "RUN")] = None,
    format: Annotated[FileFormat | None, Help("Default: by the file's suffix.")] = None,
    queries: QueriesOption = None,
    store: StoreOption = None,
    engine: EngineOption = None,
) -> None:
    """Write a Perfetto trace (.json), or rows as Parquet or Arrow.

    Without a run, it reads the latest. A SELECT reads all.
    """
    if is_duckdb(engine):
        # pyarrow would load both for nothing, and it refuses the NumPy that MindSpore needs.
        sys.modules["numpy"] = sys.modules["pandas"] = None  # type: ignore[assignment]
    path, selectors = "/dev/stdout" if output == "-" else output, [*(runs or ()), *(run or ())]
    written = Store(store, queries or (), engine).export(
        path, selectors, table=table, query=query, format=format
    )
    for note in at_most(3, written.notes, "import"):
        say(printable(note))
    noun = "event" if written.format is FileFormat.PERFETTO else "row"
    say(printable(f"Wrote {counted(written.rows, noun)} to {path}."))
