"""Which records MindSpore would have written, had sotlog not asked for more."""

import re
from typing import NamedTuple

from sotlog.logtext.mindspore.records import Record

_LEVELS = {"DEBUG": 0, "INFO": 1, "WARNING": 2, "ERROR": 3, "CRITICAL": 4, "EXCEPTION": 4}
_TOKEN = re.compile(r"\[(graph_break|guard|recompiles|trace_source)\]")
# These write only under a token of MS_JIT_BYTECODE_LOGS, and do not say so.
_UNTAGGED = {"CreateOpTrace": "guard", "KeyFinderSkipModule": "graph_break"}


class Verbosity(NamedTuple):
    """As the user set it."""

    # The lowest level of the module PIPELINE, from GLOG_v or MS_SUBMODULE_LOG_v.
    pipeline: int
    # The range of VLOG_v.
    vlog_from: int
    vlog_to: int
    # MS_JIT_BYTECODE_LOGS.
    tokens: str
    # The lowest of glog's severities that reaches the console: info is 0, and error 2.
    threshold: int

    def writes(self, record: Record) -> bool:
        if record.verbosity is not None:
            return self.vlog_from <= record.verbosity <= self.vlog_to
        if record.module == "PIPELINE":
            return _LEVELS[record.level] >= self.pipeline
        token = _token_of(record)
        chosen = {name.strip().removesuffix("_verbose") for name in self.tokens.split(",")}
        return token is None or not chosen.isdisjoint({token, "all"})

    def shows(self, record: Record) -> bool:
        severity = min(max(_LEVELS.get(record.level, 0) - 1, 0), 2)
        return severity >= self.threshold and self.writes(record)


def _token_of(record: Record) -> str | None:
    if record.module != "PI":
        return None
    if tag := _TOKEN.match(record.body):
        return tag[1]
    is_report = record.level == "DEBUG" and record.body.startswith("\n")
    if is_report or record.level == "ERROR":
        return _UNTAGGED.get(record.function or "", "graph_break" if is_report else None)
    return None
