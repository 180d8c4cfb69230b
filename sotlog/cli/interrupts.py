"""Lets Ctrl-C stop a query. Python's own handler has to wait until DuckDB returns."""

import contextlib
import signal
import socket
import sys
import threading
from collections.abc import Iterator

_AGAIN_AFTER_S = 0.1


def _watch(signals: socket.socket, pressed: threading.Event, done: threading.Event) -> None:
    while numbers := signals.recv(64):
        if signal.SIGINT in numbers:
            pressed.set()
            # Again and again, since a query that is only about to begin forgets it.
            while not done.wait(_AGAIN_AFTER_S):
                if engine := sys.modules.get("sotlog.storage.engine"):
                    engine.interrupt_all()


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """After Ctrl-C the block raises KeyboardInterrupt, whatever DuckDB has made of that."""
    pressed, done = threading.Event(), threading.Event()
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    watcher = threading.Thread(target=_watch, args=(signals, pressed, done), daemon=True)
    watcher.start()
    before = signal.set_wakeup_fd(wakeup.fileno())
    try:
        try:
            yield
        finally:
            signal.set_wakeup_fd(before)
            done.set()
            wakeup.close()
            watcher.join()
            signals.close()
    except Exception:
        if pressed.is_set():
            raise KeyboardInterrupt from None
        raise
