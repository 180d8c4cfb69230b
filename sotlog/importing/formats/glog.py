"""glog records, which Paddle's C++ code prints."""

import functools
import operator
import re

from sotlog.importing.scanning.rows import LogSite, Spot
from sotlog.importing.scanning.rules import Reader, Rule
from sotlog.logtext import glog

_RECORDS_AT_ONCE = 80
# glog cuts a record at 30,000 bytes. A blank line belongs to it only if more follows.
_RECORD = rf"{glog.HEADER}.*+\n(?:\n?{glog.CONTINUED}.*+\n){{0,15000}}+"
_BEFORE_MESSAGE = re.compile(rf"\n{glog.HEADER_PARTS}")


class GlogReader(Reader):
    ONLY_LOGS = True
    LANDMARK = (
        r"(?:^\t*+|(?<![\w:]))[IWEF]\d{4} \d\d:\d\d:\d\d\.\d{6}"
        r" +\d+ [\w.]+\.(?:cc|h|cu|cpp):\d+\] "
    )

    def read(self, records: re.Match[str], at: Spot) -> None:
        parts = _BEFORE_MESSAGE.split("\n" + records[0][:-1])
        marks, seconds, fractions, places, texts = (parts[first::5] for first in range(1, 6))
        sites, numbers = list(map(_site, marks, places)), self.stream.numbers_of(texts)
        if any(map(operator.attrgetter("depth"), sites)):
            texts = list(map(glog.without_indentation, texts, (site.depth or 0 for site in sites)))
        times = [
            second and second + int(fraction) * 1000
            for second, fraction in zip(map(glog.second_ns, seconds), fractions, strict=True)
        ]
        messages = list(map(glog.message_of, texts))
        self.stream.process.logs(sites, messages, at.log_file, numbers, times)

    RULES = (Rule("glog", glog.START, f"(?:{_RECORD}){{1,{_RECORDS_AT_ONCE}}}+", read),)


@functools.lru_cache(maxsize=8192)
def _site(mark: str, place: str) -> LogSite:
    return LogSite("native", **glog.source_of(mark, place)._asdict())
