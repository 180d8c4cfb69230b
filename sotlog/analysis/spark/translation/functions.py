"""The scalar functions and operators that Spark can compute as DuckDB does.

A rule's key is DuckDB's names for a function and the families of its arguments. Besides those,
`number` is any number, `double` makes a DOUBLE of it, `same` is cast to the result's type, and
`any` is anything. A final `...` repeats. The rule is a template of Spark SQL or a function.
"""

import functools
from collections.abc import Callable, Sequence

from duckdb.sqltypes import BIGINT, DOUBLE, VARCHAR

from sotlog.analysis.spark.translation import json_paths, patterns
from sotlog.analysis.spark.translation.casts import cast, text_of
from sotlog.analysis.spark.translation.parsing import Untranslatable
from sotlog.analysis.spark.translation.values import (
    NUMBERS,
    Binder,
    Type,
    Value,
    element,
    family,
    known,
    let,
    quoted,
    spark_type,
)

_NAN, _INFINITY = "double('nan')", "double('inf')"
_DIVIDE = f"if({{1}} = 0, {{0}} * {_INFINITY}, {{0}} / {{1}})"
_LIKE = r"({0} LIKE replace({1}, '\\', '\\\\'))"
_PERIODS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
_DATE_PARTS = {
    **{name: f"{name}({{0}})" for name in _PERIODS},
    "week": "weekofyear({0})",
    "epoch": "(unix_micros(CAST({0} AS TIMESTAMP)) / 1e6D)",
}


def _logarithm(name: str) -> str:
    return (
        f"CASE WHEN {{0}} = 0 THEN -{_INFINITY} WHEN {{0}} < 0 THEN {_NAN} ELSE {name}({{0}}) END"
    )


def _round(value: Value, digits: Value | None = None) -> str:
    places = known(digits, "a number of digits") if digits else 0
    if value.family != "double" or not places:
        return f"round({value}, {places})"
    # Spark rounds the decimal digits that it would print, and DuckDB the scaled double.
    scale, (there, back) = f"1e{abs(places)}D", "*/" if places > 0 else "/*"
    scaled = f"{value} {there} {scale}"
    return f"if(abs({scaled}) < {_INFINITY}, round({scaled}, 0) {back} {scale}, {value})"


def _substring(text: Value, start: Value, length: Value | None = None) -> str:
    """Spark takes a start of 0 for 1, and no negative length."""
    first = f"if({start} < 0, length({text}) + {start} + 1, {start})"
    if length is None:
        return f"if({start} IS NULL, NULL, substring({text}, greatest({first}, 1)))"
    begin, end = (f"greatest({first} + {end}({length}, 0), 1)" for end in ("least", "greatest"))
    return f"if({start} + {length} IS NULL, NULL, substring({text}, {begin}, {end} - {begin}))"


def _split(text: Value, separator: Value) -> str:
    if not (given := known(separator, "a separator")):
        raise Untranslatable("an empty separator")
    pattern = "".join(rf"\x{{{ord(character):x}}}" for character in given)
    return f"split({text}, {quoted(pattern)}, -1)"


def _split_part(text: Value, separator: Value, index: Value) -> str:
    part = f"try_element_at({_split(text, separator)}, CAST(nullif({index}, 0) AS INT))"
    return f"if({text} IS NULL OR {index} IS NULL, NULL, coalesce({part}, ''))"


def _concat_ws(separator: Value, *values: Value) -> str:
    return f"concat_ws({separator}, {', '.join(map(text_of, values))})"


def _joined(items: Value, separator: Value) -> str:
    each = text_of(Value("item", element(items.type)))
    return f"array_join(transform({items}, item -> {each}), {separator})"


def _period(part: Value, known_parts: Sequence[str]) -> str:
    if (name := str(known(part, "a part of a date")).lower()) not in known_parts:
        raise Untranslatable(f"the {name} of a date")
    return name


def _json(read: Callable[[object, str], str]) -> Callable[[Value, Value], str]:
    return lambda json, path: read(json, json_paths.spark_path(path))


def _to_json(value: Value) -> str:
    text = let(f"to_json(array({value}))", lambda it: f"substring({it}, 2, length({it}) - 2)")
    return f"if({value} IS NULL, NULL, {text})"


def _variadic(name: str) -> Callable[..., str]:
    return lambda *values: f"{name}({', '.join(map(str, values))})"


