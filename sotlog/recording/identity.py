"""Decides which run a process belongs to, and hands that down to its children."""

import hashlib
import itertools
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from sotlog.core import layout
from sotlog.core.errors import SotlogError
from sotlog.core.settings import Settings
from sotlog.recording.launchers import Launch, host_name, launch_of, rank_of
from sotlog.recording.paths import START_DIRECTORY

_INHERITED = "SOTLOG_INHERITED"
# The ranks of one launch start within this time of each other.
_LAUNCH_WINDOW_NS = 600 * 10**9


class Run(NamedTuple):
    store: Path
    manifest: layout.Manifest
    # The process that began the run on this host. Its end is the run's end.
    top_pid: int
    # The id came from the user or a launcher, so children keep it whatever starts them.
    pinned: bool

    @property
    def folder(self) -> Path:
        return layout.run_folder(self.store, self.manifest.run_id)

    @property
    def is_top(self) -> bool:
        return self.top_pid == os.getpid()

    def variables(self) -> dict[str, str]:
        """The environment that makes a child write to this run."""
        inherited = [str(self.store), self.manifest, self.top_pid, self.pinned, host_name()]
        return {
            "SOTLOG_DIR": str(self.store),
            "SOTLOG_RUN_ID": self.manifest.run_id,
            _INHERITED: json.dumps(inherited),
        }


def _inherited_run(environ: Mapping[str, str]) -> Run | None:
    try:
        store, manifest, top_pid, pinned, host = json.loads(environ[_INHERITED])
        # On another host or in a container, an equal pid is another process.
        top_pid = top_pid if host == host_name() else 0
        return Run(Path(store), layout.Manifest(*manifest), top_pid, pinned)
    except (KeyError, ValueError, TypeError):
        return None


def resolve_run(settings: Settings, environ: Mapping[str, str]) -> Run:
    store = Path(os.path.normpath(os.path.join(START_DIRECTORY, settings.dir)))
    launch = launch_of(environ)
    run_id = settings.run_id
    parent = _inherited_run(environ)
    if parent and run_id == parent.manifest.run_id:
        if store != parent.store or settings.run not in (None, parent.manifest.run):
            run_id = None
        elif launch and launch.spans_hosts and not parent.pinned:
            run_id = None  # Each host's launcher drew an id of its own.
        else:
            return parent
    if run_id and _holds_secret(run_id):
        run_id = hashlib.sha256(run_id.encode()).hexdigest()[:12]
    if run_id is None and launch:
        run_id = _launch_run_id(launch, store, settings.run, rank_of(environ))
    manifest = layout.Manifest(run_id or os.urandom(6).hex(), settings.run, time.time_ns())
    return Run(store, manifest, os.getpid(), pinned=run_id is not None)


def _holds_secret(run_id: str) -> bool:
    from sotlog.recording.masking import masker  # Only an id of the user's costs its loading.

    return masker.mask(run_id) != run_id


def _launch_run_id(launch: Launch, store: Path, name: str | None, rank: int | None) -> str:
    """People reuse job ids and ports, so pass over the runs of earlier launches with this key."""
    previous = None
    for attempt in itertools.count():
        seed = f"{launch.key}|{name}|{attempt}".encode(errors="replace")
        run_id = hashlib.sha256(seed).hexdigest()[:12]
        folder = layout.run_folder(store, run_id)
        if not os.path.exists(folder / layout.MANIFEST):
            return previous if previous and launch.restarted else run_id
        if not launch.restarted and _awaits_rank(folder, rank):
            break
        previous = run_id
    return run_id


def _awaits_rank(folder: Path, rank: int | None) -> bool:
    try:
        if time.time_ns() - layout.read_manifest(folder).started_ns > _LAUNCH_WINDOW_NS:
            return False
        names = [
            *layout.list_segments(folder, layout.JOURNAL),
            *layout.list_segments(folder, layout.TABLES),
        ]
    except (SotlogError, OSError):  # An earlier run's damage must not cost this one.
        return False
    return all(layout.writer_of(name).rank != rank for name in names)
