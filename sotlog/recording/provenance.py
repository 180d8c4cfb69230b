"""Where a process came from: its command, its git commit and its versions."""

import os
import platform
import re
import shlex
import sys
from pathlib import Path

from sotlog.core.interruptions import pass_on
from sotlog.core.settings import Settings
from sotlog.core.version import VERSION
from sotlog.recording.masking import masker
from sotlog.recording.paths import START_DIRECTORY, is_installed, script_directory


def describe_process(is_top: bool, command: list[str] | None) -> dict[str, object]:
    script = script_directory()
    commit = None if command or is_installed(script + os.sep) else git_commit(Path(script))
    return {
        "command": shlex.join(masker.mask_arguments(command or sys.orig_argv)),
        "directory": START_DIRECTORY,
        "host": platform.node(),
        "parent_pid": os.getppid(),
        "top": is_top,
        "git_commit": commit or git_commit(Path(START_DIRECTORY)),
    }


def own_settings(settings: Settings) -> dict[str, object]:
    extras = [
        f"{name}[{','.join(sorted(options))}]" if options else name
        for name, options in sorted(settings.collect.items())
    ]
    return {
        "python": platform.python_version(),
        "sotlog": VERSION,
        "SOTLOG_LEVEL": settings.level,
        "SOTLOG_COLLECT": ",".join(extras) or None,
    }


def git_commit(directory: Path) -> str | None:
    """Read from git's files, because running git would give the job a child process."""
    try:
        repository = next(
            path / ".git" for path in (directory, *directory.parents) if (path / ".git").exists()
        )
        if repository.is_file():  # A worktree or submodule.
            repository = repository.parent / _content(repository).removeprefix("gitdir: ")
        head = _content(repository / "HEAD")
        if head.startswith("ref: "):
            head = _resolve_reference(repository, head.removeprefix("ref: "))
    except (StopIteration, OSError, ValueError) as error:
        pass_on(error)
        return None
    return head if re.fullmatch(r"[0-9a-f]{40,64}", head) else None


def _content(path: Path) -> str:
    return path.read_text("utf-8").strip()


def _resolve_reference(repository: Path, name: str) -> str:
    if (repository / "commondir").exists():
        repository /= _content(repository / "commondir")
    if (repository / name).exists():
        return _content(repository / name)
    packed = _content(repository / "packed-refs").splitlines()
    return next(line.split()[0] for line in packed if line.endswith(" " + name))
