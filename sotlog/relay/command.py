"""Runs a command, passes its output on unchanged, and records that output and how it ended."""

import contextlib
import os
import queue
import signal
import subprocess
import threading
import time

from sotlog import boot
from sotlog.core.errors import SotlogError
from sotlog.journal.format import Stamp
from sotlog.recording.native import RECORDS_CONSOLE
from sotlog.recording.recorder import Recording, recorder
from sotlog.recording.session import session
from sotlog.recording.shutdown import Ending, end_recording
from sotlog.relay import rows
from sotlog.relay.secrets import Listener

_STREAMS = {"stdout": 1, "stderr": 2}
_FORWARDED = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGINT", "SIGQUIT")
_FROM_KEYBOARD = ("SIGINT", "SIGQUIT")
# A process that the command left in the background may keep the streams open for ever.
_LINGER_S = 2.0

Chunk = tuple[str, bytes, Stamp]


def _channel(console: int) -> tuple[int, int]:
    """Our end and the command's. If the console is a terminal, the command gets one too."""
    if os.name != "posix" or not os.isatty(console):
        return os.pipe()
    import termios
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    termios.tcsetwinsize(theirs, termios.tcgetwinsize(console))
    return ours, theirs


def _pump(name: str, source: int, chunks: queue.SimpleQueue[Chunk]) -> None:
    """Only copies, so that the command never waits for the recorder."""
    # A terminal reports its end as an error. If the console is gone, so is the command's.
    with contextlib.suppress(OSError), open(_STREAMS[name], "wb", closefd=False) as console:
        while data := os.read(source, 1 << 16):
            chunks.put((name, data, rows.now()))
            console.write(data)
            console.flush()
    os.close(source)
    chunks.put((name, b"", rows.now()))


def _is_in_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except (OSError, AttributeError):
        return False


def _forward_signals(child: subprocess.Popen[bytes]) -> None:
    def forward(number: int, _: object) -> None:
        # The terminal has sent those to the command already.
        if signal.Signals(number).name not in _FROM_KEYBOARD or not _is_in_foreground():
            child.send_signal(number)

    for name in _FORWARDED:
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), forward)


def _record_output(
    child: subprocess.Popen[bytes],
    recording: Recording,
    chunks: queue.SimpleQueue[Chunk],
    secrets: Listener,
) -> None:
    streams = {name: rows.ConsoleStream(recording, name) for name in _STREAMS}
    deadline = None
    while streams:
        if deadline is None and child.poll() is not None:
            deadline = time.time_ns() + int(_LINGER_S * 1e9)
        try:
            name, data, stamp = chunks.get(timeout=0.05)
        except queue.Empty:
            secrets.catch_up()
            for stream in streams.values():
                stream.flush()
            if deadline and time.time_ns() > deadline:
                break
            continue
        secrets.catch_up()
        streams[name].feed(data, stamp)
        if not data:
            streams.pop(name).flush()
    for stream in streams.values():
        stream.feed(b"", rows.now())
        stream.flush()


def _ending(returncode: int) -> Ending:
    if returncode < 0:
        names = {member.value: member.name for member in signal.Signals}
        return Ending("killed", signal=names.get(-returncode, str(-returncode)))
    return Ending("failed" if returncode else "finished", returncode)


def run_command(command: list[str], name: str | None, store: str | None) -> int:
    """Returns the status that a shell would report."""
    boot.configure(enabled=True, run=name, dir=store)
    session.command = command
    secrets = Listener()
    with secrets.opened():
        return _run(command, secrets)


def _run(command: list[str], secrets: Listener) -> int:
    channels = {stream: _channel(console) for stream, console in _STREAMS.items()}
    try:
        child = subprocess.Popen(
            command,
            stdout=channels["stdout"][1],
            stderr=channels["stderr"][1],
            env={**os.environ, RECORDS_CONSOLE: "1", **secrets.variables},
            close_fds=False,
        )
    except OSError as error:
        raise SotlogError(f"cannot run {command[0]}: {error.strerror}.") from None
    _forward_signals(child)
    chunks: queue.SimpleQueue[Chunk] = queue.SimpleQueue()
    pumps = []
    for stream, (ours, theirs) in channels.items():
        os.close(theirs)
        pumps.append(threading.Thread(target=_pump, args=(stream, ours, chunks), daemon=True))
        pumps[-1].start()
    if recording := recorder.active():
        _record_output(child, recording, chunks, secrets)
    else:
        for pump in pumps:
            pump.join()
    returncode = child.wait()
    end_recording(_ending(returncode))
    return returncode if returncode >= 0 else 128 - returncode
