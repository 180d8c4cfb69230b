"""Names and sorts the prints of a graph, which `MS_DEV_SAVE_GRAPHS` saves as files."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import NamedTuple, TypeVar

from sotlog.logtext.mindspore.values import with_hashed_values

File = TypeVar("File", bound=PurePath)

_ENTRY = re.compile(r"^# ?IR entry *: @(.*)", re.MULTILINE)
_PATH = re.compile(r"(?<=# In file )[^:\n]{1,1000}+(?=:\d)")
_DICTIONARY = re.compile(r"\{'.*")
_NAME = re.compile(r"(?:(\d+)_(\w+?)|(graph_before_compile)|graph_build_\d+)_(\d+)\.ir")
_CAPTURED = re.compile(r"<compile\[(\d{1,9})\]>(.*?)(?:_\d++)?\Z")
_PARSED = re.compile(r"(?:\d++_)*+(.*?)(?:_\d++){0,2}\Z")
_CONSTRUCT = re.compile(r"_([^\W_]++)_construct\Z")
_START = re.compile(r"^subgraph instance: (.*) : \w++\n# In file ([^:\n]++):(-?\d{1,9})", re.M)


class Entry(NamedTuple):
    """What a graph's name tells."""

    # Of the code that it was made from, such as `1I.48B.f` or `Net.construct`.
    name: str
    # Counts the graphs of bytecode capture in a process. None in AST mode.
    number: int | None


def parse_entry(entry: str) -> Entry:
    if captured := _CAPTURED.search(entry := entry[:1000]):
        return Entry(captured[2], int(captured[1]))
    name = parsed[1] if (parsed := _PARSED.match(entry)) else entry
    cell = _CONSTRUCT.search(name)
    return Entry(f"{cell[1]}.construct" if cell else name, None)


def start_of(text: str) -> tuple[str, int] | None:
    """The file and line of the entry graph."""
    entry = entry_of(text)
    return next(((at[2], int(at[3])) for at in _START.finditer(text) if at[1] == entry), None)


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
    latest_pass = -1
    for found, file in sorted(named, key=lambda pair: int(pair[0][4])):
        stage = found[2] or ("traced" if found[3] else "backend")
        # The compile before it failed, or only some of its files were kept.
        is_behind = bool(found[1]) and int(found[1]) <= latest_pass
        if is_behind or stage in ("traced", "bootstrap") or stage == "validate" in graphs[-1]:
            graphs.append({})
        if found[1] or not graphs[-1]:
            latest_pass = int(found[1] or -1)
        names = (f"{stage}_{number}" if number else stage for number in range(len(graphs[-1]) + 1))
        graphs[-1][next(name for name in names if name not in graphs[-1])] = file
        if stage == "execute":
            graphs.append({})
    return list(filter(None, graphs))
