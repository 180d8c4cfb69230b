"""RE2's regular expressions, rewritten to match the same text in Java."""

import re

from sotlog.analysis.spark.translation.parsing import Untranslatable
from sotlog.analysis.spark.translation.values import Value, known, quoted

_TOKEN = re.compile(
    r"""\\Q.*?(?:\\E|\Z) | \\[pPx]\{[^}]*\} | \\. | \[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]
    | \(\?P?<\w+> | \(\?[a-zA-Z-]+[:)] | \{\d+(?:,\d*)?\} | .""",
    re.VERBOSE | re.DOTALL,
)
_IN_CLASS = re.compile(r"\[:(\^?)(\w+):\]|\\[pPx]\{[^}]*\}|\\.|.", re.DOTALL)
_ESCAPES = {r"\s": r"[\t\n\f\r ]", r"\S": r"[^\t\n\f\r ]", r"\v": r"\x0B"}
_OUTSIDE_CLASS = {
    "$": r"\z",
    "{": r"\{",
    r"\b": r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))",
    r"\B": r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))",
}
_CLASSES = {"word": r"\w", "xdigit": r"\p{XDigit}", "ascii": r"\p{ASCII}"}


def _class_member(found: re.Match[str]) -> str:
    if name := found[2]:
        members = _CLASSES.get(name, rf"\p{{{name.title()}}}")
        return f"[{found[1]}{members}]"
    return "\\" + found[0] if found[0] in "[]&" else _ESCAPES.get(found[0], found[0])


def _java_token(found: re.Match[str]) -> str:
    token = found[0]
    if token.startswith("[") and len(token) > 1:
        return f"[{_IN_CLASS.sub(_class_member, token[1:-1])}]"
    if token.startswith("(?"):
        if token.endswith(">"):
            return "("
        if not re.fullmatch(r"\(\?[is-]+.", token):
            raise Untranslatable(f"{token} in a regular expression")
    if re.fullmatch(r"\\[\dC]", token):
        raise Untranslatable(f"{token} in a regular expression")
    return _ESCAPES.get(token) or _OUTSIDE_CLASS.get(token, token)


def _java(pattern: Value, options: Value | None) -> str:
    flags = set(known(options, "a regular expression's options") if options else "") - {"g", "c"}
    if flags - {"i", "s"}:
        raise Untranslatable("an option of a regular expression other than c, g, i and s")
    body = _TOKEN.sub(_java_token, known(pattern, "a regular expression"))
    # Only \n ends a line, and case is Unicode's.
    return f"(?du{''.join(sorted(flags))}:{body})"


def _for_all_matches(pattern: Value, options: Value | None) -> str:
    """After a match, Java also finds an empty one at its end, and RE2 does not."""
    solid = _TOKEN.sub(
        lambda found: "x" if found[0][0] in "[\\" and found[0] not in _OUTSIDE_CLASS else found[0],
        known(pattern, "a regular expression"),
    )
    shape = re.sub(r"\(\?(?:P?<\w+>|[a-z-]+:)", "(", re.sub(r"\(\?[a-z-]+\)|\\[bB]", "", solid))
    if re.fullmatch(shape, ""):
        raise Untranslatable("finding all matches of a pattern that may match nothing")
    return quoted(_java(pattern, options))


def matches(text: Value, pattern: Value, options: Value | None = None) -> str:
    return f"({text} RLIKE {quoted(_java(pattern, options))})"


def full_match(text: Value, pattern: Value, options: Value | None = None) -> str:
    whole = rf"\A{_java(pattern, options)}\z"
    return f"({text} RLIKE {quoted(whole)})"


def extract(
    text: Value, pattern: Value, group: Value | None = None, options: Value | None = None
) -> str:
    return f"regexp_extract({text}, {quoted(_java(pattern, options))}, {group or 0})"


def extract_all(text: Value, pattern: Value) -> str:
    return f"regexp_extract_all({text}, {_for_all_matches(pattern, None)}, 0)"


def split(text: Value, pattern: Value) -> str:
    return f"split({text}, {_for_all_matches(pattern, None)}, -1)"


def replace(text: Value, pattern: Value, new: Value, options: Value | None = None) -> str:
    parts = re.findall(r"\\\d|\\\\|.", known(new, "a replacement"), re.DOTALL)
    if "\\" in parts:
        raise Untranslatable("a lone backslash in a replacement")

    def replacement(shift: int) -> str:
        # Each other character is escaped, or a digit would lengthen the group's number.
        return "".join(
            f"${int(part[1]) + shift}" if re.fullmatch(r"\\\d", part) else "\\" + part[-1]
            for part in parts
        )

    if options and "g" in known(options, "a regular expression's options"):
        found, put = _for_all_matches(pattern, options), replacement(0)
    else:  # Spark replaces every match, so this can match only once.
        found, put = quoted(rf"\A((?s:.*?))({_java(pattern, options)})"), "$1" + replacement(2)
    return f"regexp_replace({text}, {found}, {quoted(put)})"
