"""A subgraph's prints as lines that know what they have to do with each other.

A line is `[tokens, places, keys, position]`. Lines that share a key are about the same op.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sotlog.analysis.ir_text import token_lines
from sotlog.analysis.prints import Print
from sotlog.ir.inductor import Origins, Provenance, line_origins
from sotlog.report.highlight import Highlighter

PROVENANCE = "provenance"
_CODE, _LOWERED = "_code", "_after_passes"


def _keys(origins: Origins, code_stage: str) -> list[str]:
    lowered = (f"lowered {code_stage} {name}" for name in sorted(origins.lowered))
    return [*lowered, *(f"captured {name}" for name in sorted(origins.captured))]


def _places_by_name(source: Print | None) -> dict[str, str | None]:
    ops = enumerate(source.ops) if source else ()
    return {name: source.place(at) for at, op in ops for name in op.results} if source else {}


class Stages:
    def __init__(self, prints: Mapping[str, Print], highlighter: Highlighter) -> None:
        self._prints, self._highlighter = prints, highlighter
        # By the stage of the code. Its provenance is the print that follows it.
        self._provenance = {
            stage: Provenance.parse(after.text if after and after.dialect == PROVENANCE else "")
            for stage, after in itertools.zip_longest(prints, list(prints.values())[1:])
            if _CODE in stage
        }

    def lines(self, stage: str) -> list[Any]:
        source = self._prints[stage]
        return list(self._op_lines(source) if source.ops else self._text_lines(source))

    def _op_lines(self, source: Print) -> Iterator[Any]:
        code_stage = source.stage.replace(_LOWERED, _CODE)
        provenance = self._provenance.get(code_stage)
        for position, tokens in token_lines(source):
            if position is None:
                yield tokens, [], [], None
                continue
            op, place, keys = source.ops[position], source.place(position), []
            if provenance:
                keys = _keys(provenance.origins(op.results), code_stage)
            elif source.stage == "captured" and self._provenance:
                keys = _keys(Origins(captured=frozenset(op.results)), code_stage)
            if op.symbolic_shape:
                tokens.append(("note", f"  {op.symbolic_shape}"))
            yield tokens, [place] if place else [], keys, position

    def _text_lines(self, source: Print) -> Iterable[Any]:
        lines = self._highlighter.lines(source.text, is_python=source.dialect == "python")
        if source.stage not in self._provenance:
            return ((tokens, [], [], None) for tokens in lines)
        captured = _places_by_name(self._prints.get("captured"))
        lowered = _places_by_name(self._prints.get(source.stage.replace(_CODE, _LOWERED)))

        def places(origins: Origins) -> list[str]:
            found = {*map(captured.get, origins.captured), *map(lowered.get, origins.lowered)}
            return sorted(place for place in found if place)

        origins = line_origins(source.text, self._provenance[source.stage])
        if source.stage.startswith("backward"):
            # An op that only the backward graph has goes by its own name.
            origins = [
                Origins(names.difference(lowered), own | names.intersection(lowered))
                for names, own in origins
            ]
        return (
            (tokens, places(own), _keys(own, source.stage), None)
            for tokens, own in zip(lines, origins, strict=True)
        )
