"""The named queries: the shipped ones, and those in the user's folders."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from sotlog.core.errors import SotlogError
from sotlog.core.schema import shipped_folder

_HEADER_FIELD = re.compile(r"(phrases?|limit|column \w+):\s*(.*)", re.IGNORECASE)
_FINAL_SEMICOLON = re.compile(r";\s*(?:--.*\s*)*\Z")


class NamedQuery(NamedTuple):
    name: str
    summary: str
    phrases: tuple[str, ...]
    # How many rows a phrase without a number gives. None for all.
    limit: int | None
    columns: dict[str, str]
    sql: str


def read_query(path: Path, name: str) -> NamedQuery:
    try:
        lines = path.read_text("utf-8-sig").strip().split("\n")
    except UnicodeDecodeError as error:
        raise SotlogError(f"{path} is not UTF-8 text: {error}") from None
    header = 0
    summary: list[str] = []
    phrases: list[str] = []
    columns, limit = {}, None
    while header < len(lines) and lines[header].lstrip()[:2] in ("--", ""):
        line = lines[header].strip().removeprefix("--").strip()
        header += 1
        field = _HEADER_FIELD.fullmatch(line)
        if field is None:
            summary += [line] if line else []
        elif field[1].lower() == "limit":
            if not field[2].isdecimal():
                raise SotlogError(f"{path}:{header}: the limit must be a whole number.")
            limit = int(field[2])
        elif field[1].lower().startswith("phrase"):
            phrases.append(field[2])
        else:
            columns[field[1].split()[1]] = field[2]
    sql = _FINAL_SEMICOLON.sub("", "\n".join(lines[header:]))
    phrases = phrases or [path.stem.replace("_", " ")]
    return NamedQuery(name, " ".join(summary), tuple(phrases), limit, columns, sql)


def shipped_query(name: str) -> NamedQuery:
    return read_query(shipped_folder("queries") / f"{name}.sql", name)


def load_catalog(folders: Iterable[str | os.PathLike[str]] = ()) -> list[NamedQuery]:
    """The user's queries come first, so they win. A name that begins with `_` is private."""
    listed = filter(None, os.environ.get("SOTLOG_QUERIES", "").split(os.pathsep))
    queries = []
    for given in (*folders, *listed, shipped_folder("queries")):
        folder = Path(given).expanduser()
        if not folder.is_dir():
            raise SotlogError(f"there is no folder of queries at {folder}.")
        for path in sorted(folder.rglob("*.sql")):
            name = path.relative_to(folder).with_suffix("")
            if not any(part.startswith(("_", ".")) for part in name.parts):
                queries.append(read_query(path, name.as_posix()))
    return queries
