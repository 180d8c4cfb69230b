"""Finds the code objects that the log names, and the user's code behind generated code."""

import dis
import gc
from types import CodeType, FunctionType

from sotlog.logtext.mindspore.captures import CodeName
from sotlog.logtext.mindspore.guards import Names
from sotlog.recording import origins

_STACK_VALUE = "<result before the break>"
_BLANK = (lambda: None).__code__

_known: dict[CodeName, CodeType] = {}
# By file and name, the function that was compiled last.
_latest_sources: dict[tuple[str, str], CodeType] = {}


def name_of(code: CodeType) -> CodeName:
    return CodeName(code.co_name, code.co_filename, code.co_firstlineno)


def inner_codes(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def learn(code: CodeType) -> None:
    if _known.get(name := name_of(code)) is not code:
        _known[name] = code
        for inner in inner_codes(code):
            learn(inner)


def is_generated(code: CodeType) -> bool:
    return name_of(code).source_name != code.co_name


def learn_generated(code: CodeType, parent: CodeType) -> None:
    if not origins.is_generated(code):
        _known[name_of(code)] = code
        lines = {at: line for at, line in origins.line_table(code).items() if line and line > 0}
        origins.register_generated(code, parent, lines)


def known(name: CodeName) -> CodeType | None:
    return _known.get(name)


def find(name: CodeName) -> CodeType:
    """If the code is gone, a stand-in that has at least its name and place."""
    if name not in _known and name.source_name == name.name:
        # Slow, but needed only for a function that eager code called and nothing traced into.
        for item in gc.get_objects():
            if type(item) is FunctionType and item.__code__.co_filename == name.file:
                learn(item.__code__)
    if name not in _known:
        _known[name] = _BLANK.replace(
            co_name=name.name,
            co_qualname=name.source_name,
            co_filename=name.file,
            co_firstlineno=max(name.line, 0),
            co_linetable=b"",
        )
        if source := _latest_sources.get((name.file, name.source_name)):
            origins.register_generated(_known[name], source, {})
    return _known[name]


def note_compiled(code: CodeType) -> None:
    source = origins.start_of(code).code
    _latest_sources[source.co_filename, source.co_name] = source


def variable_names(code: CodeType) -> Names:
    cells = [name for name in code.co_cellvars if name not in code.co_varnames]
    slots = [*code.co_varnames, *cells, *code.co_freevars]
    if not is_generated(code):
        return Names(slots)
    # A continuation first pushes all its arguments, and then moves some into their variables.
    pushed: list[int] = []
    moved: dict[int, str] = {}
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_FAST" and not moved and instruction.arg == len(pushed):
            pushed.append(len(pushed))
        elif instruction.opname in ("STORE_FAST", "STORE_DEREF") and pushed:
            moved[pushed.pop()] = instruction.argval
        elif instruction.opname not in ("RESUME", "PUSH_NULL", "COPY_FREE_VARS", "MAKE_CELL"):
            break
    true = [moved.get(slot, _STACK_VALUE) for slot in range(code.co_argcount)]
    return Names([*true, *slots[len(true) :]], dict(zip(slots, true, strict=False)))
