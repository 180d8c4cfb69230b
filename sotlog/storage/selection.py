"""The runs that a user names."""

import difflib
import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, starmap
from pathlib import Path

from sotlog.core import layout
from sotlog.core.errors import SotlogError, notify_once
from sotlog.core.settings import LATEST
from sotlog.core.text import counted, printable
from sotlog.storage.damage import Damage
from sotlog.storage.listing import HOW_TO_RECORD, find_store, manifest_of, stored_runs
from sotlog.storage.runs import OpenRun, StoredRun

_OF_A_RUN = (layout.MANIFEST, layout.TABLES, layout.JOURNAL)


def _stored_run(folder: str | Path, manifest: layout.Manifest) -> StoredRun:
    return StoredRun(Path(folder).absolute(), manifest)


class Selection:
    """The runs of a store, opened as they are asked for, each once."""

    def __init__(
        self, store: str | os.PathLike[str] | None, scratch: Path, *, names_damage: bool = True
    ) -> None:
        self._given, self.scratch, self._names_damage = store, scratch, names_damage
        self._open_runs: dict[Path, OpenRun] = {}
        self.damaged_manifests: list[Damage] = []

    @functools.cached_property
    def store(self) -> Path:
        # Late, because runs named by path need no store.
        return find_store(self._given)

    @functools.cached_property
    def _stored(self) -> list[tuple[str, layout.Manifest]]:
        return stored_runs(self.store, self._report_manifest)

    def _report(self, damage: Damage) -> None:
        if self._names_damage:
            notify_once(printable(f"{damage.path} {damage.problem}"))

    def _report_manifest(self, damage: Damage) -> None:
        self.damaged_manifests += [damage] * (damage not in self.damaged_manifests)
        self._report(damage)

    def open(self, run: StoredRun) -> OpenRun:
        path = run.folder.resolve()
        if path not in self._open_runs:
            self._open_runs[path] = OpenRun(run._replace(folder=path), self.scratch, self._report)
        return self._open_runs[path]

    def _readable(self, runs: Iterable[StoredRun]) -> Iterator[StoredRun]:
        for run in runs:
            try:
                self.open(run)
            except OSError as error:
                self._report(Damage(run.folder, f"is passed over: {error}"))
            else:
                yield run

    def stored(self, selectors: Sequence[str]) -> list[StoredRun]:
        """Each run once. With no selectors all runs, oldest first."""
        runs = map(self._find, selectors) if selectors else starmap(_stored_run, self._stored[::-1])
        return list(dict.fromkeys(runs))

    def several(self, selectors: Sequence[str]) -> list[OpenRun]:
        """As `stored`, opened."""
        chosen: dict[str, OpenRun] = {}
        runs = self.stored(selectors)
        for run in map(self.open, runs if selectors else self._readable(runs)):
            first = chosen.setdefault(run.stored.manifest.run_id, run)
            if first.stored.manifest != run.stored.manifest:
                folders = f"{first.stored.folder} and {run.stored.folder}"
                if selectors:
                    raise SotlogError(
                        f"{folders} are different runs with one id. Query them apart."
                    )
                self._report(Damage(run.stored.folder, f"is passed over: {folders} have one id."))
        return list(chosen.values())

    def one(self, selector: str) -> OpenRun:
        return self.open(self._find(selector))

    def _recent(self, count: int) -> list[StoredRun]:
        runs = self._readable(starmap(_stored_run, self._stored))
        meant = (run for run in runs if run.manifest.run or self.open(run).is_deliberate)
        return list(islice(meant, min(count, len(self._stored))))

    def last(self, count: int) -> list[OpenRun]:
        """Oldest first, and at least one."""
        if count < 1:
            raise SotlogError(f"the number of runs must be at least 1, not {count}.")
        return list(map(self.open, self._recent(count)[::-1] or [self._latest(0)]))

    def _latest(self, back: int) -> StoredRun:
        recent = self._recent(back + 1)
        if len(recent) > back:
            return recent[back]
        if self._stored and not recent and not back:
            return _stored_run(*self._stored[0])  # A script that only uses `logging`.
        if not self._stored:
            raise SotlogError(f"the store at {self.store} has no runs. {HOW_TO_RECORD}")
        raise SotlogError(
            f"latest~{back} needs {counted(back + 1, 'run')} with a name, a compile or a sotlog "
            f"call, and the store has {len(recent)}. See `sotlog runs`."
        )

    def _find(self, selector: str) -> StoredRun:
        """By `latest`, `latest~N`, id, name, path, or a prefix of an id."""
        if age := LATEST.fullmatch(selector):
            return self._latest(int(age[1] or 0))
        path = Path(selector)
        is_run_folder = bool(selector) and any(os.path.exists(path / name) for name in _OF_A_RUN)
        try:
            stored = self._stored
        except SotlogError:
            if not is_run_folder:
                raise
            stored = []
        exact = [run for run in stored if selector in (run[1].run_id, run[1].run)]
        if exact:
            return _stored_run(*exact[0])
        if is_run_folder and (manifest := manifest_of(selector, self._report_manifest)):
            return _stored_run(path, manifest)
        prefixed = [run for run in stored if selector and run[1].run_id.startswith(selector)]
        if len(prefixed) == 1:
            return _stored_run(*prefixed[0])
        if prefixed:
            ids = ", ".join(manifest.run_id for _, manifest in prefixed[:5])
            raise SotlogError(f"{selector!r} begins the ids of {len(prefixed)} runs: {ids}.")
        names = {manifest.run for _, manifest in stored if manifest.run}
        near = difflib.get_close_matches(selector, names, n=3)
        hint = f"Did you mean {' or '.join(map(repr, near))}?" if near else "See `sotlog runs`."
        raise SotlogError(f"there is no run {selector!r} in {self.store}. {hint}")
