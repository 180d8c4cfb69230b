"""What a terminal would have shown of some text."""

import re
from collections.abc import Iterator

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([0B])")
_LINE_END = re.compile(r"\r+(?=\n|\Z)")
# tqdm leaves the cursor behind its bar, so the next print goes on in the same line.
_BAR = re.compile(r".{0,200}?(?:\d%\|[^|]*\| *\S+|\d\w*) \[[\d:]+(?:<[\d:?]+)?, [^\]]*\](?=\s*\S)")
_BAR_END = re.compile(r" \[\d[\d:]++(?:<[\d:?]++)?, [^\]\n]{1,300}+\] *+(?=\S)")


def without_escapes(text: str) -> str:
    """Without colours and cursor moves, and with plain line ends."""
    if "\x1b" in text:
        text = _ESCAPE_SEQUENCE.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    return _LINE_END.sub("", text) if "\r" in text else text


def drawn_last(line: str) -> str:
    """Without the states of a progress bar that were drawn over, or that other text follows."""
    earlier, was_redrawn, last = line.rpartition("\r")
    bar = _BAR.match(last) if was_redrawn else None
    if not bar:
        return last
    # tqdm covers the rest of a longer state with spaces.
    padding = len(earlier.rpartition("\r")[2].rstrip()) - bar.end()
    return last[bar.end() :].removeprefix(" " * padding)


def ends_of_bars(text: str, start: int, end: int) -> Iterator[int]:
    """Where other text follows a bar in its line."""
    return (found.end() for found in _BAR_END.finditer(text, start, end))
