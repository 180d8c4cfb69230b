"""Sorts the files that `MS_DEV_SAVE_GRAPHS` saves in one folder by the graph that they show."""

import bisect
import re
from pathlib import PurePath

from sotlog.importing.scanning.rules import Dump
from sotlog.logtext.mindspore.prints import stages_by_graph

_COMPRESSED = re.compile(r"\.(?:gz|zst|zstd)\Z")
# Files are numbered as they are written.
_NUMBERED = re.compile(r"(.+)_(\d{4,9})(?:\.ir)?")
# The last prints of the front end. A hit in the compile cache has only the first.
_FINAL = ("execute", "validate")

# By stage, in the order of their making.
Stages = dict[str, Dump]


def _number(name: PurePath) -> int:
    return int(name.stem.rpartition("_")[2])


def final_stage(stages: Stages) -> str | None:
    return next((stage for stage in ("captured", *_FINAL) if stage in stages), None)


def graphs_in(dumps: list[Dump]) -> list[Stages]:
    """A file with a name of someone's own choosing is a graph by itself."""
    named = {PurePath(_COMPRESSED.sub("", PurePath(dump.log_file).name)): dump for dump in dumps}
    chains = stages_by_graph(named)
    graphs = [{stage: named[name] for stage, name in chain.items()} for chain in chains]
    starts = [min(map(_number, chain.values())) for chain in chains]
    taken = {dump for stages in graphs for dump in stages.values()}
    names = {dump: name for name, dump in named.items()}
    for dump in (dump for dump in dumps if dump not in taken):
        found = _NUMBERED.fullmatch(str(names.get(dump, "")))
        position = bisect.bisect(starts, int(found[2])) if found else 0
        if found and position:
            stages = graphs[position - 1]
            stages[found[0] if found[1] in stages else found[1]] = dump
        else:
            graphs.append({found[1] if found else "captured": dump})
    return graphs
