"""A run's timeline in the JSON Trace Event Format, which Perfetto opens."""

import contextlib
import gzip
import itertools
import json
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any, BinaryIO

import duckdb

from sotlog.core.errors import SotlogError
from sotlog.export.lanes import Lanes

_BATCH_EVENTS = 10_000


def write_trace(relation: duckdb.DuckDBPyRelation, file: BinaryIO, *, compressed: bool) -> int:
    """Writes the rows of `_timeline/trace.sql`, and returns their number."""
    trace = _Trace()
    events = trace.events(relation.iter_rows())
    first = next(events, None)
    if first is None:
        raise SotlogError(
            "the run has nothing with a time to put in a trace: no compile, span, step or warning."
        )
    with (
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0)
        if compressed
        else contextlib.nullcontext(file)
    ) as output:
        output.write(f'{{"displayTimeUnit":"ms","traceEvents":[\n{first}'.encode())
        while batch := list(itertools.islice(events, _BATCH_EVENTS)):
            output.write(",\n".join(["", *batch]).encode())
        output.write(b"\n]}\n")
    return trace.marks


class _Trace:
    """Numbers processes and lanes itself, as real ids repeat across hosts and a lane has none."""

    def __init__(self) -> None:
        self.marks = 0
        # One count for both, since Perfetto takes a thread with its process's id for the main one.
        self._ids = itertools.count(1)

    def events(self, rows: Iterable[tuple[Any, ...]]) -> Iterator[str]:
        for (_, name), of_process in itertools.groupby(rows, itemgetter(0, 1)):
            pid = next(self._ids)
            yield from _described("process", name, pid, pid=pid)
            for track, of_track in itertools.groupby(of_process, itemgetter(2)):
                yield from self._track(pid, track, of_track)

    def _track(self, pid: int, name: str, rows: Iterable[tuple[Any, ...]]) -> Iterator[str]:
        lanes, tids = Lanes(), list[int]()
        for _, _, _, start, end, depth, rest in rows:
            if end is None:
                lane, timing = 0, f'"ph":"i","s":"t","ts":{start}'
            else:
                lane, start, end = lanes.place(start, end, depth)
                timing = f'"ph":"X","ts":{start},"dur":{end - start}'
            if lane == len(tids):
                tids.append(tid := next(self._ids))
                lane_name = f"{name}, lane {lane + 1}" if lane else name
                yield from _described("thread", lane_name, tid, pid=pid, tid=tid)
            self.marks += 1
            yield f'{{"pid":{pid},"tid":{tids[lane]},{timing},{rest}'


def _described(what: str, name: str, sort_index: int, **ids: int) -> Iterator[str]:
    for key, value in (("name", name), ("sort_index", sort_index)):
        yield json.dumps({"ph": "M", "name": f"{what}_{key}", **ids, "args": {key: value}})
