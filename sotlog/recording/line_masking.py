"""Masks what only the lines before give away, in text that is stored line by line."""

import re
from itertools import compress, repeat

from sotlog.recording.secret_assignments import lines_with_hints, mask_assignments
from sotlog.recording.secret_names import MASK

_LONGEST_ASSIGNMENT = 256
_OPEN_ENDS = (":", "=", "\\", "|", ">", "-", "+", "(", "'''", '"""', " ", "\t")
_KEY_MARK = "PRIVATE KEY-----"
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]*|(?:Proc-Type|DEK-Info): .*")


class LineMasker:
    """Of one stream. Each line must still go through `masker`."""

    def __init__(self) -> None:
        self._above, self._is_in_key = "", False

    def masked(self, line: str) -> str:
        above, self._above = self._above, line[-_LONGEST_ASSIGNMENT:]
        if self._is_in_key and _KEY_LINE.fullmatch(line.strip()):
            return line.strip() and MASK
        self._is_in_key = line.rstrip().endswith(_KEY_MARK) and "-----END" not in line
        if named := lines_with_hints(above + "\n"):
            # A value that began above may be replaced together with the line's end.
            return mask_assignments(f"{above}\n{line}", named, False).rpartition("\n")[2]
        return line

    def masked_lines(self, text: str) -> list[str]:
        """The same for many lines, of which few end where a value is due."""
        lines = text.split("\n")
        if self._is_in_key or _KEY_MARK in text:
            return list(map(self.masked, lines))
        above = [self._above, *lines]
        for at in compress(range(len(lines)), map(str.endswith, above, repeat(_OPEN_ENDS))):
            self._above = above[at][-_LONGEST_ASSIGNMENT:]
            lines[at] = self.masked(lines[at])
        self._above = above[-1][-_LONGEST_ASSIGNMENT:]
        return lines
