"""glog records, which Paddle's C++ code prints."""

import functools
import re

from sotlog.importing.scanning.rows import LogSite, Spot
from sotlog.importing.scanning.rules import Reader, Rule
from sotlog.logtext import glog

# So many lines are taken at once.
_RUN = 500


class GlogReader(Reader):
    LANDMARK = r"(?<![\w:])[IWEF]\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ [\w.]+\.(?:cc|h|cu|cpp):\d+\] "

    def read(self, record: re.Match[str], at: Spot) -> None:
        splitter, lines = glog.Splitter(exclusive=False), record[0].removesuffix("\n").split("\n")
        offset = 0
        for item in [*(item for line in lines for item in splitter.feed(line)), *splitter.flush()]:
            at = self.stream.spot(offset)
            if isinstance(item, glog.Record):
                site = _site(item.level, item.file, item.line, item.depth, item.thread)
                time_ns = round(item.time.timestamp() * 1e6) * 1000 if item.time else None
                self.stream.process.log(site, item.message, at._replace(time_ns=time_ns))
            offset += len(item.printed) if isinstance(item, glog.Record) else 1

    RULES = (
        Rule(
            "glog",
            r"\t*[IWEF]\d{4,8} \d\d:",
            r"\t*[IWEF]\d{4,8} [\d:.]+ +\d+ [^\s:]+:\d+\].*\n",
            read,
        ),
    )


@functools.lru_cache(maxsize=4096)
def _site(level: str, file: str, line: int, depth: int, thread: int) -> LogSite:
    return LogSite("native", None, level, None, file, line, None, depth, thread)
