"""What is worked out from IR text when a segment is sealed: fingerprints and ops."""

import json
from collections.abc import Iterable
from pathlib import Path

from sotlog.ir.dialects import DIALECTS, fingerprint


def derive_from_ir(prints: Iterable[tuple[str, str, str]], ops_file: Path) -> dict[str, str]:
    """Takes (hash, dialect, text). Writes the ops as JSON lines, and returns fingerprints."""
    fingerprints = {}
    with ops_file.open("w", encoding="utf-8") as file:
        for text_hash, dialect_name, text in prints:
            if dialect := DIALECTS.get(dialect_name):
                ops = dialect.parse(text)
                fingerprints[text_hash] = fingerprint(ops, dialect)
                for position, op in enumerate(ops):
                    row = {"hash": text_hash, "position": position, **op._asdict()}
                    file.write(json.dumps(row) + "\n")
    return fingerprints
