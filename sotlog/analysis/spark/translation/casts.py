"""Casts that round, parse and print as DuckDB's do."""

from duckdb.sqltypes import VARCHAR

from sotlog.analysis.spark.translation import json_paths
from sotlog.analysis.spark.translation.parsing import Untranslatable
from sotlog.analysis.spark.translation.values import (
    NUMBERS,
    Binder,
    Constant,
    Type,
    Value,
    element,
    family,
    let,
    quoted,
    spark_type,
)

_MOMENTS = ("date", "timestamp", "time")


def _replaced(sql: str, *pairs: tuple[str, str]) -> str:
    for pattern, replacement in pairs:
        sql = f"regexp_replace({sql}, {quoted(pattern)}, {quoted(replacement)})"
    return sql


def _double_text(x: str) -> str:
    """Java writes 1.0E7 and 1.0E-5 for 10000000.0 and 1e-05."""
    text = f"CAST({x} AS STRING)"
    plain = _replaced(f"CAST(CAST({text} AS DECIMAL(38, 21)) AS STRING)", (r"(?<=\d)0+$", ""))
    spellings = (r"(\.0)?E", "e"), (r"e(?=\d)", "e+"), (r"e-(?=\d$)", "e-0"), ("inity", "")
    other = f"lower({_replaced(text, *spellings)})"
    return f"if(abs({x}) >= 1e-4D AND abs({x}) < 1e16D, {plain}, {other})"


def text_of(value: Value) -> str:
    match value.family:
        case "text" | "json":
            return value.sql
        case "double":
            return let(value, _double_text)
        case "time":
            offset = _replaced(f"date_format({value}, 'xxx')", (":00$", ""))
            return f"(CAST({value} AS STRING) || {offset})"
        case "null" | "bool" | "int" | "decimal" | "date" | "timestamp":
            return f"CAST({value} AS STRING)"
    raise Untranslatable(f"{value.type} as text")


def _number_text(text: str) -> str:
    """DuckDB takes 1_000 and 0x1f, and Java takes 1f."""
    refuse = "raise_error('a cast of hexadecimal or binary text has no exact translation.')"
    checked = let(text, lambda x: f"if({x} RLIKE '(?i)^ *0(x[0-9a-f]+|b[01]+) *$', {refuse}, {x})")
    return _replaced(checked, (r"(?<=\d)_(?=\d)", ""), (r"(?i)(?<=[\d.])([df]\s*)$", "$1?"))


def cast(binder: Binder, value: Value, kind: Type, word: str = "CAST") -> Value:
    """`word` may be TRY_CAST."""
    if str(value.type) == str(kind):
        return value
    if isinstance(value, Constant):
        return binder.constant(f"{word}({value.source} AS {kind})")
    sql, source, target = value.sql, value.family, family(kind)
    if source == "json" and target in (*NUMBERS, "bool"):
        sql, source = json_paths.as_text(sql, "$"), "text"
        if target != "bool":
            sql = _replaced(sql, ("^true$", "1"), ("^false$", "0"))
    if target == "text":
        return Value(text_of(value), VARCHAR)
    if source == "text" and target in NUMBERS:
        sql = _number_text(sql)
        if target == "int":  # A half goes up in text, and to the even number in JSON.
            rounding = "bround" if value.family == "json" else "round"
            sql = f"{rounding}({word}({sql} AS DECIMAL(38, 10)))"
    elif source == "double" and target == "decimal":
        scale = f"1e{dict(kind.children)['scale']}D"
        sql = f"round({sql} * {scale}, 0) / {scale}"
    elif source in NUMBERS and target == "int":
        sql = {"int": sql, "decimal": f"round({sql})"}.get(source, f"rint({sql})")
    elif source == target == "list":
        each = cast(binder, Value("item", element(value.type)), element(kind), word)
        return Value(f"transform({sql}, item -> {each})", kind)
    elif not (
        source == "null"
        or {source, target} <= {*NUMBERS, "bool"}
        or {source, target} <= {*_MOMENTS}
        or (source, target, word) == ("text", "json", "CAST")
        or (source, target) == ("text", "bool")
    ):
        raise Untranslatable(f"a cast from {value.type} to {kind}")
    return Value(f"{word}({sql} AS {spark_type(kind)})", kind)
