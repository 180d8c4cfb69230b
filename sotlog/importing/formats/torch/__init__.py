"""What torch prints and dumps."""

from sotlog.importing.scanning.rules import DumpFormat, Reader

READERS: list[type[Reader]] = []
DUMPS: list[DumpFormat] = []
