"""What a reader found wrong with a file."""

from pathlib import Path
from typing import NamedTuple


class Damage(NamedTuple):
    # Or a URL.
    path: Path | str
    # It follows the path in a sentence.
    problem: str
