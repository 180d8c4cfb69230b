"""A translated query or table, with the order that DuckDB would give its rows.

Spark keeps no order through a subquery, so the keys travel as columns to where they are needed.
Each column has a name that is unique in the whole query, so Spark never has to choose between two.
"""

import itertools
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sotlog.analysis.spark.translation.values import Value

_numbers = itertools.count()


def new_name() -> str:
    return f"c{next(_numbers)}"


class Field(NamedTuple):
    name: str
    value: Value
    # The lower-case alias of its table.
    table: str = ""


class Key(NamedTuple):
    value: Value
    descending: bool = False
    nulls_first: bool = False

    def __str__(self) -> str:
        direction = "DESC" if self.descending else "ASC"
        return f"{self.value} {direction} NULLS {'FIRST' if self.nulls_first else 'LAST'}"


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def clause(words: str, items: Iterable[object]) -> str:
    text = listed(dict.fromkeys(map(str, items)))
    return f" {words} {text}" if text else ""


class Columns(dict[str, Value]):
    """The columns that one SELECT computes, by their SQL."""

    def add(self, value: Value) -> Value:
        return self.setdefault(value.sql, Value(new_name(), value.type))

    @property
    def select_list(self) -> list[str]:
        return [f"{sql} AS {column}" for sql, column in self.items()]


def extended(source: str, columns: Mapping[str, Value]) -> str:
    if not columns:
        return source
    return f"(SELECT *, {listed(Columns(columns).select_list)} FROM {source})"


class Relation(NamedTuple):
    # What may follow FROM. The fields and keys are expressions over it.
    source: str
    fields: list[Field]
    order: list[Key]

    def projected(self) -> "Relation":
        """With a new column for each field and key, and no other."""
        columns = Columns()
        fields = [field._replace(value=columns.add(field.value)) for field in self.fields]
        order = [key._replace(value=columns.add(key.value)) for key in self.order]
        return Relation(f"(SELECT {listed(columns.select_list)} FROM {self.source})", fields, order)

    def filtered(self, condition: object) -> "Relation":
        return self._replace(source=f"(SELECT * FROM {self.source} WHERE {condition})")
