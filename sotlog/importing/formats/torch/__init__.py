"""What torch.compile logs: the files of TORCH_TRACE, and the text of TORCH_LOGS."""

from sotlog.importing.formats.torch.text import TextReader
from sotlog.importing.formats.torch.trace import TraceReader
from sotlog.importing.formats.torch.trace import is_trace as is_trace
from sotlog.importing.scanning.rules import Reader

READERS: list[type[Reader]] = [TraceReader, TextReader]
