"""Rows in each output format. Recorded text stays text in all of them."""

import csv
import enum
import json
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sotlog.analysis.cells import exact_text, is_number, json_value, readable_text
from sotlog.cli.table import table_lines
from sotlog.core.text import printable

Rows = Iterable[Sequence[Any]]

_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$@]|(?<![^\W_])_|_(?![^\W_])")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Format(enum.StrEnum):
    TABLE = "table"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"
    MD = "md"


def terminal_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def write_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(line + "\n" for line in lines)


def to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(json_value(value), indent=indent)


def markdown_text(value: Any) -> str:
    escaped = _MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(readable_text(value)))
    return escaped.replace("\n", "<br>")


def text_table(columns: Sequence[str], rows: Rows, width: int | None) -> Iterator[str]:
    rows = list(rows)
    numeric = [any(is_number(row[index]) for row in rows) for index in range(len(columns))]
    return table_lines(columns, [list(map(readable_text, row)) for row in rows], numeric, width)


def markdown_table(columns: Sequence[str], rows: Rows) -> Iterator[str]:
    yield f"| {' | '.join(map(markdown_text, columns))} |"
    yield "|" + " --- |" * len(columns)
    for row in rows:
        yield f"| {' | '.join(map(markdown_text, row))} |"


def _csv_cell(value: Any) -> str:
    text = exact_text(value)
    # A spreadsheet would run such text as a formula.
    if isinstance(value, str) and text.startswith(_FORMULA_STARTS):
        text = "'" + text
    return printable(text) if sys.stdout.isatty() else text


class _WithUnixLineEnds:
    """`csv` quotes a carriage return only if its own lines end in one."""

    def write(self, line: str) -> None:
        sys.stdout.write(line.removesuffix("\r\n") + "\n")


def _distinct(columns: Sequence[str]) -> list[str]:
    """SQL may repeat a column's name, and an object may not."""
    names: list[str] = []
    for name in columns:
        while name in names:
            name += "_"
        names.append(name)
    return names


def write_rows(columns: Sequence[str], rows: Rows, format: Format) -> None:
    if format is Format.TABLE:
        write_lines(text_table(columns, rows, terminal_width()))
    elif format is Format.MD:
        write_lines(markdown_table(columns, rows))
    elif format is Format.CSV:
        writer = csv.writer(_WithUnixLineEnds())
        writer.writerow(map(_csv_cell, columns))
        writer.writerows(map(_csv_cell, row) for row in rows)
    else:
        names = _distinct(columns)
        objects = (to_json(dict(zip(names, row, strict=True))) for row in rows)
        if format is Format.JSONL:
            write_lines(objects)
            return
        separator = "[\n"
        for text in objects:
            sys.stdout.write(separator + text)
            separator = ",\n"
        sys.stdout.write("[]\n" if separator == "[\n" else "\n]\n")


def without_empty_columns(columns: Sequence[str], rows: Rows) -> tuple[list[str], Rows]:
    """For reading on a screen, where an empty column only takes room."""
    rows = list(rows)
    kept = [i for i in range(len(columns)) if not rows or any(row[i] is not None for row in rows)]
    kept = kept or list(range(len(columns)))
    return [columns[i] for i in kept], [[row[i] for i in kept] for row in rows]
