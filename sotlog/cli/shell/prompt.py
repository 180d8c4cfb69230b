"""Reads statements at a terminal."""

from collections.abc import Callable, Iterator, Sequence

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.enums import DEFAULT_BUFFER
from prompt_toolkit.filters import has_focus
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.output import create_output
from pygments.lexers.sql import SqlLexer

from sotlog.cli.shell.completer import StatementCompleter
from sotlog.cli.shell.history import open_history
from sotlog.cli.shell.statements import Statement, split
from sotlog.core.text import printable

_LONGEST_LABEL = 30


def _keys(folders: Sequence[str]) -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=has_focus(DEFAULT_BUFFER))
    def _enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        menu = buffer.complete_state
        if menu and menu.current_completion and len(menu.completions) > 1:
            buffer.complete_state = None
        elif any(statement.is_open for statement in split(buffer.text, folders)):
            buffer.newline(copy_margin=False)
        else:
            buffer.validate_and_handle()

    return keys


def _label(runs: Sequence[str]) -> str:
    names = " ".join(printable(", ".join(runs)).split())
    names = names if len(names) <= _LONGEST_LABEL else names[: _LONGEST_LABEL - 3] + "..."
    return f"sotlog ({names})> " if names else "sotlog> "


def read_entries(
    store: str | None, folders: Sequence[str], runs: Callable[[], Sequence[str]]
) -> Iterator[list[Statement]]:
    """The statements of each entry, until Ctrl-D. The prompt names the `runs` of the moment."""
    # On stderr if the results are redirected.
    with create_app_session(output=create_output(always_prefer_tty=True)):
        session: PromptSession[str] = PromptSession(
            multiline=True,
            prompt_continuation=lambda width, *_: "...> ".rjust(width),
            lexer=PygmentsLexer(SqlLexer),
            completer=StatementCompleter(store, folders),
            complete_while_typing=False,
            history=open_history(),
            key_bindings=_keys(folders),
            enable_suspend=True,
        )
        while True:
            try:
                entry = list(split(session.prompt(_label(runs())), folders))
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            yield entry
