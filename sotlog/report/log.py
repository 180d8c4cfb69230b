"""A run's log, or of a long one the start, the end and the warnings."""

from sotlog.analysis.database import Database
from sotlog.analysis.log_rows import LogFilter, excerpt
from sotlog.analysis.log_text import clock, message_lines
from sotlog.analysis.wording import place_of
from sotlog.report import limits
from sotlog.report.page import Page

_COLUMNS = ("time", "rank", "step", "level", "source", "message", "place")
_DEEPEST_INDENT = 10


def pack_log(page: Page, database: Database, run: str) -> int:
    """Returns the number of rows that the run has."""
    ends = [
        (LogFilter(), limits.FIRST_LOG_ROWS, limits.LAST_LOG_ROWS),
        (LogFilter(level="warning"), limits.GRAVE_LOG_ROWS, limits.GRAVE_LOG_ROWS),
    ]
    cells = [
        (
            *(clock(row) if row["time"] else None, row["rank"], row["step"], row["level"]),
            row["source"],
            "  " * min(row["depth"] or 0, _DEEPEST_INDENT) + "\n".join(message_lines(row)),
            place_of(row) or None,
        )
        for row in excerpt(database, ends)
    ]
    # The rows are in order already, and their clock starts again each day.
    kept = page.pack_table("log", _COLUMNS, cells, time=list(range(len(cells))))
    total: int = database.rows("SELECT count(*) AS total FROM logs")[0]["total"]
    remedy = (
        f"They are the first {limits.FIRST_LOG_ROWS:,}, the last {limits.LAST_LOG_ROWS:,}, and up "
        f"to {2 * limits.GRAVE_LOG_ROWS:,} warnings and errors. `sotlog logs {run}` searches all."
    )
    page.note_cut("log", kept, total, "log rows", remedy)
    return total
