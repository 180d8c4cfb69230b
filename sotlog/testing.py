"""A recorded block, as a test sees it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sotlog import boot
from sotlog.cli import diff_text, findings_text
from sotlog.core.arguments import OneOrMore, PathLike
from sotlog.recording.recorder import recorder
from sotlog.store import Store

if TYPE_CHECKING:
    import pyarrow


class Recorded:
    """It can be given wherever a run's folder can."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._store = Store(folder.parent)

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def totals(self) -> dict[str, Any]:
        return dict(self._store.show(self)["totals"])

    @property
    def problems(self) -> list[dict[str, Any]]:
        return list(self._store.show(self)["problems"])

    def query(self, text: str) -> "pyarrow.Table":
        return self._store.query(text, self)

    def diff(self, baseline: PathLike) -> dict[str, Any]:
        return self._store.diff(baseline, self)

    def check(self, *rules: str, baseline: PathLike | None = None, path: OneOrMore = ()) -> None:
        """Fail on the rules of `--fail-on`: by default on any break, recompile or fallback."""
        __tracebackhide__ = True
        rules = rules or ("break_sites", "recompiles", "fallbacks")
        if baseline is None:
            report = self._store.show(self, fail_on=rules, path=path)
        else:
            report = self._store.diff(baseline, self, fail_on=rules, path=path)
        if any(row["tripped"] for row in report["gate"]):
            lines = list(diff_text.gate_lines(report))
            for finding in report["problems" if baseline is None else "findings"]:
                lines += findings_text.text_lines(finding, with_change=baseline is not None)
            lines += ["", f"The run is in {self.folder}"]
            raise AssertionError("\n".join(findings_text.fitted(lines, None)))


@contextlib.contextmanager
def recorded(store: Path, name: str) -> Iterator[Recorded]:
    with boot.separate_run(store, name) as run:
        recorder.active()  # So that a block in which nothing happens is still a run.
        yield Recorded(run.folder)
