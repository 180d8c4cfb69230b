"""The runs that a user names."""

import contextlib
import difflib
import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from sotlog.core import layout
from sotlog.core.errors import SotlogError, notify_once
from sotlog.core.settings import LATEST
from sotlog.core.text import counted, printable
from sotlog.storage.damage import Damage
from sotlog.storage.listing import HOW_TO_RECORD, find_store, manifest_of, stored_runs
from sotlog.storage.local import LocalRun
from sotlog.storage.runs import OpenRun
from sotlog.storage.stored import StoredRun

_OF_A_RUN = (layout.MANIFEST, layout.TABLES, layout.JOURNAL)


class Selection:
    """The runs of a store, opened as they are asked for, each once."""

    def __init__(
        self, store: str | os.PathLike[str] | None, scratch: Path, *, names_damage: bool = True
    ) -> None:
        self._given, self.scratch, self._names_damage = store, scratch, names_damage
        self._open_runs: dict[str, OpenRun] = {}
        self._listings: dict[Path | str, list[StoredRun]] = {}
        self.damaged_manifests: list[Damage] = []

    @functools.cached_property
    def store(self) -> Path | str:
        # Late, because runs named by path need no store.
        return find_store(self._given)

    def _runs_in(self, store: Path | str) -> list[StoredRun]:
        if store not in self._listings:
            self._listings[store] = stored_runs(store, self._report_manifest)
        return self._listings[store]

    def _report(self, damage: Damage) -> None:
        if self._names_damage:
            notify_once(printable(f"{damage.path} {damage.problem}"))

    def _report_manifest(self, damage: Damage) -> None:
        self.damaged_manifests += [damage] * (damage not in self.damaged_manifests)
        self._report(damage)

    def open(self, run: StoredRun) -> OpenRun:
        folder = run.folder if run.records else os.path.realpath(run.folder)
        if folder not in self._open_runs:
            kind: type[OpenRun] = LocalRun
            if run.records:
                from sotlog.storage.s3.reading import PushedRun

                kind = PushedRun
            self._open_runs[folder] = kind(run._replace(folder=folder), self.scratch, self._report)
        return self._open_runs[folder]

    def _open_together(self, runs: Sequence[StoredRun]) -> None:
        """Pushed runs are opened and read in parallel, since each request is mostly a wait."""
        if pushed := [run for run in runs if run.records]:
            from sotlog.storage.s3.reading import open_together

            open_together(pushed, self.open)

    def _readable(self, runs: Iterable[StoredRun]) -> Iterator[StoredRun]:
        for run in runs:
            try:
                self.open(run)
            except (OSError, layout.NewerFormatError) as error:
                self._report(Damage(run.folder, f"is passed over: {error}"))
            else:
                yield run

    def stored(self, selectors: Sequence[str]) -> list[StoredRun]:
        """Each run once. With no selectors all runs, oldest first."""
        runs = map(self._find, selectors) if selectors else self._runs_in(self.store)[::-1]
        return list(dict.fromkeys(runs))

    def several(self, selectors: Sequence[str]) -> list[OpenRun]:
        """As `stored`, opened."""
        chosen: dict[str, OpenRun] = {}
        runs = self.stored(selectors)
        self._open_together(runs)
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

    def _recent(self, store: Path | str, count: int) -> list[StoredRun]:
        stored = self._runs_in(store)
        # A pushed run that has a name need not be fetched to be counted.
        meant = (
            run
            for run in stored
            if (run.records and run.manifest.run)
            or (any(self._readable([run])) and (run.manifest.run or self.open(run).is_deliberate))
        )
        return list(islice(meant, min(count, len(stored))))

    def last(self, count: int) -> list[OpenRun]:
        """Oldest first, and at least one."""
        if count < 1:
            raise SotlogError(f"the number of runs must be at least 1, not {count}.")
        runs = self._recent(self.store, count)[::-1] or [self._latest(self.store, 0)]
        self._open_together(runs)
        return list(map(self.open, runs))

    def _latest(self, store: Path | str, back: int) -> StoredRun:
        stored, recent = self._runs_in(store), self._recent(store, back + 1)
        if len(recent) > back:
            return recent[back]
        if stored and not recent and not back:
            return stored[0]  # A script that only uses `logging`.
        if not stored:
            advice = HOW_TO_RECORD if isinstance(store, Path) else "`sotlog push` puts them there."
            raise SotlogError(f"the store at {store} has no runs. {advice}")
        raise SotlogError(
            f"latest~{back} needs {counted(back + 1, 'run')} with a name, a compile or a sotlog "
            f"call, and the store has {len(recent)}. See `sotlog runs`."
        )

    def _find(self, selector: str) -> StoredRun:
        """By `latest`, `latest~N`, id, name, path, URL, or a prefix of an id."""
        if selector.lower().startswith("s3:/"):
            return self._find_by_url(selector)
        path = Path(selector)
        is_run_folder = (
            bool(selector)
            and not LATEST.fullmatch(selector)
            and any(os.path.exists(path / name) for name in _OF_A_RUN)
        )
        if is_run_folder:
            with contextlib.suppress(SotlogError):  # A run's folder needs no store.
                if exact := self._named(self.store, selector):
                    return exact
            if manifest := manifest_of(selector, self._report_manifest):
                return StoredRun(str(path.absolute()), manifest)
        return self._find_in(self.store, selector)

    def _find_by_url(self, selector: str) -> StoredRun:
        """A store's URL, and after it a run's folder or any other selector."""
        url = str(find_store(selector))
        # A run's name may have slashes too.
        stores = [url[:end] for end in range(len(url) - 1, len("s3://"), -1) if url[end] == "/"]
        for store in stores:
            try:
                runs = self._runs_in(store)
            except SotlogError:
                if store == stores[0]:
                    raise
                break  # The keys need not be good for more than their own prefix.
            if runs:
                in_folder = next((run for run in runs if run.folder == url), None)
                return in_folder or self._find_in(store, url[len(store) + 1 :])
        if self._runs_in(url):
            raise SotlogError(f"{url} is a store. Name a run in it, such as {url}/latest.")
        raise SotlogError(f"no run has been pushed to {url}.")

    def _named(self, store: Path | str, selector: str) -> StoredRun | None:
        runs = self._runs_in(store)
        return next((r for r in runs if selector in (r.manifest.run_id, r.manifest.run)), None)

    def _find_in(self, store: Path | str, selector: str) -> StoredRun:
        if age := LATEST.fullmatch(selector):
            return self._latest(store, int(age[1] or 0))
        if exact := self._named(store, selector):
            return exact
        stored = self._runs_in(store)
        prefixed = [run for run in stored if selector and run.manifest.run_id.startswith(selector)]
        if len(prefixed) == 1:
            return prefixed[0]
        if prefixed:
            ids = ", ".join(run.manifest.run_id for run in prefixed[:5])
            raise SotlogError(f"{selector!r} begins the ids of {len(prefixed)} runs: {ids}.")
        names = {run.manifest.run for run in stored if run.manifest.run}
        near = difflib.get_close_matches(selector, names, n=3)
        hint = f"Did you mean {' or '.join(map(repr, near))}?" if near else "See `sotlog runs`."
        raise SotlogError(f"there is no run {selector!r} in {store}. {hint}")
