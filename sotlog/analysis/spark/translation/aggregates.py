"""Aggregates and window functions."""

from collections.abc import Callable
from typing import NamedTuple

from duckdb.sqltypes import DOUBLE

from sotlog.analysis.spark.translation.casts import cast, text_of
from sotlog.analysis.spark.translation.parsing import Untranslatable
from sotlog.analysis.spark.translation.relations import Key, listed
from sotlog.analysis.spark.translation.values import NUMBERS, Binder, Type, Value, known

# From DuckDB's name to Spark's, for those of one argument that skip NULL.
_OF_ANYTHING = {name: name for name in ("count", "min", "max", "bool_and", "bool_or")}
_OF_DOUBLES = {
    **{name: name for name in ("avg", "mean", "median", "stddev", "stddev_samp", "stddev_pop")},
    **{name: name for name in ("variance", "var_samp", "var_pop")},
}
_LEAST, _GREATEST = ("arg_min", "argmin", "min_by"), ("arg_max", "argmax", "max_by")
_LISTS, _TEXTS = ("list", "array_agg"), ("string_agg", "group_concat", "listagg")
_PICKS = ("first", "arbitrary", "last", "any_value")
# These tell apart the rows that a window's order does not.
BY_POSITION = ("row_number", "ntile", "lag", "lead")
BY_RANK = ("rank", "dense_rank", "percent_rank", "cume_dist")
OF_FRAME = ("first_value", "last_value", "nth_value")


class Aggregate(NamedTuple):
    name: str
    arguments: list[Value]
    type: Type
    is_distinct: bool
    condition: Value | None
    order: list[Key]
    # The order in which DuckDB would meet the rows.
    input_order: list[Key]
    # Makes a column of a call of one of Spark's aggregates.
    column: Callable[[str], str]

    def masked(self, value: object, *unless_null: Value) -> str:
        """NULL on the rows that do not count. A window of Spark's takes no FILTER."""
        tests = [*filter(None, [self.condition]), *(f"{it} IS NOT NULL" for it in unless_null)]
        return f"if({' AND '.join(map(str, tests))}, {value}, NULL)" if tests else str(value)

    def plain(self, function: str, value: object, *more: object) -> str:
        distinct = "DISTINCT " * self.is_distinct
        return self.column(f"{function}({distinct}{listed([self.masked(value), *more])})")


def _comparator(keys: list[Key]) -> str:
    cases = []
    for index, key in enumerate(keys):
        a, b = f"a.k{index}", f"b.k{index}"
        null, less = -1 if key.nulls_first else 1, 1 if key.descending else -1
        cases.append(
            f"WHEN NOT ({a} <=> {b}) THEN CASE WHEN {a} IS NULL THEN {null} "
            f"WHEN {b} IS NULL THEN {-null} WHEN {a} < {b} THEN {less} ELSE {-less} END"
        )
    return f"(a, b) -> CASE {' '.join(cases)} ELSE 0 END"


def _collected(call: Aggregate, value: Value, *unless_null: Value) -> str:
    """Spark's own list drops NULL, has no order, and is empty where DuckDB's is NULL."""
    keys = [*call.order, *([] if call.is_distinct else call.input_order)] or [Key(value)]
    row = f"struct({value} AS v, {listed(f'{k.value} AS k{i}' for i, k in enumerate(keys))})"
    function = "collect_set" if call.is_distinct else "collect_list"
    rows = call.column(f"{function}({call.masked(row, *unless_null)})")
    return (
        f"if(size({rows}) > 0, transform(array_sort({rows}, {_comparator(keys)}), a -> a.v), NULL)"
    )


def _picked(call: Aggregate, value: Value) -> str:
    keys, skipped = [*call.order, *call.input_order], [value] * (call.name == "any_value")
    if any(key.descending for key in keys):
        index = -1 if call.name == "last" else 1
        return f"try_element_at({_collected(call, value, *skipped)}, {index})"
    places = [f"{k.value} IS {'NOT ' * k.nulls_first}NULL, {k.value}" for k in keys] or ["0"]
    function = "max_by" if call.name == "last" else "min_by"
    return call.column(f"{function}({value}, {call.masked(f'struct({listed(places)})', *skipped)})")


def _extreme(call: Aggregate, value: Value, by: Value) -> str:
    """DuckDB skips a NULL value, and keeps the first of rows that tie."""
    wants_max = call.name in _GREATEST
    ties = [
        f"{'-' * (key.descending != wants_max)}{key.value}"
        for key in (*call.order, *call.input_order)
        if key.value.family in NUMBERS
    ]
    place = call.masked(f"struct({listed([by, *ties])})", value, by)
    return call.column(f"{'max_by' if wants_max else 'min_by'}({value}, {place})")


def aggregate(binder: Binder, call: Aggregate) -> str:
    name = call.name
    match call.arguments:
        case [] if name in ("count", "count_star"):
            return call.plain("count", 1)
        case [value] if name in _OF_ANYTHING:
            return call.plain(name, value)
        case [value] if name in ("sum", "count_if", "countif"):
            return call.plain("sum", cast(binder, value, call.type))
        case [value] if name in _OF_DOUBLES and value.family in NUMBERS and not call.order:
            if str(call.type) == "DOUBLE":
                return call.plain(name, cast(binder, value, DOUBLE))
        case [value, share] if name == "quantile_cont" and value.family in ("int", "double"):
            shares = known(share, "a quantile")
            if not call.order:
                many = isinstance(shares, list)
                given = f"array({listed(f'{it}D' for it in shares)})" if many else f"{shares}D"
                return call.plain("percentile", cast(binder, value, DOUBLE), given)
        case [value, by] if name in (*_LEAST, *_GREATEST):
            return _extreme(call, value, by)
        case [value] if name in _LISTS:
            return _collected(call, value)
        case [value] if name in _PICKS:
            return _picked(call, value)
        case [value, *separator] if name in _TEXTS:
            each = text_of(Value("item", value.type))
            texts = f"transform({_collected(call, value, value)}, item -> {each})"
            return f"array_join({texts}, {separator[0] if separator else repr(',')})"
    raise Untranslatable(f"{name}({listed(value.type for value in call.arguments)})")
