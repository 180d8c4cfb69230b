"""The rows that are worked out from the text of an IR print."""

from typing import Any

from sotlog.ir.dialects import DIALECTS, fingerprint
from sotlog.ir.model import Op

TABLES = ("ops", "fingerprints")


def derived_rows(
    key: dict[str, Any], dialect_name: str, text: str
) -> dict[str, list[dict[str, Any]]]:
    """By table, each with the columns in `key`. None for a dialect that is not parsed."""
    if not (dialect := DIALECTS.get(dialect_name)):
        return {}
    ops = dialect.parse(text)
    summary = {
        "fingerprint": fingerprint(ops, dialect),
        "op_num": sum(map(dialect.is_counted, ops)),
    }
    return {
        "ops": [
            dict(zip(Op._fields, op, strict=True), position=position, **key)
            for position, op in enumerate(ops)
        ],
        "fingerprints": [key | summary],
    }
