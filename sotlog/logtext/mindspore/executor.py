"""Reads what MindSpore's executors log of a graph. Each has a key, which they call a phase."""

import re

from sotlog.logtext.mindspore.captures import CodeName
from sotlog.logtext.mindspore.guards import Fact

_LONGEST_PLACE = 4_000
_JITTED = re.compile(r"(?:[^/<]*\.)?(\w++)\.([/<].*?)\.(\d{1,9})\.\d{15,}")
_CAPTURED = re.compile(r"(.*?)_(-?\d{1,9})_\d+[IR]\.<compile\[")
_CELL = re.compile(r"(\w++)\.(\d{15,}+\.\d++)\.")
_ARGUMENT = re.compile(r"^Arg\[(\d++)\]: (.*)", re.MULTILINE)
_TENSOR = re.compile(
    r"Abstract(?:Ref)?Tensor\([^()]*?shape: \(([^()]*+)\), element: AbstractScalar\(Type: (\w++)"
)
_SCALAR = re.compile(r"AbstractScalar\(Type: (\w++), Value: (.*), Shape: NoShape\)")


def jitted_code(phase: str) -> CodeName | None:
    """Of a function in AST mode. The phase of a cell in GRAPH_MODE has no place."""
    found = _JITTED.match(phase[:_LONGEST_PLACE])
    return found and CodeName(found[1], found[2], int(found[3]))


def captured_place(phase: str) -> tuple[str, int] | None:
    found = _CAPTURED.match(phase[:_LONGEST_PLACE])
    return found and (found[1], int(found[2]))


def arguments_key(phase: str) -> str:
    return phase.rpartition(".")[2]


def cell_facts(phase: str) -> list[Fact]:
    if found := _CELL.match(phase):
        mode = Fact("self.phase", "mode", repr(found[1]))
        return [mode, Fact("self", "object", found[2], is_shown=False)]
    return []


def argument_facts(text: str) -> list[Fact]:
    """From the list of arguments that is logged with each new key."""
    facts = []
    for position, printed in _ARGUMENT.findall(text):
        subject = f"args[{position}]"
        if tensor := _TENSOR.match(printed):
            facts.append(Fact(f"{subject}.dtype", "dtype", tensor[2].lower()))
            facts.append(Fact(f"{subject}.shape", "shape", f"[{tensor[1]}]"))
        elif scalar := _SCALAR.match(printed):
            # Without its name, a string cannot be told from a secret.
            facts.append(Fact(subject, "value", scalar[2], is_shown=scalar[1] != "String"))
    return facts
