"""`sotlog doctor`. Hooks are tried in child processes, started as a user's script would be."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from sotlog.boot import ADAPTERS
from sotlog.cli import formats
from sotlog.cli.formats import Format
from sotlog.cli.options import FormatOption, StoreOption
from sotlog.core.errors import SotlogError
from sotlog.core.layout import store_name
from sotlog.core.settings import VARIABLES, is_url, parse_settings
from sotlog.core.text import counted
from sotlog.core.version import VERSION
from sotlog.journal.filesystem import is_mappable

_TIMEOUT_S = 180
_BRIDGES = ("logging", "structlog")
_IS_SWITCHED_ON = "import sys; print('sotlog.boot' in sys.modules)"
_LIST_HOOKS = """
import importlib, json, sys
import sotlog.boot
sotlog.boot.start()
for name in sys.argv[1:]:
    importlib.import_module(name)
from sotlog.adapters.hooks import attached
print(json.dumps([sys.modules[sys.argv[1].split(".")[0]].__version__, sorted(attached)]))
"""


class Check(NamedTuple):
    check: str
    # `ok`, `absent` or `problem`.
    status: str
    detail: str
    hooks: list[str] | None = None


def doctor(*, store: StoreOption = None, format: FormatOption = Format.TABLE) -> None:
    """Check the switch, the frameworks and the store.

    The exit status is 1 if there is a problem.
    """
    triggers: dict[str, list[str]] = {}
    for trigger, _ in ADAPTERS:
        if trigger not in _BRIDGES:
            triggers.setdefault(trigger.partition(".")[0], []).append(trigger)
    with ThreadPoolExecutor() as pool:
        frameworks = pool.map(_framework, triggers, triggers.values())
        python = f"{VERSION}, on Python {sys.version.split()[0]} at {sys.executable}"
        checks = [Check("sotlog", "ok", python), _switch(), *frameworks]
    checks += [_pyarrow(), *_settings(store)]
    shown = 4 if format in (Format.JSON, Format.JSONL) else 3
    formats.write_rows(Check._fields[:shown], [check[:shown] for check in checks], format)
    if any(check.status == "problem" for check in checks):
        sys.exit(1)


def _recorded(code: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SOTLOG")}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return subprocess.run(
            [sys.executable, "-c", code, *arguments],
            cwd=folder,
            env=environment | {"SOTLOG": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_S,
        )


def _switch() -> Check:
    if _recorded(_IS_SWITCHED_ON).stdout.split()[-1:] == ["True"]:
        return Check("switch", "ok", "SOTLOG=1 starts recording with no import")
    advice = "Install sotlog with pip into this environment, or import it in the script."
    return Check("switch", "problem", f"Python does not load sotlog.pth. {advice}")


def _framework(name: str, modules: list[str]) -> Check:
    if importlib.util.find_spec(name) is None:
        return Check(name, "absent", "not installed")
    try:
        done = _recorded(_LIST_HOOKS, *modules)
    except subprocess.TimeoutExpired:
        return Check(name, "problem", f"importing it took more than {_TIMEOUT_S} s")
    errors = done.stderr.splitlines() or [f"exit status {done.returncode}"]
    answer = next((line for line in done.stdout.splitlines()[::-1] if line.startswith('["')), None)
    if answer is None:
        return Check(name, "problem", f"it cannot be imported: {errors[-1]}")
    version, hooks = json.loads(answer)
    problems = [line.removeprefix("sotlog: ") for line in errors if line.startswith("sotlog: ")]
    detail = "\n".join([f"{version}, {counted(len(hooks), 'hook')} attached", *problems])
    return Check(name, "problem" if problems else "ok", detail, hooks)


def _pyarrow() -> Check:
    try:
        import pyarrow
    except ImportError as error:
        advice = "Commands work without it. Beside NumPy 1, install sotlog[numpy1]."
        return Check("pyarrow", "problem", f"store.query cannot return tables: {error}\n{advice}")
    return Check("pyarrow", "ok", pyarrow.__version__)


def _settings(store: str | None) -> Iterator[Check]:
    settings, problems = parse_settings(os.environ)
    given = [f"{name}={os.environ[name]}" for name, _ in VARIABLES.values() if name in os.environ]
    state = "recording is on" if settings.enabled else "recording is off until SOTLOG=1 is set"
    detail = "\n".join([", ".join([state, *given]), *problems])
    yield Check("settings", "problem" if problems else "ok", detail)
    location = store_name(store) or settings.dir
    if is_url(location):
        yield _bucket(location)
    else:
        yield _folder(Path(os.path.abspath(os.path.expanduser(location))))


def _bucket(url: str) -> Check:
    from sotlog.storage.listing import find_store, stored_runs

    try:
        runs = stored_runs(store := find_store(url), on_damage=lambda _: None)
    except SotlogError as error:
        return Check("store", "problem", str(error))
    return Check("store", "ok", f"{store}, {counted(len(runs), 'run')}")


def _folder(path: Path) -> Check:
    nearest = next(folder for folder in (path, *path.parents) if os.path.lexists(folder))
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        return Check("store", "problem", f"{path} cannot be written: {error.strerror}")
    facts = [
        str(path),
        nearest != path and "to be created",
        not is_mappable(nearest) and "with plain writes, which are slower than a mapped journal",
    ]
    return Check("store", "ok", ", ".join(fact for fact in facts if fact))
