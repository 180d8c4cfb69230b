"""Guards, and the recompiles that follow when they fail."""

import ast
import inspect
from collections.abc import Mapping
from typing import Any

from sotlog.adapters.torch import places
from sotlog.adapters.torch.attempt import Attempt
from sotlog.adapters.torch.internals import module
from sotlog.logtext.torch.guards import Failure, parse_guards
from sotlog.recording.masking import masker
from sotlog.recording.objects import described
from sotlog.recording.values import shown_value

_PLAIN = (dict, list, tuple)
# By the id that Dynamo has for a frame: the subjects of its recompiles so far.
_earlier_causes: dict[str, set[str | None]] = {}


def record_guards(attempt: Attempt, tree: str) -> None:
    columns = attempt.guard_set(parse_guards(tree), places.full_path, masker.concealed)
    attempt.event("guard_set", function=attempt.start.function, **columns)


def record_recompile(attempt: Attempt, arguments: Mapping[str, Any]) -> None:
    earlier = _earlier_causes.setdefault(attempt.subgraph.rpartition("/")[0], set())
    failure = attempt.real_failure(earlier)
    failure = failure._replace(actual=failure.actual or _actual(failure, arguments))
    columns = attempt.recompile(failure, shown_value)
    for guard in attempt.failed_guards(places.full_path):
        attempt.event("guard", function=attempt.start.function, **guard)
    attempt.event("recompile", **attempt.start.columns(), **columns)


def _actual(failure: Failure, arguments: Mapping[str, Any]) -> str | None:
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
