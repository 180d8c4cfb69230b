"""The formats that an import recognises. Any of them may be mixed in one file."""

from sotlog.importing.formats import glog, json_lines, mindspore, paddle, torch
from sotlog.importing.scanning.logs import Formats

FORMATS = Formats(
    readers=[
        *torch.READERS,
        *paddle.READERS,
        glog.GlogReader,
        *mindspore.READERS,
        json_lines.JsonLinesReader,
    ],
    dumps=[*paddle.DUMPS, *mindspore.DUMPS],
    goes_first=lambda head: torch.is_trace(head) or mindspore.has_native_records(head),
)
