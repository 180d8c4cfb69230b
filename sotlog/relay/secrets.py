"""Hears the secrets that a command's processes find, since their console may quote them."""

import contextlib
import os
import tempfile
from collections.abc import Iterator

from sotlog.recording.masking import SECRETS_PIPE, masker


class Listener:
    def __init__(self) -> None:
        # What the command needs in its environment.
        self.variables: dict[str, str] = {}
        self._pipe: int | None = None
        self._partial = b""

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """A named pipe keeps nothing on disk, and reaches children that inherit no descriptors."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError, AttributeError):  # Windows has none.
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sotlog-"))
                os.mkfifo(path := os.path.join(folder, "secrets"), 0o600)
                self._pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
                stack.callback(os.close, self._pipe)
                self.variables[SECRETS_PIPE] = path
            yield

    def catch_up(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while self._pipe is not None:
                *values, self._partial = (self._partial + os.read(self._pipe, 1 << 16)).split(b"\0")
                for value in values:
                    masker.learn(value.decode(errors="replace"))
