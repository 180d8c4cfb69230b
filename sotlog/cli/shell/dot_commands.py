"""The shell's own commands: how they are written, and what they take."""

import shlex
from typing import NamedTuple

from sotlog.core.errors import SotlogError


class DotCommand(NamedTuple):
    takes: str
    about: str


DOT_COMMANDS = {
    ".tables": DotCommand("", "List the tables."),
    ".schema": DotCommand("[TABLE]", "Describe a table's columns."),
    ".queries": DotCommand("", "List the named queries."),
    ".runs": DotCommand("", "List the runs."),
    ".run": DotCommand("[RUN]...", "Read these runs. With none, go back to the default."),
    ".format": DotCommand("[FORMAT]", "Print as table, json, jsonl, csv or md."),
    ".limit": DotCommand("[N|off]", "Print at most N rows and cut long values, or print all."),
    ".sql": DotCommand("[PHRASE]", "Print the SQL of a phrase, or of the last question."),
    ".help": DotCommand("", "List these commands."),
    ".quit": DotCommand("", "Leave. So do .exit and Ctrl-D."),
}
# Habits from other shells.
_OTHER_NAMES = {".exit": ".quit", ".q": ".quit", ".mode": ".format"}
BARE_WORDS = {"help": ".help", "quit": ".quit", "exit": ".quit", "\\q": ".quit"}


def parse(line: str) -> tuple[str, list[str]]:
    """The command's name and its arguments."""
    typed, *rest = line.rstrip().rstrip(";").split(maxsplit=1)
    name = _OTHER_NAMES.get(typed, typed)
    if name not in DOT_COMMANDS:
        raise SotlogError(f"there is no command {typed[:200]}. `.help` lists them.")
    takes = DOT_COMMANDS[name].takes
    try:
        arguments = rest if takes == "[PHRASE]" else shlex.split("".join(rest))
    except ValueError as error:
        raise SotlogError(f"{name}: {str(error).lower()}.") from None
    if len(arguments) > bool(takes) and not takes.endswith("..."):
        raise SotlogError(f"usage: {name} {takes}".rstrip())
    return name, arguments
