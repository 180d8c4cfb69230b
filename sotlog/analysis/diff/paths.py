"""Which source files count, under `--path`."""

import fnmatch
import functools
from collections.abc import Callable, Sequence

from sotlog.analysis.diff.evidence import Evidence, read
from sotlog.core.errors import SotlogError

FileTest = Callable[[str | None], bool]


def file_test(paths: Sequence[str]) -> FileTest:
    """A path is a file, a folder or a glob. With none, all files count."""
    stems = [path.replace("\\", "/").removeprefix("./").rstrip("/") for path in paths]
    patterns = [pattern for stem in stems for pattern in (stem, f"{stem}/*")]

    @functools.cache
    def counts(file: str | None) -> bool:
        return (
            not paths or "." in stems or any(fnmatch.fnmatchcase(file or "", p) for p in patterns)
        )

    return counts


def checked_paths(paths: Sequence[str], runs: Sequence[Evidence]) -> FileTest:
    """A mistyped path would let everything pass. Also tells each compile its inlined files."""
    if not paths:
        return file_test(())
    files = {row["file"] for run in runs for row in run.sources}
    files |= {e.file for run in runs for c in run.compiles for e in c.events}
    for path in paths:
        if not any(map(file_test([path]), files)):
            known = ", ".join(sorted(filter(None, files))[:8]) or "none"
            raise SotlogError(f"the path {path!r} matches no compiled file. Those are: {known}.")
    for run in runs:
        rows = read(run.database, "inlined_files")
        inlined = {(row["process"], row["compile_id"]): row["files"] for row in rows}
        for compile in run.compiles:
            compile.inlined_files = inlined.get(
                (compile.start.process, compile.start.compile_id), ()
            )
    return file_test(paths)
