"""The tables that are worked out from IR text: `ops` and `fingerprints`."""

import contextlib
import json
import os
from pathlib import Path

from sotlog.core import schema
from sotlog.ir.derived import TABLES, derived_rows
from sotlog.journal.filesystem import sync
from sotlog.storage.engine import Connection, literal, parquet_file, struct_of, write_parquet


def derive(connection: Connection, segment: Path, scratch: Path) -> int:
    """Write them beside a segment's `ir.parquet`, if it has one. Returns the number of ops."""
    prints = segment / "ir.parquet"
    if not prints.exists():
        return 0
    texts = connection.sql(
        f"SELECT run_id, run, hash, dialect, text FROM {parquet_file(prints)} WHERE text > ''"
    )
    count = 0
    with contextlib.ExitStack() as stack:
        files = {name: stack.enter_context((scratch / name).open("w")) for name in TABLES}
        for run_id, run, text_hash, dialect, text in texts.iter_rows():
            found = derived_rows({"run_id": run_id, "run": run, "hash": text_hash}, dialect, text)
            for name, rows in found.items():
                files[name].writelines(json.dumps(row) + "\n" for row in rows)
            count += len(found.get("ops", ()))
    for name in TABLES:
        _write(connection, scratch / name, segment / f"{name}.parquet")
    return count


def _write(connection: Connection, rows: Path, target: Path) -> None:
    types = struct_of(schema.table(target.stem).stored_columns)
    source = (
        f"FROM read_json({literal(rows)}, format = 'newline_delimited', hive_partitioning = false, "
        f"columns = {types}, maximum_object_size = {min(rows.stat().st_size + 1, 1 << 28)})"
    )
    # Readers may be at work, so the old file is replaced in one step.
    draft = target.with_name(f".{target.stem}-{os.urandom(4).hex()}")
    try:
        write_parquet(connection, source, draft)
        sync(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
