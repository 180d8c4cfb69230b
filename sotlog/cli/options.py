"""How a command describes its parameters, and the options that commands share."""

from typing import Annotated, NamedTuple

from sotlog.cli.formats import Format


class Help(NamedTuple):
    text: str
    metavar: str | None = None
    # A second, one-letter spelling of an option, such as "-o".
    short: str | None = None


# Completion offers runs and phrases for the parameters whose help has these texts.
RUN_HELP = "A name, id prefix, folder, s3:// URL, latest or latest~N."
QUESTION_HELP = "A phrase or a SELECT."

StoreOption = Annotated[
    str | None,
    Help(
        "A folder or s3://bucket/prefix. Default: SOTLOG_DIR, else the nearest .sotlog.",
        "DIR",
    ),
]
RunsOption = Annotated[list[str] | None, Help(f"{RUN_HELP} May be repeated.", "RUN")]
EngineOption = Annotated[
    str | None,
    Help(
        "duckdb (the default), spark, or the address of a Spark master or Connect server.", "NAME"
    ),
]
FormatOption = Annotated[Format, Help("How to print the result.")]
QueriesOption = Annotated[
    list[str] | None, Help("A folder of your own .sql files, as in SOTLOG_QUERIES.", "DIR")
]
RulesOption = Annotated[
    list[str] | None,
    Help(
        "Exit with 1 if this rises: break_sites, recompiles, fallbacks, subgraphs, op_num or "
        "compile_time. Add +2 or +10% to allow a rise, or '>5' for a ceiling. "
        "A single run rises from zero.",
        "RULE",
    ),
]
PathOption = Annotated[
    list[str] | None, Help("Count only what is in this file, folder or glob.", "PATH")
]


def flag_of(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")
