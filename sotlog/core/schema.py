"""The tables and kinds of event that `schemas/` defines."""

import functools
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

# Each derived table, and the one that it is worked out from.
METRICS = "metrics"
DERIVED_FROM = {"ops": "ir", "fingerprints": "ir", METRICS: "logs"}


class ColumnType(NamedTuple):
    sql: str
    python: tuple[type, ...]


TYPES = {
    "text": ColumnType("VARCHAR", (str,)),
    "int": ColumnType("BIGINT", (int,)),
    "float": ColumnType("DOUBLE", (float, int)),
    "bool": ColumnType("BOOLEAN", (bool,)),
    "json": ColumnType("JSON", (object,)),
    "text[]": ColumnType("VARCHAR[]", (list,)),
    "int[]": ColumnType("BIGINT[]", (list,)),
    "time": ColumnType("TIMESTAMPTZ", ()),
}


class Column(NamedTuple):
    name: str
    type: str
    about: str
    # "field": the event gives it. "stamp": the recorder adds it.
    # "derived": computed when sealing. "view": computed on reading.
    origin: str = "field"
    # Too long to be worth showing unless asked for.
    bulky: bool = False

    @property
    def sql_type(self) -> str:
        return TYPES[self.type].sql


class Table(NamedTuple):
    name: str
    about: str
    own_columns: tuple[Column, ...]
    # The kind of event stored in it. None for a table that is only computed.
    kind: str | None
    # SQL for one line about an event.
    summary: str | None
    # SQL over `stored.<table>` relations, where the table is more than its stored rows.
    view: str | None
    # One row stands for the whole run, so the columns about a process and a moment are left out.
    per_run: bool
    # Only feeds other tables.
    internal: bool

    @property
    def fields(self) -> list[Column]:
        return [column for column in self.own_columns if column.origin == "field"]

    @property
    def stored_columns(self) -> list[Column]:
        own = [column for column in self.own_columns if column.origin != "view"]
        event = common_columns("event") if self.kind or self.name == METRICS else ()
        return [*common_columns("run"), *own, *event]

    @property
    def columns(self) -> list[Column]:
        event = () if self.per_run else common_columns("event")
        return [*common_columns("run"), *self.own_columns, *event]


def shipped_folder(name: str) -> Path:
    """`schemas` or `queries`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / name if (package / name).is_dir() else package.parent / name


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8"))


def _columns(section: dict[str, Any]) -> tuple[Column, ...]:
    return tuple(Column(name, **details) for name, details in section.items())


@functools.cache
def common_columns(group: str) -> tuple[Column, ...]:
    """The columns that every table has ("run"), or every event table ("event")."""
    return _columns(_read(shipped_folder("schemas") / "_common.toml")[group])


@functools.cache
def table_names() -> list[str]:
    return sorted(path.stem for path in shipped_folder("schemas").glob("[!_]*.toml"))


@functools.cache
def table(name: str) -> Table:
    source = _read(shipped_folder("schemas") / f"{name}.toml")
    return Table(
        name=name,
        about=source["about"],
        own_columns=_columns(source["columns"]),
        kind=source.get("kind"),
        summary=source.get("summary"),
        view=source.get("view"),
        per_run=source.get("per_run", False),
        internal=source.get("internal", False),
    )


def public_tables() -> list[Table]:
    return [found for found in map(table, table_names()) if not found.internal]


@functools.cache
def kinds() -> dict[str, Table]:
    return {found.kind: found for found in map(table, table_names()) if found.kind}
