"""The options that commands share."""

from typing import Annotated

import typer

from sotlog.cli.formats import Format

RUN_HELP = "A name, id prefix, folder, latest or latest~N."

StoreOption = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="DIR",
        help="The store. Default: SOTLOG_DIR, else the nearest .sotlog upwards.",
    ),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
QueriesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--queries", metavar="DIR", help="A folder of your own .sql files, as in SOTLOG_QUERIES."
    ),
]
