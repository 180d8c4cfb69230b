"""Finds what a launcher, a container or a CI job put before each line."""

import collections
import datetime
import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_GAP = r"(?: |$)"
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_TIME = rf"(?P<time>\d{{4}}-\d\d-\d\dT{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?)"
# Prefixes nest, so a line may have several of these. A `label` tells processes apart.
_KNOWN = tuple(
    re.compile(pattern)
    for pattern in (
        rf"{_TIME} std(?:out|err) (?:F|(?P<partial>P)){_GAP}",  # Kubernetes' log files
        rf"{_TIME} \d\d[OE](?:(?P<continued>\+)|{_GAP})",  # GitLab
        rf"(?P<label>[^\t]+)\t[^\t]+\t\ufeff?{_TIME}{_GAP}",  # gh run view --log
        rf"\ufeff?\[?{_TIME}\]?{_GAP}",  # GitHub Actions, Jenkins, docker logs -t
        rf"\[(?:rank|default)(?P<rank>\d{{1,6}})\]:{_GAP}",  # torch's tracebacks
        r"\[(?:rank|default)(?P<rank>\d{1,6})\]:",  # torchrun
        r"\[\d+,(?P<rank>\d{1,6})\] ?<std(?:out|err)>:",  # mpirun --tag-output
        rf"\[(?P<label>pod/[^\]]+)\]{_GAP}",  # kubectl logs --prefix
        rf"\((?P<label>\w+ pid=\d+(?:, ip=[\d.]+)?)\){_GAP}",  # Ray
        rf"[A-Z][a-z]{{2}} [ \d]\d {_CLOCK} (?P<label>\S+ [^\s\[]+\[\d+\]):{_GAP}",  # journalctl
    )
)
# A program's own lines may begin like these.
_DOUBTFUL = (
    re.compile(rf" *(?P<rank>\d{{1,6}}):{_GAP}"),  # srun --label
    re.compile(rf"(?P<label>[\w.-]+[-_]\d+) +\|{_GAP}"),  # docker compose
)
_MOMENT = rf"\d{{4}}[-/]\d\d[-/]\d\d|[A-Z][a-z]{{2}} [ \d]\d(?= )|{_CLOCK}|\d+\.\d{{3,}}(?![.\d])"
_TOKEN = re.compile(rf"( *(?:{_MOMENT}))|( *[^\W_]+)|.")
_GROUP = re.compile(r"\(\?P<\w+>")
_LONGEST_PREFIX = 200
_MOST_LAYERS = 5
_FEWEST_LINES = 3


class Mark(NamedTuple):
    """What a line's prefix says."""

    label: tuple[str, ...] = ()
    rank: int | None = None
    time_ns: int | None = None
    # It is a piece of a long line, which the next one goes on with.
    is_partial: bool = False
    # It is such a piece, and goes on with the one before.
    is_continued: bool = False


def time_ns_of(text: str) -> int | None:
    try:
        time = datetime.datetime.fromisoformat(text)
    except ValueError:
        return None
    # Nanoseconds must fit 64 bits.
    return round(time.timestamp() * 1e6) * 1000 if 1971 <= time.year < 2262 else None


class Prefix:
    def __init__(self, layers: Sequence[re.Pattern[str]]) -> None:
        self._layers = layers
        # A line that lacks a layer, such as a launcher's own, stays as it is.
        whole = "".join(f"(?>{_GROUP.sub('(?:', layer.pattern)})?+" for layer in layers)
        self._match = re.compile(f"({whole})(.*)").match
        self._mark_of = functools.lru_cache(maxsize=4096)(self._parsed)

    def split(self, lines: list[str]) -> tuple[Sequence[Mark], Sequence[str]]:
        """The mark of each line, and the rest of it."""
        pairs = map(re.Match.groups, map(self._match, lines))  # type: ignore[arg-type]
        prefixes, texts = zip(*pairs, strict=True)
        return list(map(self._mark_of, prefixes)), texts

    def _parsed(self, prefix: str) -> Mark:
        label: tuple[str, ...] = ()
        parts: dict[str, str | None] = {}
        for layer in self._layers:
            if found := layer.match(prefix):
                prefix, groups = prefix[found.end() :], found.groupdict()
                parts |= groups
                if name := groups.get("label") or groups.get("rank"):
                    label += (name,)
        rank, time = parts.get("rank"), parts.get("time")
        return Mark(
            label,
            int(rank) if rank else None,
            time_ns_of(time) if time else None,
            bool(parts.get("partial")),
            bool(parts.get("continued")),
        )


