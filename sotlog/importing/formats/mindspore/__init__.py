"""What MindSpore prints and dumps."""

from sotlog.importing.formats.mindspore import prints
from sotlog.importing.formats.mindspore.reader import MindSporeReader
from sotlog.importing.scanning.rules import DumpFormat, Reader

READERS: list[type[Reader]] = [MindSporeReader]
DUMPS = [DumpFormat("MindSpore IR", prints.is_print, prints.read)]
