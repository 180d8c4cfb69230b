"""`sotlog shell`."""

import dataclasses
import sys
from collections.abc import Iterable

from sotlog.analysis.catalog import load_catalog
from sotlog.analysis.engines import is_duckdb
from sotlog.cli.commands import query as query_commands
from sotlog.cli.commands import runs as run_commands
from sotlog.cli.formats import Format, write_rows
from sotlog.cli.interrupts import interruptible
from sotlog.cli.options import EngineOption, FormatOption, QueriesOption, RunsOption, StoreOption
from sotlog.cli.shell import dot_commands
from sotlog.cli.shell.statements import Kind, Statement, read_script
from sotlog.core.errors import SotlogError, say
from sotlog.core.text import printable
from sotlog.storage.listing import find_store
from sotlog.store import Store

_SCREEN_ROWS = 100
_HOW_TO_ASK = 'Type a phrase, such as "top subgraphs by opnum", or SQL that ends in a semicolon.'


@dataclasses.dataclass
class _Session:
    """Holds only settings, so each statement sees the runs as they are then."""

    store: str | None
    folders: list[str]
    format: Format
    engine: str | None = None
    runs: list[str] = dataclasses.field(default_factory=list)
    most_rows: int | None = None
    last_question: str | None = None
    has_failed: bool = False
    has_quit: bool = False

    def execute(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            try:
                with interruptible():
                    self._execute(statement)
                sys.stdout.flush()
            except BrokenPipeError:
                raise
            except (SotlogError, OSError) as error:
                say(printable(f"sotlog: {error}"))
                self.has_failed = True
            if self.has_quit:
                return

    def choose_runs(self, selectors: list[str]) -> None:
        if selectors:
            with Store(self.store).answering("FROM runs", selectors):
                pass
        self.runs = selectors

    def _execute(self, statement: Statement) -> None:
        text = statement.text.strip()
        if statement.kind is Kind.DOT_COMMAND or text in dot_commands.BARE_WORDS:
            self._dot_command(*dot_commands.parse(dot_commands.BARE_WORDS.get(text, text)))
        else:
            self.last_question = text
            self._answer(text)

    def _answer(self, text: str) -> None:
        with Store(self.store, self.folders, self.engine).answering(text, self.runs) as answer:
            left_out = query_commands.write_answer(answer, self.format, self.most_rows)
        if left_out:
            say(f"Left out: {' and '.join(left_out)}. `.limit off` prints everything.")

    def _dot_command(self, name: str, arguments: list[str]) -> None:
        match name, arguments:
            case ((".tables" | ".schema"), _):
                query_commands.schema(*arguments, format=self.format)
            case ".queries", _:
                query_commands.queries(queries=self.folders, format=self.format)
            case ".runs", _:
                run_commands.runs(store=self.store, format=self.format)
            case ".run", _:
                self.choose_runs(arguments)
            case ".format", []:
                print(self.format)
            case ".format", [format]:
                self.format = _parse_format(format)
            case ".limit", []:
                print(self.most_rows or "off")
            case ".limit", [limit]:
                self.most_rows = _parse_limit(limit)
            case ".sql", _:
                self._show_sql(arguments[0] if arguments else self.last_question)
            case ".help", _:
                _write_help()
            case ".quit", _:
                self.has_quit = True

    def _show_sql(self, text: str | None) -> None:
        if text is None:
            raise SotlogError("nothing has been asked yet. Give .sql a phrase.")
        query_commands.query(
            [text], run=self.runs, show_sql=True, queries=self.folders, store=self.store
        )


def _parse_format(text: str) -> Format:
    if text not in list(Format):
        raise SotlogError(f"there is no format {text!r}. The formats are {', '.join(Format)}.")
    return Format(text)


def _parse_limit(text: str) -> int | None:
    if text == "off":
        return None
    if not text.isdecimal() or len(text) > 18 or not int(text):
        raise SotlogError(f"the limit is a number of rows from 1, or off, and not {text!r}.")
    return int(text)


def _write_help() -> None:
    print(_HOW_TO_ASK)
    print("By default, a phrase reads the latest run and SQL reads all runs.\n")
    rows = [(f"{name} {it.takes}", it.about) for name, it in dot_commands.DOT_COMMANDS.items()]
    write_rows(("command", "job"), rows, Format.TABLE)


def _converse(session: _Session) -> None:
    from sotlog.cli.shell.prompt import read_entries  # A script has no use for prompt_toolkit.

    if sys.stdout.isatty():
        session.most_rows = _SCREEN_ROWS
    try:
        say(printable(f"Store: {find_store(session.store)}"))
    except SotlogError as error:  # The first run may be about to start.
        say(printable(f"sotlog: {error}"))
    say(f"{_HOW_TO_ASK}\nTab completes, .help lists the commands, and Ctrl-D leaves.")
    for entry in read_entries(session.store, session.folders, lambda: session.runs):
        try:
            session.execute(entry)
        except KeyboardInterrupt:
            say("\nCancelled.")
        if session.has_quit:
            return


def shell(
    *,
    run: RunsOption = None,
    queries: QueriesOption = None,
    store: StoreOption = None,
    engine: EngineOption = None,
    format: FormatOption = Format.TABLE,
) -> None:
    """Ask phrases and SQL at a prompt, with completion and history.

    Piped input runs as a script, and the exit status is 2 if a statement failed.
    """
    session = _Session(store, queries or [], format, engine)
    # A wrong folder or engine would fail every phrase, so it fails now.
    load_catalog(session.folders)
    is_duckdb(engine)
    session.choose_runs(run or [])
    if sys.stdin.isatty():
        _converse(session)
        return
    sys.stdin.reconfigure(errors="surrogateescape")  # type: ignore[union-attr]
    session.execute(read_script(sys.stdin, session.folders))
    if session.has_failed:
        sys.exit(2)
