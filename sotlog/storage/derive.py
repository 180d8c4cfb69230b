"""The tables that are worked out from events: `ops` and `fingerprints`, and `metrics`."""

import json
import os
from pathlib import Path

from sotlog.core import schema
from sotlog.core.schema import METRICS
from sotlog.ir.dialects import DIALECTS, summary
from sotlog.journal.filesystem import sync
from sotlog.storage.engine import (
    Connection,
    identifier,
    literal,
    parquet_file,
    struct_of,
    write_parquet,
)

OF_IR = tuple(table for table, source in schema.DERIVED_FROM.items() if source == "ir")

# A number begins with a sign or a digit. Of texts, only the spellings of NaN and infinity count.
_METRICS = """
WITH RECURSIVE items AS (
    SELECT {kept}, coalesce(step, TRY_CAST(fields ->> 'step' AS BIGINT)) AS step,
        unnest(json_keys(fields)) AS name, CAST(unnest(fields -> '$.*') AS VARCHAR) AS item
    FROM {logs}
    UNION ALL
    SELECT {kept}, step, name || '.' || unnest(json_keys(item)),
        CAST(unnest(item -> '$.*') AS VARCHAR)
    FROM items
    WHERE starts_with(item, '{{')
)
SELECT *, TRY_CAST(trim(item, '"') AS DOUBLE) AS value
FROM items
WHERE item BETWEEN '-' AND ':' OR item IN ('"NaN"', '"Infinity"', '"-Infinity"')
ORDER BY name, seq
"""


def derive_ops(connection: Connection, prints: Path, segment: Path, scratch: Path) -> int:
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
    for name in OF_IR:
        _write(connection, _json_rows(scratch / name), segment / f"{name}.parquet")
    return count


def derive_metrics(connection: Connection, logs: Path, segment: Path) -> None:
    """Sorted by name, so that a query for one skips the others."""
    names = [identifier(column.name) for column in schema.table(METRICS).stored_columns]
    kept = ", ".join(name for name in names if name not in ('"name"', '"value"', '"step"'))
    rows = _METRICS.format(kept=kept, logs=parquet_file(logs))
    # Readers that derive it at the same moment then write the same bytes.
    connection.execute("SET threads = 1")
    _write(connection, f"SELECT {', '.join(names)} FROM ({rows})", segment / f"{METRICS}.parquet")


def _json_rows(rows: Path) -> str:
    types = struct_of(schema.table(rows.name).stored_columns)
    return (
        f"FROM read_json({literal(rows)}, format = 'newline_delimited', hive_partitioning = false, "
        f"columns = {types}, maximum_object_size = {min(rows.stat().st_size + 1, 1 << 28)})"
    )


def _write(connection: Connection, source: str, target: Path) -> None:
    # Readers may be at work, so the old file is replaced in one step.
    draft = target.with_name(f".{target.stem}-{os.urandom(4).hex()}")
    try:
        write_parquet(connection, source, draft)
        sync(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
