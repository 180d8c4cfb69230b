"""Finds the store, and the runs in it that a user names."""

import difflib
import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from sotlog.core import layout
from sotlog.core.errors import SotlogError, notify_once
from sotlog.core.settings import DEFAULT_STORE, LATEST
from sotlog.core.text import counted, printable
from sotlog.storage.runs import OpenRun, StoredRun

_HOW_TO_RECORD = "Record a run with `SOTLOG=1 python train.py`."


def find_store(given: str | os.PathLike[str] | None) -> Path:
    if store := layout.named_store(given):
        if not store.is_dir():
            raise SotlogError(f"there is no store at {store}. {_HOW_TO_RECORD}")
        return store
    if store := layout.nearest_store():
        return store
    raise SotlogError(
        f"there is no {DEFAULT_STORE} store here or above. {_HOW_TO_RECORD} "
        "Or name a store with --store."
    )


def stored_runs(
    store: Path, on_damage: Callable[[Exception], object]
) -> list[tuple[str, layout.Manifest]]:
    """Each run's folder and manifest, newest first. No run is opened, so none is sealed."""
    # Folders are strings, since a thousand Paths cost milliseconds.
    root, found = str(store), []
    for folder in [root, *(os.path.join(root, name) for name in os.listdir(root))]:
        try:
            found.append((folder, layout.read_manifest(folder)))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (SotlogError, OSError) as error:
            on_damage(error)
    # A copy of a run is that run. The one in its own place is the original.
    found.sort(key=lambda run: run[0].endswith(run[1].run_id))
    unique = {manifest: (folder, manifest) for folder, manifest in found}
    return sorted(unique.values(), key=lambda run: run[1].started_ns, reverse=True)


def _pass_over(error: Exception) -> None:
    notify_once(printable(f"passing over a run: {error}"))


class Selection:
    """The runs of a store, opened as they are asked for, each once."""

    def __init__(self, store: str | os.PathLike[str] | None, scratch: Path) -> None:
        self._given, self.scratch = store, scratch
        self._open_runs: dict[Path, OpenRun] = {}

    @functools.cached_property
    def _store(self) -> Path:
        # Late, because runs named by path need no store.
        return find_store(self._given)

    @functools.cached_property
    def _stored(self) -> list[tuple[str, layout.Manifest]]:
        return stored_runs(self._store, on_damage=_pass_over)

    def _open(self, folder: str | Path, manifest: layout.Manifest) -> OpenRun:
        path = Path(folder).resolve()
        if path not in self._open_runs:
            self._open_runs[path] = OpenRun(StoredRun(path, manifest), self.scratch)
        return self._open_runs[path]

    def _readable(self, runs: Iterable[tuple[str, layout.Manifest]]) -> Iterator[OpenRun]:
        for run in runs:
            try:
                yield self._open(*run)
            except SotlogError as error:
                _pass_over(error)

    def several(self, selectors: list[str]) -> list[OpenRun]:
        """Each run once. With no selectors all runs, oldest first."""
        chosen: dict[str, OpenRun] = {}
        for run in map(self.one, selectors) if selectors else self._readable(self._stored[::-1]):
            first = chosen.setdefault(run.stored.manifest.run_id, run)
            if first.stored.manifest != run.stored.manifest:
                folders = f"{first.stored.folder} and {run.stored.folder}"
                raise SotlogError(f"{folders} are different runs with one id. Query them apart.")
        return list(chosen.values())

    def _recent(self) -> Iterator[OpenRun]:
        runs = self._readable(self._stored)
        return (run for run in runs if run.stored.manifest.run or run.is_deliberate)

    def last(self, count: int) -> list[OpenRun]:
        """Oldest first, and at least one."""
        if count < 1:
            raise SotlogError(f"the number of runs must be at least 1, not {count}.")
        recent = list(itertools.islice(self._recent(), min(count, len(self._stored))))
        return recent[::-1] or [self._latest(0)]

    def _latest(self, back: int) -> OpenRun:
        recent = list(itertools.islice(self._recent(), min(back, len(self._stored)) + 1))
        if len(recent) > back:
            return recent[back]
        if self._stored and not recent and not back:
            return self._open(*self._stored[0])  # A script that only uses `logging`.
        if not self._stored:
            raise SotlogError(f"the store at {self._store} has no runs. {_HOW_TO_RECORD}")
        raise SotlogError(
            f"latest~{back} needs {counted(back + 1, 'run')} with a name, a compile or a sotlog "
            f"call, and the store has {len(recent)}. See `sotlog runs`."
        )

    def one(self, selector: str) -> OpenRun:
        """By `latest`, `latest~N`, id, name, path, or a prefix of an id."""
        if age := LATEST.fullmatch(selector):
            return self._latest(int(age[1] or 0))
        path = Path(selector)
        is_run_folder = os.path.isfile(path / layout.MANIFEST)
        try:
            stored = self._stored
        except SotlogError:
            if not is_run_folder:
                raise
            stored = []
        exact = [run for run in stored if selector in (run[1].run_id, run[1].run)]
        if exact:
            return self._open(*exact[0])
        if is_run_folder:
            return self._open(path, layout.read_manifest(path))
        prefixed = [run for run in stored if selector and run[1].run_id.startswith(selector)]
        if len(prefixed) == 1:
            return self._open(*prefixed[0])
        if prefixed:
            ids = ", ".join(manifest.run_id for _, manifest in prefixed[:5])
            raise SotlogError(f"{selector!r} begins the ids of {len(prefixed)} runs: {ids}.")
        names = {manifest.run for _, manifest in stored if manifest.run}
        near = difflib.get_close_matches(selector, names, n=3)
        hint = f"Did you mean {' or '.join(map(repr, near))}?" if near else "See `sotlog runs`."
        raise SotlogError(f"there is no run {selector!r} in {self._store}. {hint}")
