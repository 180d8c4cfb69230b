"""Runs each statement in a process of its own.

DuckDB often does not notice Ctrl-C until a query ends. A process can always be stopped, gives its
memory back, and takes no session with it if that runs out.
"""

import contextlib
import multiprocessing
import signal
import sys
import tempfile
from collections.abc import Callable
from multiprocessing.connection import Connection

from sotlog.core.errors import SotlogError

_FORK = multiprocessing.get_context("fork")


def _work(action: Callable[[], None], scratch: str, outcome: Connection) -> None:
    tempfile.tempdir = scratch  # The shell removes it, as a killed process cannot.
    try:
        try:
            action()
        finally:
            sys.stdout.flush()
    except (SotlogError, OSError) as error:
        outcome.send(error)
    else:
        outcome.send(None)


def run_cancellably(action: Callable[[], None]) -> None:
    """Raises what the action does, or KeyboardInterrupt once it has been stopped."""
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="sotlog-"))
        receiver, sender = map(stack.enter_context, _FORK.Pipe(duplex=False))
        child = _FORK.Process(target=_work, args=(action, scratch, sender))
        # The child keeps Ctrl-C blocked, and leaves it to the shell.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            child.start()
            stack.callback(child.join)
            stack.callback(child.kill)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        sender.close()
        try:
            error = receiver.recv()
        except EOFError:
            child.join()
            error = SotlogError(f"the query's process ended with status {child.exitcode}.")
    if error:
        raise error
