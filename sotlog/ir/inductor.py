"""Which ops each line of Inductor's generated code computes, as far as Inductor says."""

import bisect
import json
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

_SOURCE_NODES = re.compile(r"\s*# (?:\w+ )*Source Nodes: \[([^\]]*)\]")
_HANDLE = re.compile(r"\s*# \[Provenance debug handles\] (\S+)")
_FRAGMENT = re.compile(r"\s*#\s+%(\w+) : .*= call_function")
_KERNEL = re.compile(r"(\w+) = async_compile\.\w+\(")
_CALL = re.compile(r"\s++(?:[\w, ]+ = )?(\w+)(\.[\w.]+)?\(")
_LIBRARIES = ("extern_kernels", "torch", "aten")


class Origins(NamedTuple):
    """The names of results in the captured graph, and in the graph after Inductor's passes."""

    captured: frozenset[str] = frozenset()
    lowered: frozenset[str] = frozenset()


def _joined(parts: Collection[Origins]) -> Origins:
    if len(parts) == 1:
        return next(iter(parts))
    captured, lowered = (part.captured for part in parts), (part.lowered for part in parts)
    return Origins(frozenset().union(*captured), frozenset().union(*lowered))


class Provenance(NamedTuple):
    """What torch writes under INDUCTOR_PROVENANCE=1, for one piece of code."""

    lowered_by_handle: dict[str, list[str]]
    captured_by_lowered: dict[str, list[str]]

    @staticmethod
    def parse(text: str) -> "Provenance":
        try:
            mappings = json.loads(text)
            return Provenance(mappings["cppCodeToPost"], mappings["postToPre"])
        # Damaged, or empty as for backward code.
        except (ValueError, KeyError, TypeError, RecursionError):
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
    # Of each kernel: its lines, and the origins of its calls.
    defined_kernels: list[tuple[range, list[Origins]]] = []
    calls: dict[str, list[Origins]] = {}
    # What a kernel's own comments say holds for its first call only: it may serve several.
    of_kernel: dict[str, list[Origins]] = {}
    closings = [number for number, line in enumerate(lines) if line.startswith("'''")]
    said: list[Origins] = []
    since = at = 0
    while at < len(lines):
        line, end = lines[at], at + 1
        since = since if said else at
        if line.lstrip().startswith("#"):
            said += filter(any, [_said_by(line, provenance)])
        elif defined := _KERNEL.match(line):
            if line.endswith("'''") and (index := bisect.bisect(closings, at)) < len(closings):
                end = closings[index] + 1
            calls[defined[1]] = []
            defined_kernels.append((range(since, end), calls[defined[1]]))
            of_kernel[defined[1]], said = said, []
        elif (call := _CALL.match(line)) and (call[1] in calls or call[1] in _LIBRARIES):
            # An older torch writes no handles, and maps each kernel by its name.
            by_name = provenance.origins(provenance.lowered_by_handle.get(call[1], ()))
            own = _joined([*said, *of_kernel.pop(call[1], ()), by_name])
            origins[since:end] = [own] * (end - since)
            calls.get(call[1], []).append(own)
            said = []
        at = end
    for numbers, of_calls in defined_kernels:
        origins[numbers.start : numbers.stop] = [_joined(of_calls)] * len(numbers)
    return origins
