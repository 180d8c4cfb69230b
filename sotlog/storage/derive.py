"""The tables that are worked out from IR text: `ops` and `fingerprints`."""

import json
import os
from pathlib import Path

from sotlog.core import schema
from sotlog.ir.dialects import DIALECTS, summary
from sotlog.journal.filesystem import sync
from sotlog.storage.engine import Connection, literal, parquet_file, struct_of, write_parquet
from sotlog.storage.summary import DERIVED_TABLES


def derive(connection: Connection, prints: Path, segment: Path, scratch: Path) -> int:
    """Write them into `segment`, from an `ir.parquet`. Returns the number of ops."""
    texts = connection.sql(
        f"SELECT run_id, run, hash, dialect, text FROM {parquet_file(prints)} WHERE text > ''"
    )
    count = 0
    with (scratch / "ops").open("w") as op_file, (scratch / "fingerprints").open("w") as hash_file:
        for run_id, run, text_hash, dialect_name, text in texts.iter_rows():
            if dialect := DIALECTS.get(dialect_name):
                ops, key = dialect.parse(text), {"run_id": run_id, "run": run, "hash": text_hash}
                print(json.dumps(key | summary(ops, dialect)), file=hash_file)
                for position, op in enumerate(ops):
                    print(json.dumps({**key, "position": position, **op._asdict()}), file=op_file)
                count += len(ops)
    for name in DERIVED_TABLES:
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
