"""An open run, wherever it is stored: its files, and what its summaries say of it."""

import collections
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sotlog.core.schema import METRICS
from sotlog.storage.damage import Damage
from sotlog.storage.parts import Part
from sotlog.storage.stored import StoredRun

# That of a run is the first that any of its top processes has.
_STATUSES = ("running", "failed", "killed", "finished", "imported")
_MAY_BE_LACKING = ("subgraph", "graph_break", "fallback", "recompile")
_ENDS = ("first", "last")
# Each sorts a segment in memory.
_DERIVED_AT_ONCE = 4


class OpenRun:
    """A `LocalRun` or a `PushedRun`, which finds its parts."""

    def __init__(self, stored: StoredRun, scratch: Path, report: Callable[[Damage], None]) -> None:
        self.stored, self.scratch, self._report = stored, scratch, report
        self.parts: Sequence[Part] = ()
        # As far as its files have been read.
        self.damage: list[Damage] = []

    def note(self, damage: Damage) -> None:
        self.damage.append(damage)
        self._report(damage)

    def check(self) -> None:
        """Read every file, so that `damage` is complete."""
        for part in self.parts:
            for table in part.summary["tables"]:
                part.whole_file(table)

    def add_metrics(self) -> None:
        """Where sealing has left them out."""
        if lacking := [part for part in self.parts if part.lacks_metrics]:
            from concurrent.futures import ThreadPoolExecutor

            with ThreadPoolExecutor(min(os.cpu_count() or 1, _DERIVED_AT_ONCE)) as pool:
                list(pool.map(Part.add_metrics, lacking))

    def files(self, table: str) -> list[Path]:
        """Those that are whole."""
        if table == METRICS:
            self.add_metrics()
        return list(filter(None, (part.whole_file(table) for part in self.parts)))

    def locations(self, table: str) -> list[tuple[str, int | None]]:
        """Each file's path or URL and its CRC-32, for an engine that reads and checks it itself."""
        if table == METRICS:
            self.add_metrics()
        return list(filter(None, (part.location(table) for part in self.parts)))

    @property
    def is_deliberate(self) -> bool:
        """False for what an exported SOTLOG=1 records in passing, such as pip's log."""
        return any(part.summary["deliberate"] for part in self.parts)

    @property
    def imported(self) -> dict[str, Any] | None:
        """Its `command`, and the kinds of event that its logs `reports`. None for a recording."""
        starts = (part.summary["start"] for part in self.parts)
        return next((start for start in starts if start and "reports" in start), None)

    @property
    def lacks(self) -> list[str] | None:
        imported = self.imported
        reported = imported["reports"] if imported else _MAY_BE_LACKING
        return [f"{kind}s" for kind in _MAY_BE_LACKING if kind not in reported] or None

    @property
    def ranks(self) -> set[int]:
        return {part.writer.rank for part in self.parts if part.writer.rank is not None}

    def row(self) -> dict[str, Any]:
        """Its row of the table `runs`, with `started` in nanoseconds."""
        manifest = self.stored.manifest
        by_process = collections.defaultdict(list)
        for part in self.parts:
            by_process[part.writer.process].append(part)
        processes = sorted(map(_Process.of, by_process.values()), key=lambda p: p.last_time_ns)
        leaders = _leaders(processes)
        first = leaders[0].start if leaders else {}
        statuses = {process.end.get("status") for process in leaders}
        statuses = {status if status in _STATUSES else "killed" for status in statuses or [None]}
        if any(parts[-1].live for parts in by_process.values()):
            statuses = {"running"}
        codes = [p.end["exit_code"] for p in leaders if p.end.get("exit_code") is not None]
        last_ns = max([manifest.started_ns, *(process.last_time_ns for process in processes)])
        row = {
            "run_id": manifest.run_id,
            "run": manifest.run,
            "started": manifest.started_ns,
            "status": min(statuses, key=_STATUSES.index),
            "exit_code": max(codes, key=abs, default=None),
            "signal": next(filter(None, (p.end.get("signal") for p in leaders)), None),
            "duration_s": round((last_ns - manifest.started_ns) / 1e9, 3),
            "command": first.get("command"),
            "git_commit": first.get("git_commit"),
            "processes": sum(bool(process.start) for process in processes),
            "ranks": len(self.ranks) or None,
            "events": sum(process.events for process in processes),
            "lost_events": sum(process.lost for process in processes),
            "damaged": sorted({os.path.relpath(d.path, self.stored.folder) for d in self.damage})
            or None,
            "lacks": self.lacks,
            "folder": self.stored.folder,
        }
        if imported := self.imported:
            # It began, as a run, when it was imported. Its logs may have times of their own.
            ends = (part.summary.get(f"{end}_time_ns") for part in self.parts for end in _ENDS)
            times = list(filter(None, ends))
            duration_s = round((max(times) - min(times)) / 1e9, 3) if times else None
            row |= {"command": imported["command"], "duration_s": duration_s}
            row["processes"] = len(processes)
        return row


class _Process(NamedTuple):
    pid: int
    rank: int | None
    start: dict[str, Any]
    end: dict[str, Any]
    events: int
    lost: int
    start_time_ns: int
    last_time_ns: int

    @staticmethod
    def of(parts: list[Part]) -> "_Process":
        def given(key: str) -> list[Any]:
            return [part.summary[key] for part in parts if part.summary[key] is not None]

        events = sum(part.events for part in parts)
        return _Process(
            pid=parts[0].writer.pid,
            rank=parts[0].writer.rank,
            start=next(iter(given("start")), {}),
            end=next(reversed(given("end")), {}),
            events=events,
            # Events are numbered from 0 without gaps.
            lost=max(max(given("last_seq"), default=-1) + 1 - events, 0),
            start_time_ns=max(part.summary.get("start_time_ns") or 0 for part in parts),
            last_time_ns=max(given("last_time_ns"), default=0),
        )


def _leaders(processes: list[_Process]) -> list[_Process]:
    """Those whose ends are the run's. `processes` is in the order of their last events."""
    # After an exec there are two under one pid, of which the later counts.
    tops = {(p.start.get("host"), p.pid, p.rank): p for p in processes if p.start.get("top")}
    # A requeued job runs the same command again, and its last attempt counts.
    latest: dict[tuple[int | None, str | None], int] = collections.defaultdict(int)
    for top in tops.values():
        key = top.rank, top.start.get("command")
        latest[key] = max(latest[key], top.start_time_ns)
    current = [p for p in tops.values() if p.last_time_ns >= latest[p.rank, p.start.get("command")]]
    return current or processes
