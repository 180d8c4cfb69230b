"""The compiler events of one stream, stamped with their call where the log marks calls."""

import re

from sotlog.importing.scanning.rows import LogSite, Spot
from sotlog.importing.scanning.stream import Stream
from sotlog.logtext.paddle.codes import Code

FRAMEWORK = "paddle"
REPORT = LogSite(FRAMEWORK, "report")
# A log that has shown no report after so many events is taken to have none.
_LONGEST_FIRST_CALL = 20_000


def ends_in_cut_number(record: re.Match[str]) -> bool:
    """Paddle prints more after every count and name, so one that ends the log may lack digits."""
    return record.end() == len(record.string) and record.string[-2].isdigit()


class Events:
    """A report follows each call, so only the first report shows that calls are marked at all.

    Until then events wait, and keep their place among the log lines.
    """

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.call: int | None = None
        self._waiting: list[tuple[str, Spot, dict[str, object]]] | None = []

    def add(self, kind: str, at: Spot, /, **fields: object) -> None:
        self.add_to(self.call, kind, at, fields)

    def add_to(self, call: int | None, kind: str, at: Spot, fields: dict[str, object]) -> None:
        process = self._stream.process
        if self._waiting is None:
            process.event(kind, at, call=call, **fields)
            return
        self._waiting.append((kind, at, fields | {"seq": process.reserve_seq()}))
        if len(self._waiting) > _LONGEST_FIRST_CALL:
            self.release(None)

    def end_call(self) -> int:
        """Returns the index of the call that ended."""
        ended = self.call or 0
        self.release(ended)
        self.call = ended + 1
        return ended

    def release(self, call: int | None) -> None:
        waiting, self._waiting = self._waiting, None
        for kind, at, fields in waiting or ():
            self.add_to(call, kind, at, fields)

    def place(self, code: Code | None) -> dict[str, object]:
        if code is None:
            return {}
        file = self._stream.run.stored_path(code.file)
        return {"function": code.function, "file": file, "line": code.line}

    def add_compile(self, at: Spot, code: Code | None, compile_id: int | None) -> None:
        self.add(
            "compile",
            at,
            compile_id=compile_id,
            native_id=code and code.name,
            framework=FRAMEWORK,
            mode="bytecode",
            continuation=code and code.is_generated,
            **self.place(code),
        )
