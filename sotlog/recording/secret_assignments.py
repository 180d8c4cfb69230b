"""Masks the value that follows a secret name in text, as in `password=x` or `--api-key x`."""

import re

from sotlog.recording.secret_names import (
    MASK,
    NAME_HINTS,
    is_secret,
    is_secret_name,
    is_secret_pair,
)

_ASSIGNMENT = re.compile(
    r"""(?<![\w-])
    (?: (?P<option>--[\w-]+) (?: [ ]+ (?!-) | (?=\r?\n) | \\?['"],[ ]* (?!\\?['"]-) )
      | (?<=[(\[]['"]) (?P<pair>[\w-]++) ['"],[ ]*
      | (?P<name>(?i:(?:api|access|secret|private)[ ]key)|[\w-]++) \\?['"]?[\])]* [ \t]*
        (?: (?::[ ]*\w+[ ]*)? ==? | : | (?<=[ ])\.{3,}+ ) [ \t]* )""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""[bfr]?(\\?['"])(?P<secret>[^\n]+?)(?<!\\)\1""")
_TRIPLE_QUOTED = re.compile(r"""[bfr]?('{3}|"{3})(?P<secret>.+?)\1""", re.DOTALL)
# Between a name and its value on the next line, as Python, YAML, a shell or a repr has it.
_BREAK = re.compile(r"""(?:(?P<joined>\\)|[|>][-+]?|\(|'{3}|"{3})?[ \t\r]*+(?:\n|\\n)[ \t]*+""")
# A word that has its line to itself, and is not the next setting or option.
_ALONE = re.compile(
    r"""(?![#-]|\w+=[^=\s]|\w+=$)(?P<secret>[^\s'"\\]++)(?<!:)(?=[ \t\r]*+(?:\\n|$)|['"])""",
    re.MULTILINE,
)
# As in `def f(token):`, which a docstring follows.
_BLOCK_HEAD = re.compile(r"\w+[\])]*:[ \t]*")
_BRACKETED = re.compile(r"\w*[(\[{](?:[^()\[\]{}]++|[(\[{][^()\[\]{}]*+[)\]}]){0,4096}[)\]}]")
_BARE = re.compile(r"""(?i:(?:bearer|basic|token) )?(?P<secret>[^\s'"&,;)}\]]+)""")
_NOT_A_SECRET = re.compile(r"true|false|none|null", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d[\d.]*(?:e[-+]?\d+)?(?:[mun]?s)?")


def _secret_spans(text: str, assignment: re.Match[str], is_code: bool) -> list[tuple[int, int]]:
    """Where the secret parts of the assigned value lie."""
    start, quoted_only = assignment.end(), is_code or bool(assignment["pair"])
    if quoted := _TRIPLE_QUOTED.match(text, start):
        return [quoted.span("secret")]
    if bracketed := _BRACKETED.match(text, start):
        # In code, a call or a subscript only says where the secret comes from.
        if quoted_only and text[start] not in "([{":
            return []
        strings = _QUOTED.finditer(text, start, bracketed.end())
        return [found.span("secret") for found in strings if not text.startswith(":", found.end())]
    word = _BARE
    if gap := _BREAK.match(text, start):
        start, word = gap.end(), _BARE if gap["joined"] else _ALONE
        is_next_option = assignment["option"] and text.startswith(("-", "'-", '"-'), start)
        if is_next_option or (is_code and _BLOCK_HEAD.fullmatch(assignment[0])):
            return []
    if quoted := _QUOTED.match(text, start):
        is_next_key = gap and text.startswith(":", quoted.end())
        return [] if is_next_key else [quoted.span("secret")]
    bare = None if quoted_only else word.match(text, start)
    if not bare or _NOT_A_SECRET.fullmatch(secret := bare["secret"]):
        return []
    is_hidden = is_secret(_name_in(assignment), 0 if _NUMBER.fullmatch(secret) else secret)
    return [bare.span("secret")] if is_hidden else []


def _name_in(assignment: re.Match[str]) -> str:
    return assignment["option"] or assignment["pair"] or assignment["name"]


def lines_with_hints(text: str) -> list[tuple[int, int]]:
    """Where those begin and end that may have a secret name. A long text has few."""
    # The one letter that has two in lower case would shift all that follows.
    lower, lines = text.replace("\u0130", "i").lower(), set()
    for hint in filter(lower.__contains__, NAME_HINTS):
        end = 0
        while (at := lower.find(hint, end)) >= 0:
            end = lower.find("\n", at) + 1 or len(lower)
            lines.add((lower.rfind("\n", 0, at) + 1, end))
    return sorted(lines)


def mask_assignments(text: str, lines: list[tuple[int, int]], is_code: bool) -> str:
    pieces, done = [], 0
    for found in (found for line in lines for found in _ASSIGNMENT.finditer(text, *line)):
        name = _name_in(found)
        is_wanted = is_secret_pair(name, "") if found["pair"] else is_secret_name(name)
        # In `token= password=x` the second name has been taken for a value.
        if found.end() >= done and is_wanted:
            for start, end in _secret_spans(text, found, is_code):
                pieces += [text[done:start], MASK]
                done = end
    return "".join(pieces) + text[done:]
