"""How a command describes its parameters, and the options that commands share."""

from typing import Annotated, NamedTuple

from sotlog.cli.formats import Format


class Help(NamedTuple):
    text: str
    metavar: str | None = None
    # A second, one-letter spelling of an option, such as "-o".
    short: str | None = None


RUN_HELP = "A name, id prefix, folder, latest or latest~N."

StoreOption = Annotated[
    str | None, Help("The store. Default: SOTLOG_DIR, else the nearest .sotlog upwards.", "DIR")
]
FormatOption = Annotated[Format, Help("How to print the result.")]
QueriesOption = Annotated[
    list[str] | None, Help("A folder of your own .sql files, as in SOTLOG_QUERIES.", "DIR")
]


def flag_of(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")
