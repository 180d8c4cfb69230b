"""Finds a framework's messages that begin in the middle of a line of plain text.

It looks for the landmarks of all formats, which is slow, so it only samples a long log. Common
cases have quick searches that see every line: `ends_of_bars`, and a rule of Paddle's reader.
"""

import math
import re

WARNING = (
    "a framework's message stands behind other text or an unknown prefix, so it is only kept as "
    "text, and compiler events may be missing"
)
# The search is slow, so it takes the first so many characters, and after that a share.
_CHECKED_FIRST, _CHECKED_SHARE, _CHECKED_AT_ONCE = 128 << 10, 0.01, 16 << 10
_RARE = 10


class BuriedMessages:
    """Of one stream."""

    def __init__(self, landmark: re.Pattern[str]) -> None:
        self._landmark = landmark
        self._allowance: float = _CHECKED_FIRST
        self._found = 0

    def first_in(self, text: str) -> int | None:
        self._allowance += _CHECKED_SHARE * len(text)
        if self._allowance <= 0:
            return None
        for found in self._landmark.finditer(text, 0, _CHECKED_AT_ONCE):
            before = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
            # JSON may be part of anything.
            if before.strip() and not found[0].startswith("{"):
                self._found += 1
                return found.start()
        self._allowance -= min(len(text), _CHECKED_AT_ONCE)
        return None

    def are_rare(self, lines_so_far: int) -> bool:
        """Another thread's record may land in the middle of a print. If many do, it is a prefix."""
        return self._found <= _RARE + lines_so_far / 100

    def stop_looking(self) -> None:
        self._allowance = -math.inf
