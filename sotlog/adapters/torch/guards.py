"""Guards, and the recompiles that follow when they fail."""

import ast
import inspect
from typing import Any

from sotlog.adapters.torch import places
from sotlog.adapters.torch.attempt import Attempt
from sotlog.adapters.torch.internals import module
from sotlog.logtext.torch.guards import Failure, guarded_string, parse_guards, real_cause
from sotlog.recording.masking import masker
from sotlog.recording.values import described, shortened

_PLAIN = (dict, list, tuple)
# By the id that Dynamo has for a frame: the subjects of its recompiles so far.
_earlier_causes: dict[str, set[str | None]] = {}


def record_guards(attempt: Attempt, tree: str) -> None:
    expressions, lines = [], []
    for guard in parse_guards(tree):
        # After a break the same secret is guarded again, under the name of a local variable.
        if string := guarded_string(guard):
            masker.concealed(*string)
        file = places.full_path(guard.file)
        expressions.append(guard.expression)
        lines.append(f"{guard.line}:{file}" if file else "")
    attempt.event(
        "guard_set",
        function=attempt.start.function,
        version=attempt.version,
        expressions="\n".join(expressions),
        places="\n".join(lines),
    )


def record_recompile(attempt: Attempt, arguments: dict[str, Any]) -> None:
    earlier = _earlier_causes.setdefault(attempt.subgraph.rpartition("/")[0], set())
    if attempt.version == 1:
        earlier.clear()
    failure = real_cause(attempt.failures, earlier)
    earlier.add(failure.subject)
    values = [failure.expected, failure.actual or _actual(failure, arguments)]
    if failure.cause == "value":
        values = [masker.concealed(failure.subject or "", value) for value in values]
    for failed in attempt.failures:
        file = places.full_path(failed.guard.file)
        attempt.event(
            "guard",
            function=attempt.start.function,
            expression=failed.guard.expression,
            failed=True,
            version=failed.version,
            file=file,
            line=file and failed.guard.line,
        )
    attempt.event(
        "recompile",
        **attempt.start.columns(),
        cause=failure.cause,
        guard=failure.guard.expression,
        subject=failure.subject,
        expected=shortened(values[0]),
        actual=shortened(values[1]),
        versions=len(attempt.failures),
    )


def _actual(failure: Failure, arguments: dict[str, Any]) -> str | None:
    """The trace says what a guard wanted, and only for tensors what it found."""
    try:
        node = ast.parse(failure.source or "", mode="eval").body
        value = _read(node, {**arguments["locals"], "G": arguments["globals"]})
    except (SyntaxError, LookupError, AttributeError, TypeError, ValueError):
        return None
    return described(value) if value is None or type(value) in (str, int, float, bool) else None


def _read(node: ast.expr, variables: dict[str, Any]) -> Any:
    """Like `eval`, but it never runs the user's properties or `__getitem__`."""
    match node:
        case ast.Name(name):
            return variables[name]
        case ast.Attribute(owner, name):
            return inspect.getattr_static(_read(owner, variables), name)
        case ast.Call(ast.Attribute(owner, "size"), []):
            return tuple(module()._C.TensorBase.size(_read(owner, variables)))
        case ast.Subscript(owner, key) if type(items := _read(owner, variables)) in _PLAIN:
            return items[ast.literal_eval(key)]
        case ast.Call(ast.Name("len"), [owner]) if type(items := _read(owner, variables)) in _PLAIN:
            return len(items)
    raise ValueError(node)
