"""What the file system under a store can be trusted with."""

import os
from pathlib import Path

try:
    import fcntl
except ImportError:
    fcntl = None  # type: ignore[assignment]

# Reserved space stays reserved on these. On copy-on-write and network file systems it does not,
# and writing to a mapped page that cannot be backed kills the process with SIGBUS.
_MAPPABLE = {"ext4", "xfs", "tmpfs", "overlay"}
_LOCAL = _MAPPABLE | {"ext2", "ext3", "btrfs", "zfs", "f2fs"}


def _type_of(path: Path) -> str | None:
    try:
        mounts = Path("/proc/self/mountinfo").read_text(errors="replace")
        device = path.stat().st_dev
    except OSError:
        return None
    for mount in mounts.splitlines():
        if mount.split()[2] == f"{os.major(device)}:{os.minor(device)}":
            return mount.partition(" - ")[2].split()[0]
    return None


def is_mappable(path: Path) -> bool:
    return _type_of(path) in _MAPPABLE


def is_local(path: Path) -> bool:
    return _type_of(path) in _LOCAL


def sync(path: Path) -> None:
    if path.is_dir() and os.name != "posix":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def hold_lock(descriptor: int) -> bool:
    """Mark a file as in use until it is closed or the process dies. False if that cannot be."""
    if fcntl is None:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def is_locked(descriptor: int) -> bool | None:
    """Whether a writer holds the file. None where the system cannot tell."""
    if fcntl is None:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False
