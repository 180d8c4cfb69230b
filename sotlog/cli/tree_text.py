"""The tree of `sotlog show --tree`, in each format."""

from collections.abc import Iterator
from typing import Any

from sotlog.cli import formats
from sotlog.cli.formats import Format, markdown_text
from sotlog.core.errors import say
from sotlog.core.text import printable

Node = dict[str, Any]

_COLUMNS = ("kind", "function", "file", "line", "summary", "source_line", "count")


def _label(node: Node) -> str:
    return str(node["summary"]) + (f"  (x{node['count']})" if node["count"] > 1 else "")


def _drawn(node: Node, branch: str = "", stem: str = "") -> Iterator[str]:
    yield branch + _label(node)
    if node["source_line"]:
        yield f"{stem}    {node['source_line']}"
    for child in node["children"]:
        joints = ("`- ", "   ") if child is node["children"][-1] else ("|- ", "|  ")
        yield from _drawn(child, stem + joints[0], stem + joints[1])


def _flattened(nodes: list[Node], depth: int = 0) -> Iterator[tuple[int, Node]]:
    for node in nodes:
        yield depth, node
        yield from _flattened(node["children"], depth + 1)


def _lines(tree: dict[str, Any], as_markdown: bool) -> Iterator[str]:
    if not tree["functions"]:
        yield "Nothing was compiled."
    elif as_markdown:
        for depth, node in _flattened(tree["functions"]):
            yield f"{'  ' * depth}- {markdown_text(_label(node))}"
    else:
        for index, function in enumerate(tree["functions"]):
            yield from [""] * bool(index)
            yield from map(printable, _drawn(function))
    if reasons := tree["reasons"]:
        columns = ("kind", "category", "sites", "count", "reason")
        rows = [[reason[name] for name in columns] for reason in reasons]
        if as_markdown:
            yield from ("", "### Reasons", "", *formats.markdown_table(columns, rows))
        else:
            yield from ("", "Reasons", *formats.text_table(columns, rows, formats.terminal_width()))


def write_tree(tree: dict[str, Any], format: Format) -> None:
    if len(tree["ranks"]) > 1:
        say(f"This is rank {tree['rank']}. --rank selects another of the {len(tree['ranks'])}.")
    if format in (Format.TABLE, Format.MD):
        formats.write_lines(_lines(tree, as_markdown=format is Format.MD))
    elif format is Format.JSON:
        formats.write_rows(list(tree), [list(tree.values())], format)
    else:
        nodes = _flattened(tree["functions"])
        rows = ([depth, *(node[name] for name in _COLUMNS)] for depth, node in nodes)
        formats.write_rows(("depth", *_COLUMNS), rows, format)
