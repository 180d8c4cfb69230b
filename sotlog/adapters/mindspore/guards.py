"""The guards of a bytecode compile, and the cause of a recompile."""

from types import CodeType

from sotlog.adapters.compiler.compiles import Compile
from sotlog.adapters.compiler.user_code import is_user_file
from sotlog.adapters.mindspore import codes
from sotlog.logtext.mindspore.captures import Capture
from sotlog.logtext.mindspore.guards import parse_failure, parse_guards
from sotlog.logtext.mindspore.versions import Spelling, Versions
from sotlog.recording.masking import masker
from sotlog.recording.paths import stored_path
from sotlog.recording.values import shortened

_SPELLING = Spelling(masker.concealed, shortened, is_user_file, stored_path)
# By the id of the code, which `codes` keeps alive.
_versions: dict[int, Versions] = {}


def record(compile: Compile, code: CodeType, capture: Capture, selected: str) -> None:
    """`selected` has the guards of the code's current version."""
    names, function = codes.variable_names(code), compile.start.function
    # glog cuts a long record short.
    is_same = capture.guards and selected.startswith(capture.guards.rpartition("\n")[0] or "\0")
    guards = parse_guards(selected if is_same else capture.guards, names)
    versions = _versions.setdefault(id(code), Versions())
    if guards:
        compile.event("guard_set", function=function, **versions.guard_set(guards, _SPELLING))
    if capture.failure is not None:
        columns, failed = versions.recompile(
            guards, parse_failure(capture.failure, names), _SPELLING
        )
        if failed:
            compile.event("guard", function=function, **failed)
        compile.event("recompile", **compile.start.columns(), **columns)
    versions.add(guards)
