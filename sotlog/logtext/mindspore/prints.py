"""Names and sorts the prints of a graph, which `MS_DEV_SAVE_GRAPHS` saves as files."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import TypeVar

from sotlog.logtext.mindspore.values import with_hashed_values

File = TypeVar("File", bound=PurePath)

_ENTRY = re.compile(r"^# ?IR entry *: @(.*)", re.MULTILINE)
_PATH = re.compile(r"(?<=# In file )[^:\n]+(?=:\d)")
_DICTIONARY = re.compile(r"\{'.*")
_NAME = re.compile(r"(?:\d+_(\w+?)|(graph_before_compile)|(graph_build)_\d+)_(\d+)\.ir")


def entry_of(text: str) -> str | None:
    found = _ENTRY.search(text)
    return found and found[1].strip()


def as_stored(text: str, stored_path: Callable[[str], str], mask: Callable[[str], str]) -> str:
    """`mask` gets each dictionary, whose strings have no quotes and so would pass for names."""
    text = _DICTIONARY.sub(lambda found: mask(found[0]), with_hashed_values(text))
    return _PATH.sub(lambda found: stored_path(found[0]), text)


def stages_by_graph(files: Iterable[File]) -> list[dict[str, File]]:
    """Files are numbered as they are written, and `execute` is the last pass of each graph."""
    named = ((found, file) for file in files if (found := _NAME.fullmatch(file.name)))
    graphs: list[dict[str, File]] = [{}]
    for found, file in sorted(named, key=lambda pair: int(pair[0][4])):
        stage = found[1] or ("traced" if found[2] else "backend")
        if graphs[-1] and stage in ("traced", "bootstrap"):  # The compile before it failed.
            graphs.append({})
        names = (f"{stage}_{number}" if number else stage for number in range(len(graphs[-1]) + 1))
        graphs[-1][next(name for name in names if name not in graphs[-1])] = file
        if stage == "execute":
            graphs.append({})
    return list(filter(None, graphs))
