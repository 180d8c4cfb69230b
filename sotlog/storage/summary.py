"""A sealed segment's summary: what `runs` needs of it, and what its files must hold.

DuckDB does not check Parquet's own checksums, and those do not cover a file's footer.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from zlib_ng.zlib_ng import crc32  # Ten times as fast as zlib's.

from sotlog.core import layout
from sotlog.journal.filesystem import sync

Summary = dict[str, Any]

_CHUNK = 1 << 20


def checksum(path: Path) -> int:
    crc = 0
    with path.open("rb", buffering=0) as file:
        while chunk := file.read(_CHUNK):
            crc = crc32(chunk, crc)
    return crc


def describe_tables(folder: Path, events: Mapping[str, int]) -> dict[str, dict[str, int]]:
    """`events` has the number of events in each table, which is 0 in a derived one."""
    paths = {table: folder / f"{table}.parquet" for table in sorted(events)}
    return {
        table: {"events": events[table], "bytes": path.stat().st_size, "crc32": checksum(path)}
        for table, path in paths.items()
    }


def write_summary(folder: Path, summary: Summary) -> None:
    (folder / layout.SUMMARY).write_text(layout.signed(summary))


def vouch_for(folder: Path, derived: Iterable[str]) -> Summary | None:
    """Enter files that were derived after sealing. None where there is no summary to amend."""
    described = describe_tables(folder, dict.fromkeys(derived, 0))
    if not (summary := read_summary(folder)):
        return None
    summary["tables"] |= described
    # In one step, as readers may be at work.
    draft = folder / f".summary-{os.urandom(4).hex()}"
    draft.mkdir()
    write_summary(draft, summary)
    sync(draft / layout.SUMMARY)
    (draft / layout.SUMMARY).replace(folder / layout.SUMMARY)
    draft.rmdir()
    return summary


def read_summary(folder: Path) -> Summary | None:
    """None if it is missing or damaged."""
    try:
        return layout.verified((folder / layout.SUMMARY).read_bytes())
    except OSError:
        return None
