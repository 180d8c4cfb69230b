"""MindSpore's compile cache: hits, misses, and which file is to blame for a miss.

MindSpore keeps one hash of all source files. So the store keeps a note on each entry, with the
hash of each file and the command that wrote it.
"""

import contextlib
import hashlib
import itertools
import json
import os
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sotlog.adapters.compiler.compiles import Compile
from sotlog.adapters.hooks import surround
from sotlog.adapters.mindspore.internals import context, module
from sotlog.journal.format import Site
from sotlog.logtext.mindspore.cache import SOURCE_CHANGED, parse_lookup
from sotlog.logtext.mindspore.records import Record
from sotlog.recording.masking import masker
from sotlog.recording.paths import stored_path
from sotlog.recording.recorder import recorder
from sotlog.recording.session import session

_NOTES = ".compile-caches"
# A reason, and the files that it blames.
_Verdict = tuple[str | None, list[str] | None]

# Entries are numbered in the order of a process's look-ups.
_entry_numbers = itertools.count()
_dependencies: list[str] = []
# Why the first graph missed. MindSpore judges the files once per process.
_first_miss: _Verdict = None, None
_key_before: str | None = None


def install() -> None:
    surround(module("graph.api"), "_get_compile_cache_dep_files", _before_listing, _after_listing)


def _folder() -> Path:
    root = context("compile_cache_path") or os.environ.get("MS_COMPILER_CACHE_PATH") or "."
    return Path(root, f"rank_{os.environ.get('RANK_ID', '0')}", "graph_cache").absolute()


def _stored_key() -> str | None:
    with contextlib.suppress(OSError):
        return (_folder() / "compile_dependency.hash").read_text().strip()
    return None


def _before_listing() -> bool:
    global _key_before
    _key_before = _stored_key()
    return True


def _after_listing(_: Any, files: list[str] | None, error: BaseException | None) -> None:
    _dependencies[:] = files or []


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _describe(entry: Path) -> dict[str, Any]:
    files = [Path(file) for file in _dependencies if os.path.isfile(file)]
    return {
        "key": _stored_key(),
        "files": {stored_path(str(file)): _digest(file.read_bytes()) for file in files},
        "arguments": shlex.join(masker.mask_arguments(sys.argv[1:])),
        "written_ns": entry.stat().st_mtime_ns if entry.exists() else None,
    }


def _note_path(entry: Path) -> Path:
    assert session.run
    return session.run.store / _NOTES / f"{_digest(os.fsencode(entry.resolve()))}.json"


def _read_note(entry: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(_note_path(entry).read_bytes()))
    return {}


def _write_note(entry: Path, note: dict[str, Any]) -> None:
    with contextlib.suppress(OSError):
        _note_path(entry).parent.mkdir(exist_ok=True)
        _note_path(entry).write_text(json.dumps(note))


def _changed_files(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    names = sorted({*old["files"], *new["files"]})
    return [name for name in names if old["files"].get(name) != new["files"].get(name)]


def _explained(reason: str, old: dict[str, Any], new: dict[str, Any]) -> _Verdict:
    # A run that was not recorded may have written the cache since.
    if reason != SOURCE_CHANGED or not old or old["key"] != _key_before:
        return reason, None
    if changed := _changed_files(old, new):
        return f"Changed since the cache was written: {', '.join(changed)}.", changed
    return reason, None


def _doubt(old: dict[str, Any], new: dict[str, Any]) -> _Verdict:
    if not old or old["written_ns"] != new["written_ns"]:
        return None, None
    # The first miss after an edit renews the one hash, and so makes every other entry look valid.
    if changed := _changed_files(old, new):
        edited = ", ".join(changed)
        return f"The cached graph is older than a change to {edited}, so it may be wrong.", changed
    if old["arguments"] == new["arguments"]:
        return None, None
    return (
        f"The cached graph was compiled with the arguments [{old['arguments']}], and these are "
        f"[{new['arguments']}]. MindSpore compares only source files, so results may be wrong."
    ), None


def record_lookup(compile: Compile, records: Iterable[Record], started_ns: int) -> bool:
    """Returns whether the compile made one."""
    global _first_miss
    lookup = parse_lookup(records)
    if lookup is None:
        return False
    entry = _folder() / f"compile_cache_{next(_entry_numbers)}.mindir"
    old, new = _read_note(entry), _describe(entry)
    if lookup.hit:
        reason, changed = _doubt(old, new)
        if reason:
            place = compile.start.file, compile.start.line, compile.start.function
            recorder.log(Site("recorder", None, "warning", None, *place), reason, {})
    else:
        if lookup.reason:
            _first_miss = _explained(lookup.reason, old, new)
        reason, changed = _first_miss
        if new["written_ns"]:
            _write_note(entry, new)
    compile.event(
        "cache_lookup",
        hit=lookup.hit,
        reason=reason,
        key=new["key"],
        cache="graph_cache",
        function=compile.start.function,
        file=stored_path(str(entry)) if new["written_ns"] else None,
        changed_files=changed,
        duration_ms=max(lookup.time_ns - started_ns, 0) / 1e6,
    )
    return True
