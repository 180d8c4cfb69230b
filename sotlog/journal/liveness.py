"""Whether a segment's writer may still append."""

import json
import os
import platform
from pathlib import Path
from typing import BinaryIO

from sotlog.core.interruptions import pass_on
from sotlog.journal import filesystem
from sotlog.journal.format import TRAILER, Header

_LONGEST_HEADER = 4096


def own_header(local: bool, locked: bool) -> Header:
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return Header(platform.node(), local, locked, boot, os.readlink("/proc/self/ns/pid"))
    except OSError as error:
        pass_on(error)
        return Header(platform.node(), local, locked)


def read_header(file: BinaryIO) -> Header | None:
    """None if it is damaged."""
    try:
        stored = json.loads(file.readline(_LONGEST_HEADER))
        return Header(**{name: stored[name] for name in Header._fields if name in stored})
    except (ValueError, TypeError):
        return None


def is_live(path: Path, pid: int) -> bool:
    """In doubt it may, so nothing is lost."""
    own = own_header(local=False, locked=False)
    with path.open("rb") as file:
        header = read_header(file) or Header(host="", local=True, locked=True)
        # Before the lock, which a child that C code has forked may hold on to.
        file.seek(max(0, os.fstat(file.fileno()).st_size - len(TRAILER)))
        if file.read() == TRAILER:
            return False
        same_kernel = (header.boot or header.host) == (own.boot or own.host)
        # Written to a local disk and read from one: before a reboot, or it is a copy.
        was_here = header.local and filesystem.is_local(path)
        if header.locked and (same_kernel or was_here):
            locked = filesystem.is_locked(file.fileno())
            if locked is not None:
                return locked
    if not same_kernel:
        return not was_here
    return header.pids != own.pids or _may_be_running(pid)


def _may_be_running(pid: int) -> bool:
    if os.name != "posix":
        return True
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
