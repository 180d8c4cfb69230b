"""Which ops each line of Inductor's generated code computes, as far as Inductor says."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

_SOURCE_NODES = re.compile(r"\s*# (?:\w+ )*Source Nodes: \[([^\]]*)\]")
_HANDLE = re.compile(r"\s*# \[Provenance debug handles\] (\S+)")
_FRAGMENT = re.compile(r"\s*#\s+%(\w+) : .*= call_function")
_KERNEL = re.compile(r"(\w+) = async_compile\.\w+\(")
_CALL = re.compile(r"\s+(?:[\w, ]+ = )?(\w+)(\.[\w.]+)?\(")
_LIBRARIES = ("extern_kernels", "torch", "aten")


class Origins(NamedTuple):
    """The names of results in the captured graph, and in the graph after Inductor's passes."""

    captured: frozenset[str] = frozenset()
    lowered: frozenset[str] = frozenset()

    def joined(self, other: "Origins") -> "Origins":
        return Origins(self.captured | other.captured, self.lowered | other.lowered)


class Provenance(NamedTuple):
    """What torch writes under INDUCTOR_PROVENANCE=1, for one piece of code."""

    lowered_by_handle: dict[str, list[str]]
    captured_by_lowered: dict[str, list[str]]

    @staticmethod
    def parse(text: str) -> "Provenance":
        try:
            mappings = json.loads(text)
            return Provenance(mappings["cppCodeToPost"], mappings["postToPre"])
        except (ValueError, KeyError, TypeError):  # Cut off, or empty as for backward code.
            return Provenance({}, {})

    def origins(self, lowered: Iterable[str]) -> Origins:
        names = frozenset(lowered)
        captured = (name for node in names for name in self.captured_by_lowered.get(node, ()))
        return Origins(frozenset(captured), names)


def _said_by(comment: str, provenance: Provenance) -> Origins:
    if found := _SOURCE_NODES.match(comment):
        return Origins(captured=frozenset(found[1].replace(",", " ").split()))
    if found := _HANDLE.match(comment):
        return provenance.origins(provenance.lowered_by_handle.get(found[1], ()))
    if found := _FRAGMENT.match(comment):
        return provenance.origins([found[1]])
    return Origins()


def line_origins(code: str, provenance: Provenance) -> list[Origins]:
    """Comments speak of the next kernel that is defined or called."""
    lines = code.split("\n")
    origins = [Origins()] * len(lines)
    kernels: dict[str, range] = {}
    # What a kernel's own comments say holds for its first call only: it may serve several.
    of_kernel: dict[str, Origins] = {}
    said, since, at = Origins(), 0, 0
    while at < len(lines):
        line, end = lines[at], at + 1
        if line.lstrip().startswith("#"):
            since = since if any(said) else at
            said = said.joined(_said_by(line, provenance))
        elif defined := _KERNEL.match(line):
            closing = (n for n in range(end, len(lines)) if lines[n].startswith("'''"))
            end = next(closing, at) + 1 if line.endswith("'''") else end
            kernels[defined[1]] = range(since if any(said) else at, end)
            of_kernel[defined[1]], said = said, Origins()
        elif (call := _CALL.match(line)) and (call[1] in kernels or call[1] in _LIBRARIES):
            first = since if any(said) else at
            own = said.joined(of_kernel.pop(call[1], Origins()))
            # An older torch writes no handles, and maps each kernel by its name.
            own = own.joined(provenance.origins(provenance.lowered_by_handle.get(call[1], ())))
            for number in (*range(first, end), *kernels.get(call[1], ())):
                origins[number] = origins[number].joined(own)
            said = Origins()
        at = end
    return origins
