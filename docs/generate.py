"""Writes the reference pages from schemas/ and queries/. Run it with `make docs`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from sotlog.analysis.catalog import load_catalog
from sotlog.core import schema

_NOTICE = "<!-- Written by `make docs` from {}/. Edit the files there. -->"


def _columns(columns: Iterable[schema.Column]) -> Iterator[str]:
    yield from ("| Column | Type | Meaning |", "|---|---|---|")
    yield from (f"| `{column.name}` | {column.type} | {column.about} |" for column in columns)
    yield ""


def _tables() -> Iterator[str]:
    yield from ("# Tables", "", _NOTICE.format("schemas"), "")
    yield from ("What a source does not report is NULL. Every table has these columns:", "")
    yield from _columns(schema.common_columns("run"))
    per_run = ", ".join(f"`{table.name}`" for table in schema.public_tables() if table.per_run)
    yield from (f"All but {per_run} also have these:", "")
    yield from _columns(schema.common_columns("event"))
    for table in schema.public_tables():
        kind = f" Its kind for `sotlog.emit` is `{table.kind}`." if table.kind else ""
        yield from (f"## {table.name}", "", table.about + kind, "")
        yield from _columns(table.own_columns)


def _queries() -> Iterator[str]:
    yield from ("# Named queries", "", _NOTICE.format("queries"), "")
    yield from ("| Phrases | Answer | Columns |", "|---|---|---|")
    for query in load_catalog():
        phrases = "<br>".join(f"`{phrase}`" for phrase in query.phrases)
        columns = "<br>".join(f"`{name}`: {about}" for name, about in query.columns.items())
        yield f"| {phrases} | {query.summary} | {columns} |"


def pages() -> dict[Path, str]:
    folder = Path(__file__).parent
    content = {"tables.md": _tables(), "named-queries.md": _queries()}
    return {folder / name: "\n".join(lines).rstrip() + "\n" for name, lines in content.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
