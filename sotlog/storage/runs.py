"""A run as readers see it: every event once, whether it is sealed, orphaned or live."""

import collections
import contextlib
import json
import os
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from sotlog.core import layout
from sotlog.core.errors import SotlogError
from sotlog.core.layout import Manifest, SegmentName
from sotlog.journal.liveness import is_live

_SUMMARY_KEYS = ("tables", "events", "last_seq", "last_time_ns", "deliberate", "start", "end")
_MAY_BE_LACKING = ("subgraph", "graph_break", "fallback", "recompile")
_ENDS = ("first", "last")


class StoredRun(NamedTuple):
    folder: Path
    manifest: Manifest


class Part(NamedTuple):
    """The tables of one segment."""

    folder: Path
    writer: SegmentName
    live: bool
    summary: dict[str, Any]


class OpenRun:
    """Seals what it can. The rest is converted in `scratch`, so a store may be read-only."""

    def __init__(self, stored: StoredRun, scratch: Path) -> None:
        self.stored = stored
        found: dict[str, tuple[Path, bool]] = {}
        for segment in layout.list_segments(stored.folder, layout.JOURNAL):
            try:
                found |= self._seal_or_stage(segment, scratch)
            except (OSError, duckdb.Error) as error:
                journal = layout.journal_path(stored.folder, segment)
                if journal.exists():  # Otherwise it was sealed just now.
                    raise SotlogError(f"cannot read {journal}: {error}") from None
        # Listed second, because a segment's tables appear before its journal goes.
        for segment in layout.list_segments(stored.folder, layout.TABLES):
            found[segment] = stored.folder / layout.TABLES / segment, False
        self.parts = [
            Part(folder, layout.writer_of(segment), live, _read_summary(folder))
            for segment, (folder, live) in sorted(found.items())
        ]

    def _seal_or_stage(self, segment: str, scratch: Path) -> dict[str, tuple[Path, bool]]:
        # An ordinary run is sealed already, and its readers need none of this.
        from sotlog.storage.convert import convert
        from sotlog.storage.seal import seal_segment

        folder, manifest = self.stored
        journal, writer = layout.journal_path(folder, segment), layout.writer_of(segment)
        live = is_live(journal, writer.pid)
        if not live:
            with contextlib.suppress(OSError, duckdb.IOException):
                seal_segment(folder, manifest, segment)
                return {}
        staged = Path(tempfile.mkdtemp(dir=scratch))
        convert(journal, writer, manifest, staged, live=live)
        return {segment: (staged, live)}

    def files(self, table: str) -> list[Path]:
        name = f"{table}.parquet"
        return [part.folder / name for part in self.parts if table in part.summary["tables"]]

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
        # After an exec there are two under one pid, of which the later counts.
        tops = {(p.start.get("host"), p.pid): p for p in processes if p.start.get("top")}
        leaders = list(tops.values()) or processes
        first = leaders[0].start if leaders else {}
        statuses = {process.end.get("status", "killed") for process in leaders} or {"killed"}
        if any(part.live for part in self.parts):
            statuses = {"running"}
        codes = [p.end["exit_code"] for p in leaders if p.end.get("exit_code") is not None]
        last_ns = max([manifest.started_ns, *(process.last_time_ns for process in processes)])
        row = {
            "run_id": manifest.run_id,
            "run": manifest.run,
            "started": manifest.started_ns,
            "status": min(
                statuses, key=("running", "failed", "killed", "finished", "imported").index
            ),
            "exit_code": max(codes, key=abs, default=None),
            "signal": next(filter(None, (p.end.get("signal") for p in leaders)), None),
            "duration_s": round((last_ns - manifest.started_ns) / 1e9, 3),
            "command": first.get("command"),
            "git_commit": first.get("git_commit"),
            "processes": sum(bool(process.start) for process in processes),
            "ranks": len(self.ranks) or None,
            "events": sum(process.events for process in processes),
            "lost_events": sum(process.lost for process in processes),
            "lacks": self.lacks,
            "folder": str(self.stored.folder),
        }
        if imported := self.imported:
            # It began, as a run, when it was imported. Its logs may have times of their own.
            times = [part.summary[f"{end}_time_ns"] for part in self.parts for end in _ENDS]
            times = list(filter(None, times))
            duration_s = round((max(times) - min(times)) / 1e9, 3) if times else None
            row |= {"command": imported["command"], "duration_s": duration_s}
            row["processes"] = len(processes)
        return row


class _Process(NamedTuple):
    pid: int
    start: dict[str, Any]
    end: dict[str, Any]
    events: int
    lost: int
    last_time_ns: int

    @staticmethod
    def of(parts: list[Part]) -> "_Process":
        def given(key: str) -> list[Any]:
            return [part.summary[key] for part in parts if part.summary[key] is not None]

        events = sum(given("events"))
        return _Process(
            pid=parts[0].writer.pid,
            start=next(iter(given("start")), {}),
            end=next(reversed(given("end")), {}),
            events=events,
            # Events are numbered from 0 without gaps.
            lost=max(max(given("last_seq"), default=-1) + 1 - events, 0),
            last_time_ns=max(given("last_time_ns"), default=0),
        )


def _read_summary(folder: Path) -> dict[str, Any]:
    try:
        stored = json.loads((folder / layout.SUMMARY).read_bytes())
        summary = {**stored, **{key: stored[key] for key in _SUMMARY_KEYS}}
        missing = {f"{table}.parquet" for table in summary["tables"]} - set(os.listdir(folder))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SotlogError(f"{folder / layout.SUMMARY} is damaged: {error!r}") from None
    if missing:
        raise SotlogError(f"{folder} has lost {', '.join(sorted(missing))}.")
    return summary
