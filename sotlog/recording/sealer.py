"""Starts the separate process that seals a run's closed segments."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

_LONGEST_WAIT_S = 2.0


def start_sealer(folder: Path, *, wait: bool) -> None:
    """A failure is silent: the journal stays, and the next reader seals it."""
    # In a frozen program, sys.executable is the program itself.
    if not sys.executable or getattr(sys, "frozen", False):
        return
    # -P keeps the user's files from shadowing the modules that the sealer imports.
    command = [sys.executable, "-P", "-m", "sotlog.storage.seal", str(folder)]
    if not wait:
        # The shell ends at once, so the program's own `os.wait()` never meets the sealer.
        command = ["/bin/sh", "-c", '"$@" &', "sh", *command]
    with contextlib.suppress(OSError, RuntimeError, subprocess.TimeoutExpired):
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "SOTLOG": "0"},
            start_new_session=True,
        )
        try:
            child.wait(_LONGEST_WAIT_S)
        finally:
            child.returncode = 0  # Or Popen warns about a child that is meant to run on.
