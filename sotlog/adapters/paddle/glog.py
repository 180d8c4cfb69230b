"""Paddle's C++ logging: its verbosity, and `SOTLOG_COLLECT=native[N]`."""

import contextlib
import ctypes
import functools
import os
from pathlib import Path

from sotlog.adapters.paddle.internals import module
from sotlog.core.errors import notify_once
from sotlog.recording.native import Diversion

# A VLOG record is printed exactly like LOG(INFO). These are known to be the latter.
_ALWAYS_PRINTED = "^(New Executor is Running|pir interpreter is running by)"
# From level 2 this module also writes to stdout, which the program's output must not gain.
_CAPPED_MODULE, _CAP = "pir_interpreter", 1

_diversion: Diversion | None = None
_hiding = _raised = False


@functools.cache
def _libraries() -> list[ctypes.CDLL]:
    """Several of Paddle's libraries have a glog of their own linked in."""
    folder = os.path.dirname(os.path.realpath(module().__file__))
    mapped = {line.split(None, 5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
    found = (ctypes.CDLL(path) for path in mapped if path.startswith(folder) and ".so" in path)
    return [library for library in found if hasattr(library, "_ZN3fLI7FLAGS_vE")]


def _levels() -> list[ctypes.c_int]:
    return [ctypes.c_int.in_dll(library, "_ZN3fLI7FLAGS_vE") for library in _libraries()]


def set_module_level(name: str, level: int) -> None:
    """It takes effect only if it was first set before the module ever logged."""
    # At any verbosity above 0, glog announces the change on the console.
    verbosities = [(variable, variable.value) for variable in _levels()]
    for variable, _ in verbosities:
        variable.value = 0
    for library in _libraries():
        with contextlib.suppress(AttributeError):
            library._ZN6google12SetVLOGLevelEPKci(name.encode(), level)
    for variable, verbosity in verbosities:
        variable.value = verbosity


def is_chosen_by_user() -> bool:
    chosen = os.environ.get("GLOG_vmodule")  # noqa: SIM112
    return bool(chosen) or (not _raised and any(level.value > 0 for level in _levels()))


def capture(level: int = 0, *, raised_elsewhere: bool = False) -> None:
    """Record the C++ log from now on, down to this verbosity."""
    global _diversion, _hiding, _raised
    chosen = is_chosen_by_user()
    # As long as no level is raised, the console gets every record.
    hiding = _hiding or (not chosen and (level > 0 or raised_elsewhere))
    if _diversion is None or hiding != _hiding:
        release()
        _diversion, _hiding = Diversion(always_printed=_ALWAYS_PRINTED if hiding else ""), hiding
    if level and chosen:
        # The console could not be shown the one level and spared the other.
        notify_once("GLOG_v or GLOG_vmodule is set, so native logs are recorded at that level.")
    elif level:
        _set_level(level)
        _raised = True


def _set_level(level: int) -> None:
    set_module_level(_CAPPED_MODULE, min(level, _CAP))
    for variable in _levels():
        variable.value = level


def stop_raising() -> None:
    """A capture that `sotlog.backward` began goes on."""
    if _raised:
        release()


def release(*, forked: bool = False) -> None:
    global _diversion, _hiding, _raised
    if _raised:
        _set_level(0)
    diversion, _diversion, _hiding, _raised = _diversion, None, False, False
    if diversion:
        diversion.abandon() if forked else diversion.end()


os.register_at_fork(after_in_child=functools.partial(release, forked=True))