def _extreme(name: str) -> Callable[..., str]:
    return lambda first, *rest: _variadic(name)(first, *(rest or [first]))


_RULES: dict[str, str | Callable[..., str]] = {
    "coalesce(same...)": _variadic("coalesce"),
    "greatest(same...)": _extreme("greatest"),
    "least(same...)": _extreme("least"),
    "if(bool, same, same)": "if({0}, {1}, {2})",
    # Numbers
    "+(number, number)": "({0} + {1})",
    "-(number, number)": "({0} - {1})",
    "*(number, number)": "({0} * {1})",
    "-(number)": "(- {0})",
    "/(double, double)": _DIVIDE,
    "//(int, int)": "({0} div {1})",
    "% mod(int, int)": "({0} % {1})",
    "% mod(double, double)": f"if({{1}} = 0, {{0}} * {_NAN}, {{0}} % {{1}})",
    "&(int, int)": "({0} & {1})",
    "|(int, int)": "({0} | {1})",
    "abs(number)": "abs({0})",
    "sign(double)": "nanvl(signum({0}), 0)",
    "round(number)": _round,
    "round(number, int)": _round,
    "floor(double)": "if(abs({0}) < 1e18D, floor({0}), {0})",
    "ceil ceiling(double)": "if(abs({0}) < 1e18D, ceil({0}), {0})",
    "trunc(double)": "if(abs({0}) < 1e18D, CAST({0} AS BIGINT), {0})",
    "sqrt(double)": "sqrt({0})",
    "exp(double)": "exp({0})",
    "pow power(double, double)": "pow({0}, {1})",
    "ln(double)": _logarithm("ln"),
    "log log10(double)": _logarithm("log10"),
    "log2(double)": _logarithm("log2"),
    "isnan(double)": f"({{0}} = {_NAN})",
    "isinf(double)": f"(abs({{0}}) = {_INFINITY})",
    "isfinite(double)": f"(abs({{0}}) < {_INFINITY})",
    # Lists. These come before text, which takes anything.
    "|| (list, list)": "concat({0}, {1})",
    "list_value(any...)": _variadic("array"),
    "len length array_length(list)": "size({0})",
    "array_extract list_extract(list, int)": "try_element_at({0}, CAST(nullif({1}, 0) AS INT))",
    "contains list_contains list_has array_contains(list, any)": "(array_position({0}, {1}) > 0)",
    "list_position(list, any)": "nullif(array_position({0}, {1}), 0)",
    "list_sort array_sort(list)": "array_sort({0})",
    "list_min(list)": "array_min({0})",
    "list_max(list)": "array_max({0})",
    "array_to_string(list, text)": _joined,
    # Text
    "||(any, any)": lambda left, right: f"({text_of(left)} || {text_of(right)})",
    "concat(any...)": lambda *values: _concat_ws(Value("''", VARCHAR), *values),
    "concat_ws(text, any...)": _concat_ws,
    "len length(text)": "length({0})",
    "strlen(text)": "octet_length({0})",
    # Java has special cases for these letters.
    "lower lcase(text)": "lower(translate({0}, 'İΣ', 'iσ'))",  # noqa: RUF001
    "upper ucase(text)": "upper(replace({0}, 'ß', 'ẞ'))",
    "like(text, text)": _LIKE,
    "ilike(text, text)": _LIKE.replace("LIKE", "ILIKE"),
    "like_escape(text, text, text)": "({0} LIKE {1} ESCAPE {2})",
    "contains(text, text)": "contains({0}, {1})",
    "starts_with prefix(text, text)": "startswith({0}, {1})",
    "ends_with suffix(text, text)": "endswith({0}, {1})",
    "instr strpos position(text, text)": "instr({0}, {1})",
    "left(text, int)": "left({0}, if({1} < 0, length({0}) + {1}, {1}))",
    "right(text, int)": "right({0}, if({1} < 0, length({0}) + {1}, {1}))",
    "substr substring(text, int)": _substring,
    "substr substring(text, int, int)": _substring,
    "trim(text)": r"regexp_replace({0}, '\\A\\p\u007bZs\u007d+|\\p\u007bZs\u007d+\\z', '')",
    "ltrim(text)": r"regexp_replace({0}, '\\A\\p\u007bZs\u007d+', '')",
    "rtrim(text)": r"regexp_replace({0}, '\\p\u007bZs\u007d+\\z', '')",
    "trim(text, text)": "trim(BOTH {1} FROM {0})",
    "ltrim(text, text)": "trim(LEADING {1} FROM {0})",
    "rtrim(text, text)": "trim(TRAILING {1} FROM {0})",
    "lpad(text, int, text)": "lpad({0}, {1}, {2})",
    "rpad(text, int, text)": "rpad({0}, {1}, {2})",
    "repeat(text, int)": "repeat({0}, {1})",
    "replace(text, text, text)": "replace({0}, {1}, {2})",
    "string_split str_split split string_to_array(text, text)": _split,
    "split_part(text, text, int)": _split_part,
    "md5(text)": "md5({0})",
    "sha256(text)": "sha2({0}, 256)",
    "regexp_matches(text...)": patterns.matches,
    "regexp_full_match(text...)": patterns.full_match,
    "regexp_replace(text...)": patterns.replace,
    "regexp_extract(text, text)": patterns.extract,
    "regexp_extract(text, text, int)": patterns.extract,
    "regexp_extract(text, text, int, text)": patterns.extract,
    "regexp_extract_all(text, text)": patterns.extract_all,
    "regexp_split_to_array string_split_regex(text, text)": patterns.split,
    # JSON
    "json_extract_string(text, any)": _json(json_paths.as_text),
    "json_extract(text, any)": _json(json_paths.as_json),
    "json_exists(text, any)": _json(json_paths.exists),
    "json_keys(text)": "json_object_keys({0})",
    "to_json(json)": "{0}",
    "to_json(text)": _to_json,
    # Times
    "+(time, interval)": "({0} + {1})",
    "-(time, interval)": "({0} - {1})",
    "epoch_us(time)": "unix_micros({0})",
    "epoch_ms(time)": "round(unix_micros({0}) / 1000BD)",
    "epoch_ns(time)": "(unix_micros({0}) * 1000)",
    "make_timestamptz(int)": "timestamp_micros({0})",
    "date_trunc(text, time)": lambda part, time: f"date_trunc('{_period(part, _PERIODS)}', {time})",
    "date_part(text, time)": lambda part, time: _DATE_PARTS[_period(part, [*_DATE_PARTS])].format(
        time
    ),
    **{f"{name}(time)": template for name, template in _DATE_PARTS.items()},
}
_FITTING = {"number": NUMBERS, "double": NUMBERS, "text": ("text", "json")}
_OF_NULL = {"int": BIGINT, "number": BIGINT, "text": VARCHAR}


