"""Tab completion of the `sotlog` command, from the commands' signatures.

typer's own is slow to load, and its bash script puts a name such as `$(...)` on the line unquoted.
"""

import contextlib
import enum
import inspect
import os
import re
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

from sotlog.cli import commands
from sotlog.cli.options import QUESTION_HELP, RUN_HELP, flag_of
from sotlog.core import schema
from sotlog.core.errors import SotlogError
from sotlog.core.text import printable

# From each word on offer to its description.
Choices = dict[str, str]


class Shell(enum.StrEnum):
    BASH = "bash"
    ZSH = "zsh"
    FISH = "fish"


# Each sends the line up to the cursor. The reply is a line of `Paths`, then one for each word.
SCRIPTS = {
    Shell.BASH: r"""_sotlog() {
    local reply
    mapfile -t reply < <(
        "${1/#\~/$HOME}" __complete bash "${COMP_LINE:0:COMP_POINT}" "$2" 2>/dev/null
    )
    COMPREPLY=("${reply[@]:1}")
    case ${reply[0]-} in
        files) compopt -o default ;;
        folders) compopt -o dirnames ;;
    esac
}
complete -F _sotlog sotlog
""",
    Shell.ZSH: r"""#compdef sotlog
_sotlog() {
    local line="${words[1,CURRENT-1]} $QIPREFIX$PREFIX"
    local -a reply=("${(@f)$(${${(Q)words[1]}/#\~/$HOME} __complete zsh "$line" 2>/dev/null)}")
    local -a choices=("${(@)reply[2,-1]}")
    case $reply[1] in
        files) compset -P 1 '--*='; _files ;;
        folders) compset -P 1 '--*='; _files -/ ;;
        *) _describe sotlog choices ;;
    esac
}
if [[ $funcstack[1] == _sotlog ]]; then _sotlog; else compdef _sotlog sotlog; fi
""",
    Shell.FISH: r"""function __sotlog_complete
    set -l program (string replace -r '^~' $HOME -- (commandline -opc)[1])
    command -q $program; or return
    set -l reply ($program __complete fish (commandline -pc | string collect) 2>/dev/null)
    switch "$reply[1]"
        case files
            __fish_complete_path (commandline -tc)
        case folders
            __fish_complete_directories (commandline -tc)
        case '*'
            string join \n -- $reply[2..]
    end
end
complete -c sotlog -f -a '(__sotlog_complete)'
""",
}

_HELP = {"--help": "Show the help."}
_SPECIAL_IN_BASH = re.compile(r"^~|[^\w%+,./~-]")


class Paths(enum.StrEnum):
    """What the shell should offer by itself."""

    NONE = "none"
    FILES = "files"
    FOLDERS = "folders"


class Line(NamedTuple):
    # Without their quotes. The last is the one being typed, and may be empty.
    words: list[str]
    last_start: int
    open_quote: str


def split_line(text: str, shell: Shell = Shell.BASH) -> Line:
    """Unlike `shlex`, this takes a line that stops within quotes."""
    escapable = {'"': '"\\$`', "'": "'\\" if shell is Shell.FISH else ""}
    words, quote, last_start, index = [""], "", 0, 0
    while index < len(text):
        character, following = text[index], text[index + 1 : index + 2]
        index += 1
        if character == "\\" and (not quote or following in escapable[quote]):
            words[-1] += following
            index += 1
        elif character in (quote or "'\""):
            quote = "" if quote else character
        elif quote or not character.isspace():
            words[-1] += character
        else:
            words += [""] * (last_start < index - 1)
            last_start = index
    return Line(words, last_start, quote)


def run_choices(store: str | None) -> Choices:
    """A run goes by its id if it has no name that could be typed."""
    from sotlog.storage.listing import find_store, stored_runs

    runs = [run.manifest for run in stored_runs(find_store(store), on_damage=lambda _: None)]
    choices = dict.fromkeys(["latest", "latest~1"][: len(runs)], "")
    for run in runs:
        if run.run and run.run.isprintable() and not run.run.startswith("-"):
            choices.setdefault(run.run, "")
        else:
            choices.setdefault(run.run_id, run.run or "")
    return choices


def table_choices() -> Choices:
    return {table.name: table.about for table in schema.public_tables()}


def showable(choices: Choices) -> Choices:
    """Runs and users' queries may hold anything, and a terminal must obey none of it."""
    return {
        word: " ".join(printable(about).split())
        for word, about in choices.items()
        if word.isprintable()
    }


def _types_in(kind: Any) -> Iterator[Any]:
    yield kind
    for inner in get_args(kind):
        yield from _types_in(inner)


def _is_list(parameter: inspect.Parameter) -> bool:
    return any(
        getattr(kind, "__origin__", None) is list for kind in _types_in(parameter.annotation)
    )


