"""The guards of a bytecode compile, and the cause of a recompile."""

from types import CodeType

from sotlog.adapters.compiler.compiles import Compile
from sotlog.adapters.compiler.user_code import is_user_file
from sotlog.adapters.mindspore import codes
from sotlog.logtext.mindspore.captures import Capture
from sotlog.logtext.mindspore.guards import Fact, nearest_failure, parse_failure, parse_guards
from sotlog.recording.masking import masker
from sotlog.recording.paths import stored_path
from sotlog.recording.values import shortened

# By the id of the code, which `codes` keeps alive: the facts of each version.
_versions: dict[int, list[list[Fact]]] = {}


def _masked(fact: Fact) -> Fact:
    value = masker.concealed(fact.subject, fact.value) if fact.cause == "value" else fact.value
    return fact._replace(value=str(shortened(value))) if fact.is_shown else fact


def _expression(fact: Fact) -> str:
    return _masked(fact).expression.replace("\n", "\\n")


def _place(location: tuple[str, int] | None) -> str:
    return (
        f"{location[1]}:{stored_path(location[0])}"
        if location and is_user_file(location[0])
        else ""
    )


def record(compile: Compile, code: CodeType, capture: Capture, selected: str) -> None:
    """`selected` has the guards of the code's current version."""
    names, function = codes.variable_names(code), compile.start.function
    # glog cuts a long record short.
    is_same = capture.guards and selected.startswith(capture.guards.rpartition("\n")[0] or "\0")
    guards = parse_guards(selected if is_same else capture.guards, names)
    earlier = _versions.setdefault(id(code), [])
    if guards:
        compile.event(
            "guard_set",
            function=function,
            version=len(earlier),
            expressions="\n".join(map(_expression, guards)),
            places="\n".join(map(_place, guards.values())),
        )
    if capture.failure is not None:
        logged = parse_failure(capture.failure, names)
        details: dict[str, object] = {"cause": "other"}
        if failure := nearest_failure(earlier, list(guards), logged):
            was, now = failure
            details = {"cause": was.cause, "subject": was.subject, "guard": _expression(was)}
            if was.is_shown:
                details |= {"expected": _masked(was).value, "actual": now and _masked(now).value}
            holders = [version for version, facts in enumerate(earlier) if was in facts]
            failed = {"expression": details["guard"], "version": max(holders, default=None)}
            compile.event("guard", function=function, failed=True, **failed)
        compile.event("recompile", **compile.start.columns(), versions=len(earlier), **details)
    earlier.append(list(guards))
