"""What Tab offers at the prompt."""

import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from sotlog.analysis import phrases
from sotlog.cli.completion import Choices, run_choices, showable, split_line, table_choices
from sotlog.cli.formats import Format
from sotlog.cli.shell import sql_words
from sotlog.cli.shell.dot_commands import DOT_COMMANDS
from sotlog.cli.shell.statements import Kind, split
from sotlog.core.errors import SotlogError


def _matching(choices: Choices, typed: str) -> Iterator[Completion]:
    for word, about in showable(choices).items():
        if word.lower().startswith(typed.lower()):
            yield Completion(word, -len(typed), display_meta=about)


class StatementCompleter(Completer):
    def __init__(self, store: str | None, folders: Sequence[str]) -> None:
        self._store, self._folders = store, folders

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        kind, before, after = Kind.PHRASE, "", ""
        for statement in split(document.text, self._folders):
            if 0 <= (cursor := document.cursor_position - statement.start) <= len(statement.text):
                kind, before, after = (
                    statement.kind,
                    statement.text[:cursor],
                    statement.text[cursor:],
                )
        # Without a store or with a broken query there is just nothing to offer.
        with contextlib.suppress(SotlogError, OSError):
            if kind is Kind.DOT_COMMAND:
                yield from self._in_dot_command(before)
            elif kind is Kind.PHRASE or re.fullmatch(r"\w*", before):
                yield from _matching(sql_words.in_case_of(before, sql_words.FIRST_KEYWORDS), before)
                yield from self._phrases(before)
            else:
                typed = re.split(r"\W", before)[-1]
                words = sql_words.next_words(before.removesuffix(typed), typed, after)
                yield from _matching(words, typed)

    def _phrases(self, typed: str) -> Iterator[Completion]:
        return _matching(phrases.beginning_with(typed, self._folders), typed)

    def _in_dot_command(self, line: str) -> Iterator[Completion]:
        name, space, rest = line.partition(" ")
        takes = DOT_COMMANDS[name].takes if name in DOT_COMMANDS else ""
        if not space:
            yield from _matching({name: it.about for name, it in DOT_COMMANDS.items()}, line)
        elif takes == "[PHRASE]":
            yield from self._phrases(rest.lstrip())
        elif takes == "[TABLE]":
            yield from _matching(table_choices(), rest.lstrip())
        elif takes == "[FORMAT]":
            yield from _matching(dict.fromkeys(Format, ""), rest.lstrip())
        elif takes == "[RUN]...":
            yield from self._runs(rest)

    def _runs(self, arguments: str) -> Iterator[Completion]:
        """The whole word is replaced, since its quotes may have to change."""
        line = split_line(arguments)
        for run, about in showable(run_choices(self._store)).items():
            if run.startswith(line.words[-1]):
                yield Completion(shlex.quote(run), line.last_start - len(arguments), run, about)
