"""Works out a prefix that no known tool writes, from what stands before a framework's lines."""

import collections
import itertools
import re

GAP = r"(?: |$)"
CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_MOMENT = (
    rf"(?:\d{{4}}[-/]\d\d[-/]\d\d|\d\d/\d\d/\d{{4}}|[A-Z][a-z]{{2}} [ \d]\d(?= )|{CLOCK}"
    r"|\d{4}年\d\d月\d\d日|\d\d时\d\d分\d\d秒|\d{9,}+(?:\.\d++)?|\d++\.\d{3,}+(?![.\d]))"
)
_WORD = r"[^\W_](?:[\w.-]*[^\W_])?"
_TOKEN = re.compile(rf"( *{_MOMENT})|( *{_WORD})|.")
# These differ from line to line of one process.
_NOT_A_NAME = re.compile(
    r"(?i)(?:std)?(?:out|err)|debug|info|warn(?:ing)?|error|mon|tue|wed|thu|fri|sat|sun|[ap]m"
)
_BEFORE_RANK = re.compile(r"(?i)(?<!local.)rank[=:]?$")
_MOST_SHAPES = 4


def _shape(example: str) -> tuple[str, ...]:
    return tuple("t" if t[1] else "w" if t[2] else t[0] for t in _TOKEN.finditer(example))


def _is_a_name(values: list[str]) -> bool:
    """That of a process stands on many lines, unlike a line's number or the seconds so far."""
    names = {value.strip() for value in values}
    comes_again = sum(a != b for a, b in itertools.pairwise(values)) >= len(names)
    is_steady = 2 * len(names) <= len(values) and (comes_again or len(names) <= 2)
    return is_steady and not all(map(_NOT_A_NAME.fullmatch, names))


def _layer(shape: tuple[str, ...], examples: list[str], lines: list[str]) -> re.Pattern[str]:
    """For prefixes that are alike but for their times, numbers and names."""
    tokens = list(zip(*([t[0] for t in _TOKEN.finditer(e)] for e in examples), strict=True))
    parts, varying = [], []
    for position, (kind, seen) in enumerate(zip(shape, tokens, strict=True)):
        if kind == "t":
            parts.append(f" *{_MOMENT}")
        elif kind == "w" and (len(set(seen)) > 1 or any(map(str.isdigit, seen[0]))):
            stems = {word.strip().rstrip("0123456789") for word in seen}
            is_numbered = len(stems) == 1 and seen[0][-1].isdigit()
            parts.append(rf" *{re.escape(stems.pop())}\d+" if is_numbered else f" *{_WORD}")
            varying.append(position)
        else:
            parts.append(
                GAP if seen[0] == " " and position == len(shape) - 1 else re.escape(seen[0])
            )
    probe = re.compile("".join(f"({p})" if at in varying else p for at, p in enumerate(parts)))
    found = [match.groups() for match in map(probe.match, lines) if match]
    for position, values in zip(varying, zip(*found, strict=True), strict=False):
        before = "".join(seen[0] for seen in tokens[:position])
        is_rank = _BEFORE_RANK.search(before) and parts[position] == r" *\d+"
        if is_rank and "(?P<rank>" not in "".join(parts):
            parts[position] = r" *(?P<rank>\d{1,6})"
        elif _is_a_name(list(values)):
            parts[position] = f"(?P<label{position}>{parts[position]})"
    return re.compile("".join(parts))


def learnt_layers(examples: list[str], lines: list[str]) -> list[re.Pattern[str]]:
    """One for each common shape. A line has one of them."""
    by_shape = collections.defaultdict(list)
    for example in examples:
        # JSON would need its escapes undone.
        if not example.lstrip().startswith('{"'):
            by_shape[_shape(example)].append(example)
    common = [shape for shape, own in by_shape.items() if 20 * len(own) >= len(examples)]
    # The longer first, since a shorter one may be its beginning.
    shapes = sorted(common, key=len, reverse=True)[:_MOST_SHAPES]
    return [_layer(shape, by_shape[shape], lines) for shape in shapes]