@functools.cache
def _rules_of(function: str) -> list[tuple[list[str], str | Callable[..., str]]]:
    signatures = ((key.rstrip(")").partition("("), rule) for key, rule in _RULES.items())
    return [(key[2].split(", "), rule) for key, rule in signatures if function in key[0].split()]


def names() -> list[str]:
    return sorted({name for key in _RULES for name in key.partition("(")[0].split()})


def _fitted(binder: Binder, value: Value, wanted: str, result: Type) -> Value | None:
    if wanted == "same":
        return cast(binder, value, result)
    if wanted != "any" and value.family not in (*_FITTING.get(wanted, [wanted]), "null"):
        return None
    if wanted == "double":
        return cast(binder, value, DOUBLE)
    # So that INT * BIGINT and the like cannot overflow sooner than in DuckDB.
    if wanted == "number" and family(result) in ("int", "float", "double"):
        return cast(binder, value, result)
    return (
        cast(binder, value, _OF_NULL.get(wanted, value.type)) if value.family == "null" else value
    )


def call(binder: Binder, function: str, arguments: Sequence[Value], result: Type) -> Value:
    if function == "list_value":
        arguments = [cast(binder, value, element(result)) for value in arguments]
    for wanted, rule in _rules_of(function):
        if wanted[-1].endswith("..."):
            wanted = wanted[:-1] + [wanted[-1][:-3]] * (len(arguments) - len(wanted) + 1)
        if len(wanted) != len(arguments):
            continue
        fitted = [_fitted(binder, *pair, result) for pair in zip(arguments, wanted, strict=True)]
        if None not in fitted:
            return typed(rule.format(*fitted) if isinstance(rule, str) else rule(*fitted), result)
    raise Untranslatable(f"{function}({', '.join(str(value.type) for value in arguments)})")


def typed(sql: str, kind: Type) -> Value:
    """The engines size the numbers that a function returns differently."""
    return Value(f"CAST({sql} AS {spark_type(kind)})" if family(kind) in NUMBERS else sql, kind)
