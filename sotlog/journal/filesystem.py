"""What the file system under a store can be trusted with."""

import contextlib
import errno
import mmap
import os
from collections.abc import Iterator
from pathlib import Path

from sotlog.core.interruptions import pass_on

try:
    import fcntl
except ImportError:
    fcntl = None  # type: ignore[assignment]
try:
    import resource
except ImportError:
    resource = None  # type: ignore[assignment]

# Reserved space stays reserved on these. On copy-on-write and network file systems it does not,
# and writing to a mapped page that cannot be backed kills the process with SIGBUS.
_MAPPABLE = {"ext4", "xfs", "tmpfs", "overlay"}
_LOCAL = _MAPPABLE | {"ext2", "ext3", "btrfs", "zfs", "f2fs"}
_STDERR = 2


def _type_of(path: Path) -> str | None:
    if not hasattr(os, "major"):
        return None
    try:
        mounts = Path("/proc/self/mountinfo").read_text(errors="replace")
        device = path.stat().st_dev
    except OSError as error:
        pass_on(error)
        return None
    for mount in mounts.splitlines():
        if mount.split()[2] == f"{os.major(device)}:{os.minor(device)}":
            return mount.partition(" - ")[2].split()[0]
    return None


def is_mappable(path: Path) -> bool:
    return hasattr(os, "posix_fallocate") and _type_of(path) in _MAPPABLE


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
    except OSError as error:
        pass_on(error)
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


def require_size_allowed(size: int) -> None:
    """Asked first, because passing the limit kills a program that does not ignore SIGXFSZ."""
    if resource is not None and 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[0] < size:
        raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))


@contextlib.contextmanager
def _sparing_standard_streams() -> Iterator[None]:
    """If the program has closed one, the next file would get its number, and then its output."""
    plugs = []
    try:
        # Not the built-in `open`, which is gone while the interpreter shuts down.
        while (plug := os.open(os.devnull, os.O_RDONLY)) <= _STDERR:
            plugs.append(plug)
        os.close(plug)
        yield
    finally:
        for plug in plugs:
            os.close(plug)


class PrivateFile:
    """An open file that notices when the program closes its descriptor.

    By then the number may be that of the program's own file, which must not be written or closed.
    So the descriptor rests at a random offset, by which it is known. `fstat` would tell as well,
    but makes NFS flush the file.
    """

    def __init__(self, path: Path, *, create: bool) -> None:
        flags = os.O_RDWR | getattr(os, "O_BINARY", 0) | (os.O_CREAT | os.O_EXCL if create else 0)
        self._mark = (1 << 30) + int.from_bytes(os.urandom(3))
        with _sparing_standard_streams():
            self._descriptor = os.open(path, flags, 0o666)
        os.lseek(self._descriptor, self._mark, os.SEEK_SET)

    @property
    def is_open(self) -> bool:
        try:
            return os.lseek(self._descriptor, 0, os.SEEK_CUR) == self._mark
        except OSError as error:
            pass_on(error)
            return False

    def fileno(self) -> int:
        if not self.is_open:
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        return self._descriptor

    def write_at(self, offset: int, data: bytes) -> None:
        require_size_allowed(offset + len(data))
        descriptor = self.fileno()
        while data:
            written = self._write_some(descriptor, data, offset)
            if not written:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            offset, data = offset + written, data[written:]

    def _write_some(self, descriptor: int, data: bytes, offset: int) -> int:
        if hasattr(os, "pwrite"):
            return os.pwrite(descriptor, data, offset)
        try:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.write(descriptor, data)
        finally:
            os.lseek(descriptor, self._mark, os.SEEK_SET)

    def map(self, start: int, length: int) -> mmap.mmap:
        """Reserves the space first."""
        require_size_allowed(start + length)
        os.posix_fallocate(self.fileno(), start, length)
        with _sparing_standard_streams():
            return mmap.mmap(self.fileno(), length, offset=start)

    def unmap(self, window: mmap.mmap) -> None:
        if self.is_open:
            window.close()
            return
        # A mapping has a descriptor too, and would close that number when it is freed.
        import ctypes

        ctypes.pythonapi.Py_IncRef(ctypes.py_object(window))

    def close(self) -> None:
        if self.is_open:
            descriptor, self._descriptor = self._descriptor, -1
            os.close(descriptor)
