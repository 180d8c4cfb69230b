"""The writer's side of the link."""

import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from typing import IO

from sotlog.core.errors import SotlogError
from sotlog.importing.writer.draft import drafted_run
from sotlog.importing.writer.link import Ending
from sotlog.recording.masking import masker


def _watching(messages: IO[bytes]) -> Callable[[], None]:
    """A check that raises once the other side has gone."""
    watcher = threading.Thread(target=os.read, args=(messages.fileno(), 1), daemon=True)
    watcher.start()

    def check() -> None:
        if not watcher.is_alive():
            raise EOFError

    return check


def _write(messages: IO[bytes]) -> dict[str, int] | str:
    # pyarrow would load both for nothing, and it refuses the NumPy that MindSpore needs.
    sys.modules["numpy"] = sys.modules["pandas"] = None  # type: ignore[assignment]
    from sotlog.importing.writer.segments import Segments

    store, manifest = pickle.load(messages)
    try:
        with drafted_run(store, manifest) as folder:
            segments = Segments(folder, manifest)
            while not isinstance(message := pickle.load(messages), Ending):
                for secret in message.secrets:
                    masker.learn(secret)
                segments.add(message.batches)
            return segments.finish(message, _watching(messages))
    except SotlogError as error:
        return str(error)
    except OSError as error:
        return f"cannot write to {store}: {error.strerror or error}."


def main() -> None:
    gc.set_threshold(20_000)  # Rows are many, and make few cycles.
    # Whatever ends the import closes the pipe, and that is the one way to stop.
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.SIG_IGN)
    try:
        os.write(sys.stdout.fileno(), pickle.dumps(_write(sys.stdin.buffer)))
    except (EOFError, pickle.UnpicklingError, BrokenPipeError):
        sys.exit(1)
    os._exit(0)  # Taking the interpreter apart would keep the user waiting.


if __name__ == "__main__":
    main()
