"""Switches recording on. `sotlog.pth` calls `start` when the interpreter starts."""

import atexit
import contextlib
import functools
import importlib
import os
import sys
from collections.abc import Iterator

from sotlog.adapters.imports import after_import
from sotlog.core.errors import SotlogError
from sotlog.core.settings import VARIABLES, Settings, is_url, read_settings
from sotlog.core.untraced import Untraced
from sotlog.recording.identity import Run, resolve_run
from sotlog.recording.session import session
from sotlog.recording.shutdown import (
    Ending,
    end_recording,
    end_with_worker,
    loaded_recorder,
    never_raise,
    watch_exit_status,
)

# Each adapter is installed once the module on the left has been imported.
ADAPTERS = (
    ("logging", "stdlib_logging"),
    ("structlog", "structlog_events"),
    ("paddle", "paddle.eager"),
    ("paddle.jit.sot", "paddle.sot"),
    ("mindspore", "mindspore.jit"),
    ("torch._dynamo", "torch.dynamo"),
)

_overrides: dict[str, str] = {}
# Per variable that was set for children: the value before, and the one set.
_exported: dict[str, tuple[str | None, str]] = {}


@functools.cache
def start() -> None:
    """Read the environment and record if it says so. Only the first call does anything."""
    never_raise(_apply)


def configure(
    *,
    enabled: bool | None = None,
    dir: str | os.PathLike[str] | None = None,
    run: str | None = None,
    run_id: str | None = None,
    level: int | None = None,
    collect: str | None = None,
) -> None:
    """Set what the `SOTLOG*` variables set, and win over them.

    Calls add up. A call with no arguments forgets them all and rereads the environment.
    Another `dir`, `run` or `run_id` ends the current run and begins a new one.
    """
    if dir and not is_url(os.fsdecode(dir)):
        dir = os.path.abspath(os.path.expanduser(dir))
    values = enabled, dir, run, run_id, level, collect
    given = {
        variable: str(value)
        for (variable, _), value in zip(VARIABLES.values(), values, strict=True)
        if value is not None
    }
    if not given:
        _overrides.clear()
    _overrides.update(given)
    with Untraced():
        never_raise(_apply)


@contextlib.contextmanager
def separate_run(store: os.PathLike[str], name: str) -> Iterator[Run]:
    """Record a block as a run of its own. A run in progress goes on afterwards."""
    overrides, outer = dict(_overrides), session.run
    configure(enabled=True, dir=store, run=name, run_id=os.urandom(6).hex())
    try:
        if session.run is None or session.run is outer:
            raise SotlogError("recording could not be started.")
        yield session.run
    finally:
        _overrides.clear()
        _overrides.update(overrides)
        with Untraced():
            never_raise(functools.partial(_apply, outer))


def stop() -> None:
    """Record nothing in this process, and leave its environment as it was given."""
    _withdraw_exports()
    session.switch(Settings(), None)


def _apply(resumed: Run | None = None) -> None:
    _withdraw_exports()
    environ = {**os.environ, **_overrides}
    settings = read_settings(environ)
    run: Run | None = session.run
    if run is None or not _is_same_run(settings, session.settings):
        end_recording(Ending())
        run = (resumed or resolve_run(settings, environ)) if settings.enabled else None
        if run and run.is_top:
            end_with_worker()
    _export({**_overrides, **(run.variables() if run else {})})
    session.switch(settings, run)
    if run:
        _install()


def _is_same_run(new: Settings, old: Settings) -> bool:
    return new._replace(level=old.level, collect=old.collect) == old


def _export(variables: dict[str, str]) -> None:
    for name, value in variables.items():
        _exported[name] = os.environ.get(name), value
        os.environ[name] = value


def _withdraw_exports() -> None:
    while _exported:
        name, (before, exported) = _exported.popitem()
        if os.environ.get(name) != exported:
            continue  # The program has changed it since.
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


@functools.cache
def _install() -> None:
    # Registered before the program's own exit handlers, so it runs after them.
    atexit.register(never_raise, end_recording)
    watch_exit_status()
    if hasattr(os, "register_at_fork"):
        # In the child it runs before the program's own hooks, which may log.
        os.register_at_fork(
            before=functools.partial(never_raise, _before_fork), after_in_child=_leave_parent
        )
    after_import("multiprocessing.util", functools.partial(never_raise, _watch_workers))
    for trigger, adapter in ADAPTERS:
        install_after_import(trigger, adapter)


def _before_fork() -> None:
    if run := session.run:
        with Untraced():
            from sotlog.recording.output import prepare_fork
            from sotlog.recording.recorder import recorder

            _finish_imports()
            prepare_fork(run)
            if recording := recorder.current:
                recording.output.withdraw_window()


def _finish_imports() -> None:
    """A child would wait for ever for a module that another thread was importing at the fork."""
    if "logging" in sys.modules:
        importlib.import_module("sotlog.adapters.stdlib_records")
    for name in [name for name in list(sys.modules) if name.startswith("sotlog.")]:
        importlib.import_module(name)  # Waits if it is under way.


def _leave_parent() -> None:
    if recorder := loaded_recorder():
        recorder.leave_parent()


def _watch_workers() -> None:
    sys.modules["multiprocessing.util"].register_after_fork(end_with_worker, end_with_worker)


@functools.cache
def install_after_import(trigger: str, adapter: str) -> None:
    def install() -> None:
        with Untraced():
            importlib.import_module(f"sotlog.adapters.{adapter}").install()

    after_import(trigger, functools.partial(never_raise, install))
