"""Sorts the records of a process into compiles."""

from collections.abc import Callable

from sotlog.importing.formats.mindspore.attempts import Attempt, Stage
from sotlog.importing.formats.mindspore.bytecode import Bytecode
from sotlog.importing.formats.mindspore.compiles import Compiles
from sotlog.importing.scanning.rows import Spot
from sotlog.logtext.mindspore import executor
from sotlog.logtext.mindspore.cache import is_about_lookup
from sotlog.logtext.mindspore.captures import CodeName, parse_saved
from sotlog.logtext.mindspore.guards import Fact
from sotlog.logtext.mindspore.prints import parse_entry
from sotlog.logtext.mindspore.records import Record, Source
from sotlog.logtext.mindspore.timings import is_echo, is_timing

_ERRORS = ("ERROR", "CRITICAL", "EXCEPTION")
_TELLING_INFO = (
    *("JitCompile", "SaveCompiledGraph", "CompileInner", "PrintEventMessage"),
    *("GenerateArgumentsKey", "ClearRes"),
)
_MOST_KEYS = 1_000


def may_tell(source: Source, body: str) -> bool:
    """Of all the records of a source, given one."""
    if source.level == "INFO":
        return source.function in _TELLING_INFO or body.startswith("[PROF]")
    is_compiler = source.module == "PI" or (source.module, source.level) == ("PIPELINE", "WARNING")
    return is_compiler or source.level in ("V1", *_ERRORS) or source.function == "JitCompile"


class Follower:
    def __init__(self, on_end: Callable[[Attempt], None]) -> None:
        self._compiles = Compiles(on_end)
        self._bytecode = Bytecode(self._compiles)
        self.shown = self._compiles.shown
        # The arguments behind each key of AST mode, and the key whose arguments come next.
        self._arguments: dict[str, list[Fact]] = {}
        self._new_key = ""

    def feed(self, record: Record, at: Spot) -> None:
        compiles = self._compiles
        if is_timing(record):
            self._add_timing(record, at)
        elif record.module == "PI" or record.function in ("JitCompile", "JitCompileWithTry"):
            self._bytecode.feed(record, at)
        elif is_about_lookup(record):
            compiles.of_either_mode(Stage.PASSES, at).lookups.append((record, at))
        elif saved := parse_saved(record):
            self._add_graph(*saved, at)
        elif record.level in _ERRORS:
            if compiles.open and compiles.open.mode == "ast" and not compiles.open.error:
                compiles.open.error, compiles.open.last = record.body, at
        elif record.function == "ClearRes":  # The process ends.
            compiles.end()
        else:
            self._follow_ast_mode(record, at)

    def finish(self) -> None:
        if self._compiles.open:
            self._compiles.open.is_over = False
        self._compiles.end()

    def _add_timing(self, record: Record, at: Spot) -> None:
        attempt = self._compiles.open
        # The time of a whole compile in GRAPH_MODE follows its end.
        if not (attempt and attempt.ended and record.body.startswith("[PROF]compile_graph ")):
            attempt = self._compiles.of_either_mode(Stage.PASSES, at)
        if not (attempt.timings and is_echo(record, attempt.timings[-1][0])):
            attempt.timings.append((record, at))

    def _add_graph(self, entry: str, phase: str, at: Spot) -> None:
        compiles, (name, number) = self._compiles, parse_entry(entry)
        mode = "ast" if number is None else "bytecode"
        if (known := compiles.open) and not known.may_make_graph(mode):
            compiles.end()
        attempt = compiles.of_either_mode(Stage.SAVED, at)
        attempt.mode = mode
        attempt.graphs.append((entry, at))
        if not attempt.code.name:
            file, line = executor.captured_place(phase) or ("", -1)
            attempt.code = executor.jitted_code(phase) or CodeName(name, file, line)

    def _follow_ast_mode(self, record: Record, at: Spot) -> None:
        body, attempt = record.body.removeprefix("[MsProfile] "), self._compiles.open
        # The first comes later, after the last times of passes.
        end = "Finish compiling" if self.shown.graphs else "End compiling '"
        if body.startswith("Generate a new compile key"):
            self._new_key = body.rpartition(" ")[2]
        elif body.startswith("New cached args:"):
            if len(self._arguments) > _MOST_KEYS:
                del self._arguments[next(iter(self._arguments))]
            self._arguments[self._new_key] = executor.argument_facts(body)
        elif body.startswith("Start compiling, phase: ") and not body.endswith(".pi_jit"):
            phase, attempt = body.partition("phase: ")[2], self._start(record, at)
            attempt.code = executor.jitted_code(phase) or attempt.code
            arguments = self._arguments.get(executor.arguments_key(phase), [])
            attempt.facts = [*arguments, *executor.cell_facts(phase)]
        elif body.startswith("Start compiling '") and body.count("'") > 1:
            attempt = self._start(record, at)
            attempt.code = attempt.code._replace(name=body.split("'")[1])
        elif body.startswith(end) and attempt and attempt.mode == "ast":
            attempt.ended = attempt.last = at

    def _start(self, record: Record, at: Spot) -> Attempt:
        attempt = self._compiles.open
        is_open = attempt and not (attempt.error or attempt.timings or attempt.ended)
        if (
            not (attempt and is_open and attempt.mode == "ast")
            or record.function in attempt.announcers
        ):
            attempt = self._compiles.begin(Stage.PASSES, at)
            attempt.mode, attempt.started = "ast", at
        attempt.announcers.add(record.function)
        return attempt
