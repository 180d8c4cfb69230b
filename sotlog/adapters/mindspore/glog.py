"""Makes MindSpore's glog write to a file that this process can read back.

The console is written by glog as usual, except while muted. Only then does sotlog ask for more
records than the user did, and whoever reads them must show the ones that were due.
"""

import ctypes
import functools
import glob
import os
import tempfile
from typing import Any

from sotlog.adapters.mindspore.internals import module
from sotlog.logtext.mindspore.console import Verbosity
from sotlog.recording.native import free_space

TOKENS_VARIABLE = "MS_JIT_BYTECODE_LOGS"
_INFO, _FATAL, _SILENT = 0, 3, 4
_PIPELINE, _PIPELINE_INFO = 16, 1
_CHUNK = 1 << 16
_KEPT_BYTES = 1 << 20


class Glog:
    def __init__(self) -> None:
        folder = os.path.join(os.path.dirname(module().__file__), "lib")
        self._glog = ctypes.CDLL(os.path.join(folder, "libglog.so.2"))
        core = ctypes.CDLL(os.path.join(folder, "libmindspore_core.so"))
        self._levels = (ctypes.c_int * (_PIPELINE + 1)).in_dll(
            core, "_ZN9mindspore25g_ms_submodule_log_levelsE"
        )
        self._vlog_from = ctypes.c_int.in_dll(core, "_ZN9mindspore20g_ms_vlog_level_fromE")
        self._vlog_to = ctypes.c_int.in_dll(core, "_ZN9mindspore18g_ms_vlog_level_toE")
        self._threshold = self._flag("I", "stderrthreshold", ctypes.c_int)
        self._to_console = self._flag("B", "logtostderr", ctypes.c_bool)
        self._has_own_files = not self._to_console.value
        self.verbosity = Verbosity(
            pipeline=self._levels[_PIPELINE],
            vlog_from=self._vlog_from.value,
            vlog_to=self._vlog_to.value,
            tokens=os.environ.get(TOKENS_VARIABLE, ""),
            threshold=self._threshold.value if self._has_own_files else _INFO,
        )
        counts = (ctypes.c_int64 * (_FATAL + 1)).in_dll(
            self._glog, "_ZN17mindspore_private10LogMessage13num_messages_E"
        )
        self._counts, self._counts_read = memoryview(counts), b""
        self._unfreed = 0
        self.file = self._open_users_file() if self._has_own_files else self._open_spool()

    def _flag(self, kind: str, name: str, c_type: Any) -> Any:
        return c_type.in_dll(self._glog, f"_ZN3fL{kind}{len(name) + 6}FLAGS_{name}E")

    def _open_spool(self) -> int:
        # It has no name and is outside the store, because nothing in it is masked yet.
        with tempfile.TemporaryFile() as file:
            spool = os.dup(file.fileno())
        path = f"/proc/self/fd/{spool}"
        os.stat(path)  # glog would complain on the console, once per record.
        self._flag("B", "timestamp_in_logfile_name", ctypes.c_bool).value = False
        self._flag("B", "log_file_header", ctypes.c_bool).value = False
        self._flag("I", "logbuflevel", ctypes.c_int).value = -1
        for severity in range(_INFO, _FATAL + 1):
            self._glog._ZN17mindspore_private13SetLogSymlinkENS_11LogSeverityEPKc(severity, b"")
            self._glog._ZN17mindspore_private17SetLogDestinationENS_11LogSeverityEPKc(
                severity, path.encode() if severity == _INFO else b""
            )
        self._threshold.value = _INFO
        self._to_console.value = False
        return spool

    def _open_users_file(self) -> int:
        """glog creates it with the first record, so an empty one is logged."""
        self._threshold.value = _SILENT
        message = ctypes.create_string_buffer(1024)
        self._glog._ZN17mindspore_private10LogMessageC1EPKci(message, b"", 0)
        self._flag("I", "logbuflevel", ctypes.c_int).value = -1
        stream = self._glog._ZN17mindspore_private10LogMessage6streamEv
        stream.restype = ctypes.c_void_p
        ctypes.CDLL("libstdc++.so.6")._ZNSo3putEc(ctypes.c_void_p(stream(message)), ord("\n"))
        self._glog._ZN17mindspore_private10LogMessageD1Ev(message)
        self._threshold.value = self.verbosity.threshold
        file = os.open(self._newest_users_file(), os.O_RDONLY)
        os.lseek(file, 0, os.SEEK_END)
        return file

    def _newest_users_file(self) -> str:
        opened = (os.path.realpath(link) for link in glob.glob("/proc/self/fd/*"))
        return max(
            path for path in opened if ".log.INFO." in path and path.endswith(f".{os.getpid()}")
        )

    def mute(self, *, with_timings: bool) -> None:
        self._threshold.value = _SILENT
        self._levels[_PIPELINE] = min(self.verbosity.pipeline, _PIPELINE_INFO)
        if with_timings:
            self._vlog_from.value, self._vlog_to.value = 1, max(self.verbosity.vlog_to, 1)

    def unmute(self) -> None:
        verbosity = self.verbosity
        self._levels[_PIPELINE] = verbosity.pipeline
        self._vlog_from.value, self._vlog_to.value = verbosity.vlog_from, verbosity.vlog_to
        self._threshold.value = verbosity.threshold

    def read(self) -> bytes:
        """All that was logged since the last time."""
        # This runs twice per call. A read would hand the GIL to MindSpore's threads each time.
        counts = self._counts.tobytes()
        if counts == self._counts_read:
            return b""
        self._counts_read = counts
        data = b"".join(iter(functools.partial(os.read, self.file, _CHUNK), b""))
        self._unfreed += len(data)
        if self._unfreed > _KEPT_BYTES:
            self._move_on()
        return data

    def _move_on(self) -> None:
        offset = os.lseek(self.file, 0, os.SEEK_CUR)
        if not self._has_own_files:
            free_space(self.file, offset)
        elif (path := self._newest_users_file()) != os.path.realpath(f"/proc/self/fd/{self.file}"):
            with open(path, "rb") as newer:  # glog has begun another file.
                os.dup2(newer.fileno(), self.file, inheritable=False)
            self._counts_read = b""
        elif offset + _KEPT_BYTES >= self._flag("U", "max_log_size", ctypes.c_uint).value << 20:
            return  # It soon will, so look again with each read.
        self._unfreed = 0

    def leave_parent(self) -> None:
        """Takes none of glog's locks, which another thread may have held during the fork."""
        self.unmute()
        self._to_console.value = not self._has_own_files
        os.close(self.file)
