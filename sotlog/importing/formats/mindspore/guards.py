"""The rows of guards and recompiles."""

import functools
import re

from sotlog.importing.formats.mindspore.attempts import Attempt
from sotlog.importing.formats.mindspore.places import Place
from sotlog.importing.scanning.places import is_user_file
from sotlog.importing.scanning.rows import ImportedRun, Process
from sotlog.logtext.mindspore.captures import CodeName
from sotlog.logtext.mindspore.guards import Fact, Names, parse_failure, parse_guards
from sotlog.logtext.mindspore.versions import Spelling, Versions
from sotlog.recording.masking import masker
from sotlog.recording.values import shortened

_VARIABLE = re.compile(r"<variable (\d+)>")
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_MOST_CODES = 2_000


def _renamed(variables: dict[int, str], fact: Fact) -> Fact:
    subject = _VARIABLE.sub(lambda slot: variables.get(int(slot[1]), slot[0]), fact.subject)
    if "<variable " in subject and fact.is_shown:
        # Without its name, a string cannot be told from a secret.
        return fact._replace(subject=subject, value=_STRING.sub("'...'", fact.value))
    return fact._replace(subject=subject)


class Guards:
    def __init__(self, run: ImportedRun, process: Process) -> None:
        self._run, self._process = run, process
        self._versions: dict[CodeName, Versions] = {}

    def store(self, attempt: Attempt, compile_id: int | None, status: str | None) -> None:
        code, event = attempt.code, functools.partial(self._process.event, compile_id=compile_id)
        start = Place.of(code)
        versions = self._versions_of(attempt)
        # After a break, MindSpore prints the names of other slots.
        variables = attempt.variables if code.name == code.source_name else {}
        renamed = functools.partial(_renamed, variables)
        stored_path = self._run.stored_path
        spelling = Spelling(masker.concealed, shortened, is_user_file, stored_path, renamed)
        guards = parse_guards(attempt.guards or "", Names())
        if guards:
            columns = versions.guard_set(guards, spelling)
            event("guard_set", attempt.last, function=start.function, **columns)
        facts = guards or attempt.facts
        # MindSpore 2.7 and AST mode do not say so, but compile the same code again.
        if attempt.recompiled or (attempt.is_bounded and versions.count):
            logged = parse_failure(attempt.failure or "", Names())
            columns, failed = versions.recompile(facts, logged, spelling)
            at = attempt.recompiled or attempt.at
            if failed and attempt.mode == "bytecode":
                event("guard", at, function=start.function, **failed)
            if not failed and not facts:
                columns["cause"] = None
            columns["versions"] = versions.count or None
            event("recompile", at, **start.columns(stored_path), **columns)
        if status != "failed":
            versions.add(facts)

    def _versions_of(self, attempt: Attempt) -> Versions:
        """Code that cannot be told from other code has no past."""
        code = attempt.code
        if not attempt.is_bounded or not (code.file or (attempt.mode == "ast" and code.name)):
            return Versions()
        if len(self._versions) > _MOST_CODES:
            del self._versions[next(iter(self._versions))]
        return self._versions.setdefault(code, Versions())
