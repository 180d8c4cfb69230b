"""What MindSpore prints and dumps."""

import re

from sotlog.importing.formats.mindspore import prints
from sotlog.importing.formats.mindspore.reader import MindSporeReader
from sotlog.importing.scanning.rules import DumpFormat, Reader

READERS: list[type[Reader]] = [MindSporeReader]
DUMPS = [DumpFormat("MindSpore IR", prints.is_print, prints.read)]


def has_native_records(head: str) -> bool:
    """stdout repeats the times that these give, without saying of which compile."""
    return re.search(r"^\[\w+\] \w+\(\d+,.*? \[\S+\.(?:cc|h):\d+\]", head, re.MULTILINE) is not None