def _coverage(layer: re.Pattern[str], lines: list[str], share: float = 0.5) -> int:
    """How many lines have it, if more than that share do. A header or a footer need not."""
    having = [index for index, line in enumerate(lines) if layer.match(line)]
    is_common = having and len(having) > share * (having[-1] - having[0])
    return len(having) if is_common and len(having) >= min(len(lines), _FEWEST_LINES) else 0


def _is_beyond_doubt(layer: re.Pattern[str], lines: list[str], landmark: re.Pattern[str]) -> bool:
    matches = list(filter(None, map(layer.match, lines)))
    revealed = sum(landmark.match(found.string[found.end() :]) is not None for found in matches)
    if revealed or any(map(landmark.match, lines)):
        return revealed > sum(landmark.match(line) is not None for line in lines) / 4
    # A number that never comes again counts lines or epochs, and not ranks.
    names = {found[1] for found in matches}
    return 2 * len(names) <= len(matches) and 2 * _coverage(layer, lines, 0.9) > len(lines)


def _generalised(examples: list[str]) -> re.Pattern[str]:
    """A pattern for prefixes that are alike but for their times, numbers and names."""

    def shape(example: str) -> tuple[str, ...]:
        return tuple("t" if t[1] else "w" if t[2] else t[0] for t in _TOKEN.finditer(example))

    common, _ = collections.Counter(map(shape, examples)).most_common(1)[0]
    alike = [[t[0] for t in _TOKEN.finditer(e)] for e in examples if shape(e) == common]
    parts, names = [], []
    for position, (kind, seen) in enumerate(zip(common, zip(*alike, strict=True), strict=True)):
        if kind == "t":
            parts.append(f" *(?:{_MOMENT})")
        elif kind == "w" and (len(set(seen)) > 1 or any(map(str.isdigit, seen[0]))):
            stems = {word.strip().rstrip("0123456789") for word in seen}
            parts.append(rf" *{stems.pop()}\d+" if len(stems) == 1 else r" *[^\W_]+")
            names.append(position)
        else:
            parts.append(re.escape(seen[0]))
    if common[-1] == " ":
        parts[-1] = _GAP
    # What varies is the name of a process, unless it never comes again, as a line's number.
    labels = {tuple(example[position] for position in names) for example in alike}
    if names and 2 * len(labels) <= len(alike) and "t" not in common[names[0] : names[-1]]:
        parts[names[0]] = "(?P<label>" + parts[names[0]]
        parts[names[-1]] += ")"
    return re.compile("".join(parts))


def _layers(lines: list[str], landmark: re.Pattern[str]) -> Iterator[re.Pattern[str]]:
    for _ in range(_MOST_LAYERS):
        doubtful = (
            d for d in _DOUBTFUL if _coverage(d, lines) and _is_beyond_doubt(d, lines, landmark)
        )
        layer = max((*_KNOWN, *doubtful), key=lambda known: _coverage(known, lines))
        if not _coverage(layer, lines):
            break
        yield layer
        lines = list(filter(None, Prefix([layer]).split(lines)[1]))
    # Any other prefix shows where a line's known beginning stands further right.
    found = list(filter(None, (landmark.search(line, 0, 2 * _LONGEST_PREFIX) for line in lines)))
    examples = [at.string[: at.start()] for at in found if 0 < at.start() <= _LONGEST_PREFIX]
    if 2 * len(examples) > len(found):
        covered = _coverage(layer := _generalised(examples), lines)
        # In an excerpt of an indented block, one line that was run into is no sign.
        is_telling = len(examples) >= _FEWEST_LINES or (
            examples[0].strip() and covered == len(lines)
        )
        if covered and is_telling:
            yield layer


def find_prefix(sample: list[str], landmark: re.Pattern[str]) -> Prefix | None:
    """`landmark` matches text that frameworks only ever print at the start of a line."""
    layers = list(_layers([line for line in sample if line.strip()], landmark))
    return Prefix(layers) if layers else None
