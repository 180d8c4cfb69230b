"""Reads JSON text as DuckDB's `->` and `->>` do."""

import re

from sotlog.analysis.spark.translation.parsing import Untranslatable
from sotlog.analysis.spark.translation.values import Value, known, let, quoted

_STEP = re.compile(r'\.([^.\["*\'?\\]+)|\."([^"*\'?\\]+)"|\[(\d+)\]')
# Spark would print each fraction anew, in Java's way. So it passes through as marked text.
_MARK = "\ufdd0"  # Unicode reserves it for such a use.
_NEXT_FRACTION = (
    r'\G((?:"(?:[^"\\]++|\\.)*+"|[^"\d-]++|-?+\d++(?![.eE]))*+)(-?\d[\d.eE+-]*+)',
    f'$1"{_MARK}$2{_MARK}"',
)


def spark_path(path: Value) -> str:
    given = known(path, "a JSON path")
    if isinstance(given, int):
        given = f"$[{given}]"
    elif isinstance(given, str) and not given.startswith(("$", "/")):
        given = f'$."{given}"'
    if not isinstance(given, str) or _STEP.sub("", given) != "$":
        raise Untranslatable(f"the JSON path {given}")
    return _STEP.sub(lambda step: step[0] if step[3] else f"['{step[1] or step[2]}']", given)


def as_text(json: object, path: str) -> str:
    marked = f"regexp_replace({json}, {', '.join(map(quoted, _NEXT_FRACTION))})"
    # In an object, since Spark reads a whole document's `null` as text.
    wrapped = "concat({}, {}, {})".format(quoted('{"v":'), marked, quoted("}"))
    found = f"get_json_object({wrapped}, {quoted('$.v' + path[1:])})"
    text = "regexp_replace({}, {}, '$1')".format(found, quoted(f'"?{_MARK}(.*?){_MARK}"?'))
    return f"if({_kind(json, path)} = 'VOID', NULL, {text})" if path.endswith("]") else text


def _variant(json: object, path: str) -> str:
    return f"variant_get(parse_json({json}), {quoted(path)})"


def _kind(json: object, path: str) -> str:
    return f"schema_of_variant({_variant(json, path)})"


def as_json(json: object, path: str) -> str:
    return let(
        json,
        lambda it: (
            f"CASE {_kind(it, path)} WHEN 'VOID' THEN 'null' "
            f"WHEN 'STRING' THEN to_json({_variant(it, path)}) ELSE {as_text(it, path)} END"
        ),
    )


def exists(json: object, path: str) -> str:
    return f"if({json} IS NULL, NULL, {_variant(json, path)} IS NOT NULL)"
