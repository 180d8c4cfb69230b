"""The largest input that an import takes. docs/importing.md states these."""

from sotlog.core.errors import SotlogError
from sotlog.recording.limits import MAX_NESTING

# In characters. The longest lines of real logs have some 50,000.
LONGEST_LINE = 32 << 20
LONGEST_RECORD = 256 << 20
# Of JSON, and of the regions of an IR print.
DEEPEST_NESTING = MAX_NESTING
# Each has files of its own in the run. Every log file is at least one.
MOST_PROCESSES = 50_000


def line_too_long(line: int, file: str) -> SotlogError:
    return SotlogError(
        f"line {line} of {file} is longer than the limit of {LONGEST_LINE:,} characters."
    )


def record_too_long(line: int, file: str) -> SotlogError:
    return SotlogError(
        f"the record at line {line} of {file} is longer than the limit of {LONGEST_RECORD:,} "
        "characters."
    )


def too_deep(what: str, line: int, file: str) -> SotlogError:
    return SotlogError(
        f"the {what} at line {line} of {file} is nested deeper than the limit of "
        f"{DEEPEST_NESTING} levels."
    )
