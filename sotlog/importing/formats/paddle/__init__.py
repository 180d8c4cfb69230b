"""What Paddle prints and dumps."""

from sotlog.importing.formats.paddle import backward
from sotlog.importing.formats.paddle.reader import PaddleReader
from sotlog.importing.scanning.rules import DumpFormat, Reader

READERS: list[type[Reader]] = [PaddleReader]
DUMPS: list[DumpFormat] = [backward.DUMPS]
