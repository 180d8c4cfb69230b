"""What each rank did when."""

import collections

from sotlog.analysis.catalog import shipped_query
from sotlog.analysis.database import Database, Row
from sotlog.analysis.diff.pairing import grouped
from sotlog.analysis.wording import place_of
from sotlog.core.text import printable
from sotlog.report import limits
from sotlog.report.page import Page


def _tracks(rows: list[Row]) -> dict[str, list[Row]]:
    """One for a rank, unless several of its processes have bars, which would cover each other."""
    workers = {(row["rank"], row["process"]) for row in rows if row["duration_us"] is not None}
    crowds = collections.Counter(rank for rank, _ in workers)

    def name(row: Row) -> str:
        rank, pid = f"rank {row['rank']}", f"pid {row['pid']}"
        if row["rank"] is None:
            return "process" if row["pid"] is None else pid
        return f"{rank}, {pid}" if crowds[row["rank"]] > 1 and row["pid"] else rank

    return grouped(rows, name)


def _seconds(microseconds: int | None) -> float | None:
    return None if microseconds is None else microseconds / 1e6


def _mark(row: Row, origin_us: int) -> Row:
    name = row["name"] or row["kind"]
    if (merged := row["merged"] or 1) > 1:
        name = f"{name} to {row['last_name']}" if row["kind"] == "step" else f"{merged:,} calls"
    texts = {"name": name, "place": place_of(row), "detail": row["detail"] or ""}
    return {
        "kind": row["kind"],
        "start": _seconds(row["start_us"] - origin_us),
        "seconds": _seconds(row["duration_us"]),
        "longest": _seconds(row["longest_us"]),
        "merged": merged,
        **{key: printable(text) for key, text in texts.items()},
    }


def pack_timeline(page: Page, database: Database, run: str) -> bool:
    """Returns whether anything has a time."""
    sql = shipped_query("_report/timeline").sql.replace("$most", str(limits.TIMELINE_BARS))
    rows = database.rows(sql.replace("$marks", shipped_query("_timeline/marks").sql))
    remedy = f"`sotlog export {run} -o trace.json` has all."
    for is_compile, what in ((True, "compiles, the longest"), (False, "breaks and warnings")):
        totals = [row["total"] for row in rows if row["is_compile"] is is_compile]
        page.note_cut("timeline", len(totals), max(totals, default=0), what, remedy)
    if (merged := max((row["merged"] or 1 for row in rows), default=1)) > 1:
        page.note("timeline", f"One bar stands for up to {merged:,} steps or calls. {remedy}")
    tracks = list(_tracks(rows).items())
    page.note_cut("timeline", limits.TIMELINE_TRACKS, len(tracks), "ranks or processes", remedy)
    origin_us = min((row["start_us"] for row in rows), default=0)
    page.pack(
        "timeline",
        [
            {"name": name, "marks": [_mark(row, origin_us) for row in own]}
            for name, own in tracks[: limits.TIMELINE_TRACKS]
        ],
    )
    return bool(rows)
