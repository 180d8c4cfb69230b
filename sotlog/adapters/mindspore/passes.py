"""`SOTLOG_COLLECT=ir[passes]`: the graph after each pass, and the time that each took."""

import functools
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from sotlog.adapters.compiler.compiles import Compile, record_print
from sotlog.adapters.mindspore.internals import context, set_context
from sotlog.logtext.mindspore.prints import as_stored, entry_of, stages_by_graph
from sotlog.logtext.mindspore.records import Record
from sotlog.logtext.mindspore.timings import parse_timings, timing_records
from sotlog.recording.masking import masker
from sotlog.recording.paths import stored_path
from sotlog.recording.session import session

_STARTED_NS = time.time_ns()

# sotlog's folder while MindSpore saves into it, and the path that this replaced.
_scratch: str | None = None
_replaced_path: str | None = None
_already_read: set[Path] = set()


def are_wanted() -> bool:
    return session.collects("ir", "passes")


def _users_folder() -> str | None:
    if re.fullmatch("[1-3]", os.environ.get("MS_DEV_SAVE_GRAPHS", "")) or context("save_graphs"):
        return os.environ.get("MS_DEV_SAVE_GRAPHS_PATH") or str(context("save_graphs_path"))
    return None


def save_stages(scratch: str) -> None:
    """If the user has MindSpore save them already, their files are read and left alone."""
    global _scratch, _replaced_path
    # That variable would win over the context, and put the files in the user's folder.
    if _users_folder() is None and not os.environ.get("MS_DEV_SAVE_GRAPHS_PATH"):
        os.makedirs(scratch, mode=0o700, exist_ok=True)
        _scratch, _replaced_path = scratch, context("save_graphs_path")
        set_context("save_graphs_path", scratch)
        set_context("save_graphs", 1)


def stop_saving_stages() -> None:
    global _replaced_path
    if _replaced_path is not None:
        set_context("save_graphs", 0)
        set_context("save_graphs_path", _replaced_path)
        _replaced_path = None


def _new_files(folder: str) -> list[Path]:
    files = (*Path(folder).glob("*.ir"), *Path(folder).glob("rank_*/*.ir"))
    unread = (file for file in files if file not in _already_read)
    return [file for file in unread if file.stat().st_mtime_ns >= _STARTED_NS]


def record_stage(compile: Compile, subgraph: str, stage: str, printed: str) -> None:
    text = as_stored(printed, stored_path, masker.mask)
    record_print(compile.recording, subgraph, stage, "anf", text, native_name=entry_of(text))


def record_stages(compile: Compile, subgraph: str, entry: str | None) -> None:
    folder = _scratch or _users_folder()
    if not are_wanted() or folder is None:
        return
    read = functools.cache(lambda file: file.read_text("utf-8", "replace"))
    for stages in stages_by_graph(_new_files(folder)):
        _already_read.update(stages.values())
        is_wanted = "execute" in stages and entry_of(read(stages["execute"])) == entry
        for stage, file in stages.items():
            if is_wanted:
                record_stage(compile, subgraph, stage, read(file))
            if folder == _scratch:
                file.unlink()
        if is_wanted:
            return


def record_times(compile: Compile, records: Iterable[Record]) -> None:
    if are_wanted():
        ends = timing_records(records)
        for end, timing in zip(ends, parse_timings(ends), strict=True):
            compile.event("phase", end.time_ns, **timing._asdict())