def _values(
    parameter: inspect.Parameter, given: dict[str, list[str]], typed: str
) -> Choices | Paths:
    kind, about = get_args(parameter.annotation)
    earlier = given.get(parameter.name, [])
    # `[RUN] SUBGRAPH` has a name for each place, and the last goes for the rest.
    names = re.findall(r"[A-Z]+", about.metavar or "") or [""]
    name = names[min(len(earlier), len(names) - 1)]
    if enums := [inner for inner in _types_in(kind) if isinstance(inner, enum.EnumType)]:
        return dict.fromkeys(map(str, enums[0]), "")
    if parameter.name == "table":
        return table_choices()
    if name == "DIR":
        return Paths.FOLDERS
    if name in ("FILE", "PATH", "COMMAND"):
        return Paths.FILES
    if QUESTION_HELP.lower() in about.text.lower():
        from sotlog.analysis.phrases import beginning_with

        before = "".join(word + " " for word in earlier)
        found = beginning_with(before + typed, map(os.path.expandvars, given.get("queries", ())))
        return {typed + phrase[len(before + typed) :]: found[phrase] for phrase in found}
    is_argument = parameter.kind is not parameter.KEYWORD_ONLY
    is_about_a_run = is_argument and not name and re.search(r"\brun\b", about.text)
    if name == "RUN" or RUN_HELP in about.text or is_about_a_run:
        store = os.path.expandvars(given["store"][-1]) if "store" in given else None
        with contextlib.suppress(SotlogError, OSError):
            runs = run_choices(store)
            if any(word.startswith(typed) for word in runs):
                return runs
        return Paths.FOLDERS if typed else Paths.NONE  # A run's folder needs no store.
    return Paths.NONE


def _after_command(name: str, words: list[str], typed: str) -> Choices | Paths:
    options: dict[str, inspect.Parameter] = {}
    arguments = []
    for parameter in inspect.signature(commands.load(name)).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY:
            flags = flag_of(parameter.name), get_args(parameter.annotation)[1].short
            options |= dict.fromkeys(filter(None, flags), parameter)
        else:
            arguments.append(parameter)
    given: dict[str, list[str]] = {}
    remaining, takes_options = iter(words), True
    for word in remaining:
        flag, equals, value = word.partition("=")
        if takes_options and word == "--":
            takes_options = False
        elif takes_options and word.startswith("-") and word != "-":
            if flag not in options or get_args(options[flag].annotation)[0] is bool:
                continue
            if (found := value if equals else next(remaining, None)) is None:
                return _values(options[flag], given, typed)
            given.setdefault(options[flag].name, []).append(found)
        elif arguments:
            argument = arguments[0] if _is_list(arguments[0]) else arguments.pop(0)
            given.setdefault(argument.name, []).append(word)
            takes_options &= name not in commands.PASS_THROUGH
    flag, equals, value = typed.partition("=")
    if takes_options and equals and flag in options:
        values = _values(options[flag], given, value)
        return values if isinstance(values, Paths) else {f"{flag}={v}": values[v] for v in values}
    if takes_options and (typed.startswith("-") or not arguments):
        return {flag: get_args(options[flag].annotation)[1].text for flag in options} | _HELP
    return _values(arguments[0], given, typed) if arguments else Paths.NONE


def _offer(words: list[str], typed: str) -> Choices | Paths:
    """`words` are those between `sotlog` and the one being typed."""
    if not words:
        options = {"--version": "", "--completion": "", **_HELP}
        return options if typed.startswith("-") else dict.fromkeys(commands.MODULES, "")
    if words == ["--completion"]:
        return dict.fromkeys(Shell, "")
    with contextlib.suppress(SotlogError, OSError):
        if words[0] in commands.MODULES:
            return _after_command(words[0], words[1:], typed)
    return Paths.NONE


def _quoted_for_bash(text: str, quote: str) -> str:
    if not quote:
        return _SPECIAL_IN_BASH.sub(r"\\\g<0>", text)
    if quote == "'":
        text = text.replace("'", r"'\''")
    else:
        text = re.sub(r'["\\$`]', r"\\\g<0>", text).replace("!", r'"\!"')
    # Readline would take a quote at either end for the one that opens or closes the word.
    return quote * text.startswith(quote) + text + quote * text.endswith(quote)


def write_completions(shell: str, line: str, replaced: str = "") -> None:
    """bash replaces only the end of a word, after a quote, `=` or `:`. That is `replaced`."""
    line = line.replace("\\\n", "")
    *before, typed = split_line(line, Shell(shell)).words
    offer = _offer(before[1:], typed)
    paths, choices = (offer, {}) if isinstance(offer, Paths) else (Paths.NONE, showable(offer))
    kept = split_line(line.removesuffix(replaced))
    print(paths)
    for word, about in choices.items():
        if not word.startswith(typed):
            continue
        if shell == Shell.BASH:
            print(_quoted_for_bash(word[len(kept.words[-1]) :], kept.open_quote))
        elif shell == Shell.ZSH:
            print(":".join(re.sub(r"[\\:]", r"\\\g<0>", text) for text in (word, about) if text))
        else:
            print(f"{word}\t{about}")
    sys.stdout.flush()
