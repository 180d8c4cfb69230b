"""Starts sotlog's own processes beside the program."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from sotlog.core.interruptions import pass_on

LONGEST_WAIT_S = 2.0


def helper_command(module: str, *arguments: object) -> list[str]:
    # -P keeps the user's files from shadowing the modules that the helper imports.
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def helper_environment() -> dict[str, str]:
    """For a helper that records nothing."""
    return {**os.environ, "SOTLOG": "0"}


def start_helper(module: str, *arguments: object, wait: bool, **options: Any) -> bool:
    """Run `python -m module`. Returns whether it could be started."""
    # In a frozen program, sys.executable is the program itself.
    if not sys.executable or getattr(sys, "frozen", False):
        return False
    command = helper_command(module, *arguments)
    is_detached = not wait and os.name == "posix"
    if is_detached:
        # The shell ends at once, so the program's own `os.wait()` never meets the helper.
        command = ["/bin/sh", "-c", '"$@" &', "sh", *command]
    options |= {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    try:
        child = subprocess.Popen(command, start_new_session=True, **options)
    except (OSError, RuntimeError) as error:
        pass_on(error)
        return False
    with contextlib.suppress(subprocess.TimeoutExpired):
        child.wait(LONGEST_WAIT_S if wait or is_detached else 0)
    child.returncode = 0  # Or Popen warns about a child that is meant to run on.
    return True


def start_sealer(folder: Path, *, wait: bool) -> None:
    """A failure is silent: the journal stays, and the next reader seals it."""
    environment = helper_environment()
    start_helper(
        "sotlog.storage.seal", folder, wait=wait, env=environment, stderr=subprocess.DEVNULL
    )
