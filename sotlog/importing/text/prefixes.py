"""What a launcher, a container or a CI job puts before each line, and what that says."""

import datetime
import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from sotlog.importing.text.unknown_prefixes import CLOCK, GAP

_TIME = rf"(?P<time>\d{{4}}-\d\d-\d\dT{CLOCK}(?:Z|[+-]\d\d:?\d\d)?)"
# Prefixes nest, so a line may have several of these. A `label` tells processes apart.
KNOWN = tuple(
    re.compile(pattern)
    for pattern in (
        rf"{_TIME} std(?:out|err) (?:F|(?P<partial>P)){GAP}",  # Kubernetes' log files
        rf"{_TIME} \d\d[OE](?:(?P<continued>\+)|{GAP})",  # GitLab
        rf"(?P<label>[^\t]+)\t[^\t]+\t\ufeff?{_TIME}{GAP}",  # gh run view --log
        rf"\ufeff?\[?{_TIME}\]?{GAP}",  # GitHub Actions, Jenkins, docker logs -t
        rf"\[rank(?P<world_rank>\d{{1,6}})\]:{GAP}",  # torch's tracebacks
        r"\[rank(?P<world_rank>\d{1,6})\]:",
        r"\[default(?P<rank>\d{1,6})\]:",  # torchrun
        r"\[\d+,(?P<rank>\d{1,6})\] ?<std(?:out|err)>:",  # mpirun --tag-output
        rf"\[(?P<label>pod/[^\]]+)\]{GAP}",  # kubectl logs --prefix
        rf"\((?P<label>\w+ pid=\d+(?:, ip=[\d.]+)?)\){GAP}",  # Ray
        rf"[A-Z][a-z]{{2}} [ \d]\d {CLOCK} (?P<label>\S+ [^\s\[]+\[\d+\]):{GAP}",  # journalctl
    )
)
# A program's own lines may begin like these.
DOUBTFUL = (
    re.compile(rf" *(?P<rank>\d{{1,6}}):{GAP}"),  # srun --label
    re.compile(rf"(?P<label>[\w.-]+[-_]\d+) +\|{GAP}"),  # docker compose
)
_NAMES = re.compile("label|rank|world_rank")
_GROUP = re.compile(r"\(\?P<\w+>")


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


def without_groups(layer: re.Pattern[str]) -> str:
    return _GROUP.sub("(?:", layer.pattern)


class Prefix:
    def __init__(self, layers: Sequence[re.Pattern[str]]) -> None:
        self._layers = layers
        # A line that lacks a layer, such as a launcher's own, stays as it is.
        whole = "".join(f"(?>{without_groups(layer)})?+" for layer in layers)
        self._match = re.compile(f"({whole})(.*)").match
        self._mark_of = functools.lru_cache(maxsize=4096)(self._parsed)

    def split(self, lines: list[str]) -> tuple[Sequence[Mark], Sequence[str]]:
        """The mark of each line, and the rest of it."""
        pairs = map(re.Match.groups, map(self._match, lines))  # type: ignore[arg-type]
        prefixes, texts = zip(*pairs, strict=True)
        return list(map(self._mark_of, prefixes)), texts

    def _parsed(self, prefix: str) -> Mark:
        label: list[str] = []
        parts: dict[str, str] = {}
        for layer in self._layers:
            if found := layer.match(prefix):
                prefix = prefix[found.end() :]
                groups = {key: value for key, value in found.groupdict().items() if value}
                # srun's number before torchrun's is a node's, and then the other is local.
                parts |= groups | ({"rank": ""} if "rank" in parts and "rank" in groups else {})
                label += (value.strip() for key, value in groups.items() if _NAMES.match(key))
        rank, time = parts.get("world_rank") or parts.get("rank"), parts.get("time")
        return Mark(
            tuple(label),
            int(rank) if rank else None,
            time_ns_of(time) if time else None,
            bool(parts.get("partial")),
            bool(parts.get("continued")),
        )
