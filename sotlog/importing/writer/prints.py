"""Stores each IR text once, and derives its ops and its fingerprint."""

import itertools
from typing import Any

import pyarrow as pa

from sotlog.importing.limits import DEEPEST_NESTING, too_deep
from sotlog.importing.writer.columns import Arrays, of_lists, of_rows
from sotlog.ir.dialects import DIALECTS, Dialect, summary
from sotlog.ir.model import Op
from sotlog.recording.values import digest


def _parsed(dialect: Dialect, text: str, row: dict[str, Any]) -> list[Op]:
    try:
        ops = dialect.parse(text)
        if all(op.depth <= DEEPEST_NESTING for op in ops):
            return ops
    except RecursionError:
        pass
    raise too_deep("IR", row["log_line"], row["log_file"])


class Prints:
    def __init__(self) -> None:
        self._stored: set[str] = set()

    def derive(self, rows: list[dict[str, Any]], arrays: Arrays) -> dict[str, Arrays]:
        """Gives the masked `arrays` of `ir` their hashes, and returns the derived tables."""
        hashes, texts, summaries = [], [], []
        programs: dict[str, list[Op]] = {}
        for row, printed in zip(rows, arrays["text"].to_pylist(), strict=True):
            hashes.append(text_hash := digest(text := (printed or "").rstrip()))
            is_new = text_hash not in self._stored
            self._stored.add(text_hash)
            texts.append(text if is_new else None)
            if is_new and (dialect := DIALECTS.get(row["dialect"])):
                programs[text_hash] = _parsed(dialect, text, row)
                summaries.append({"hash": text_hash, **summary(programs[text_hash], dialect)})
        arrays |= {"hash": pa.array(hashes, pa.string()), "text": pa.array(texts, pa.string())}
        derived = {"fingerprints": of_rows("fingerprints", summaries)} if summaries else {}
        if ops := list(itertools.chain.from_iterable(programs.values())):
            lists: dict[str, Any] = dict(zip(Op._fields, zip(*ops, strict=True), strict=True))
            lists["hash"] = [key for key, own in programs.items() for _ in own]
            lists["position"] = [at for own in programs.values() for at in range(len(own))]
            derived["ops"] = of_lists("ops", lists)
        return derived
