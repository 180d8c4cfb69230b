"""Stores the records of one process in bulk, and follows the few that tell of a compile."""

import itertools

from sotlog.importing.formats.mindspore.attempts import Attempt
from sotlog.importing.formats.mindspore.events import Events
from sotlog.importing.formats.mindspore.following import Follower
from sotlog.importing.formats.mindspore.headers import Columns, Headers
from sotlog.importing.scanning.rows import ImportedRun, Process, Spot
from sotlog.logtext.mindspore.records import Record
from sotlog.logtext.mindspore.values import all_without_values


class ProcessLog:
    def __init__(self, run: ImportedRun, process: Process) -> None:
        self.process = process
        self._ended: list[Attempt] = []
        self._follower = Follower(self._ended.append)
        self.shown = self._follower.shown
        self._events = Events(run, process, self.shown)

    def add(self, headers: Headers, columns: Columns, log_file: str, lines: list[int]) -> None:
        writers, places, sites, times, bodies = columns
        messages = list(map(str.strip, all_without_values(bodies)))
        if headers.telling_places.isdisjoint(places):
            self.process.logs(sites, messages, log_file, lines, times)
            return

        def store(part: slice) -> None:
            self.process.logs(sites[part], messages[part], log_file, lines[part], times[part])

        stored, is_telling = 0, map(headers.telling_places.__contains__, places)
        for index in itertools.compress(itertools.count(), is_telling):
            source, body = headers.sources[writers[index], places[index]], bodies[index]
            record = Record(*source, times[index], body.rstrip(), body)
            self._follower.feed(record, Spot(log_file, lines[index], times[index]))
            if self._ended:
                store(slice(stored, stored := index + 1))
                self._store_ended()
        store(slice(stored, None))

    def tell(self, record: Record, at: Spot) -> None:
        """Of a record that is stored already."""
        self._follower.feed(record, at)
        self._store_ended()

    def finish(self) -> None:
        self._follower.finish()
        self._store_ended()
        self._events.finish()

    def _store_ended(self) -> None:
        while self._ended:
            self._events.store(self._ended.pop(0))
