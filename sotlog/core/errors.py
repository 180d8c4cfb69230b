"""How problems reach the user: readers raise, the recorder writes one line."""

import sys

from sotlog.core.interruptions import Ignoring


class SotlogError(Exception):
    """A problem that the user can act on. The message names the cause."""


_said: set[str] = set()


def say(text: str) -> None:
    """Write a line to stderr, even if the program has closed or replaced it."""
    with Ignoring(Exception):
        sys.stderr.write(text + "\n")
        sys.stderr.flush()


def notify_once(text: str, topic: str | None = None) -> bool:
    """Tell the user of a problem, once per topic. Returns whether this was the first time."""
    topic = topic or text
    if topic in _said:
        return False
    _said.add(topic)
    say("sotlog: " + " ".join(text.split()))
    return True
