"""The count of lost events, and the one warning about them."""

import functools
import mmap
import os
import time
from collections.abc import Iterable
from pathlib import Path

from sotlog.core.errors import notify_once
from sotlog.core.interruptions import pass_on

# For a rival that may have been killed.
_LONGEST_WAIT_S = 2.0


class Losses:
    """Counts lost events in memory that forked workers share, since they often end unannounced."""

    _SLOTS = 1 << 15

    def __init__(self) -> None:
        self.owner = os.getpid()
        size = 8 * (3 * self._SLOTS + 1)
        try:
            cells = memoryview(mmap.mmap(-1, size)).cast("q")
        except OSError as error:
            pass_on(error)
            cells = memoryview(bytearray(size)).cast("q")
        # A slot for each process, so that no lock is needed. Unseen are those after its last
        # stored event, for which a reader finds no gap in the numbers.
        self._lost, self._unseen, self._would_warn = (
            cells[part * self._SLOTS : (part + 1) * self._SLOTS] for part in range(3)
        )
        self._warned = cells[-1:]

    def add(self, lost: int, unseen: int) -> None:
        slot = os.getpid() % self._SLOTS
        self._lost[slot] += lost
        self._unseen[slot] += unseen

    def take_own(self) -> int:
        return self._take([os.getpid() % self._SLOTS])[0]

    def take_workers(self) -> tuple[int, int]:
        """Their lost and unseen events. Only the owner is told, so that they are reported once."""
        if self.owner != os.getpid() or not any(self._lost):
            return 0, 0
        return self._take(slot for slot in range(self._SLOTS) if slot != self.owner % self._SLOTS)

    def _take(self, slots: Iterable[int]) -> tuple[int, int]:
        lost = unseen = 0
        for slot in slots:
            lost, unseen = lost + self._lost[slot], unseen + max(self._unseen[slot], 0)
            self._lost[slot] = self._unseen[slot] = 0
        return lost, unseen

    def warn(self, store: Path, error: OSError) -> None:
        if not self._warned[0] and self._is_chosen_to_warn():
            self._warned[0] = 1
            notify_once(
                f"cannot write to {store}: {error.strerror}. "
                "The program goes on, and the events that are lost are counted.",
                topic="write",
            )

    def _is_chosen_to_warn(self) -> bool:
        """Of workers that fail together, each gives way to lower slots and waits for higher."""
        slot, deadline = os.getpid() % self._SLOTS, time.monotonic() + _LONGEST_WAIT_S
        self._would_warn[slot] = 1
        if any(self._would_warn[:slot]):
            self._would_warn[slot] = 0
            return False
        higher = self._would_warn[slot + 1 :]
        while any(higher) and not self._warned[0] and time.monotonic() < deadline:
            time.sleep(0.001)
        return not self._warned[0]


@functools.cache
def losses_of(folder: Path) -> Losses:
    return Losses()
