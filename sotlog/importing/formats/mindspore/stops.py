"""The rows of breaks and fallbacks.

A break's record has lines, and no names. The function of a line turns up when the callee is itself
compiled, which comes next. So rows wait until a compile gets through without a break.
"""

from typing import NamedTuple

from sotlog.importing.formats.mindspore.places import Place
from sotlog.importing.scanning.places import is_user_file
from sotlog.importing.scanning.rows import ImportedRun, Process, Spot
from sotlog.logtext.mindspore.breaks import Break
from sotlog.logtext.mindspore.captures import Capture
from sotlog.logtext.mindspore.outcomes import COMPREHENSIONS

_MOST_WAITING = 100
_MOST_LINES = 20_000


class _Waiting(NamedTuple):
    kind: str
    at: Spot
    stop: Break
    start: Place
    fields: dict[str, object]


class Stops:
    def __init__(self, run: ImportedRun, process: Process) -> None:
        self._run, self._process = run, process
        self._waiting: list[_Waiting] = []
        # By file and line.
        self._functions: dict[tuple[str, int], str] = {}

    def add(
        self, kind: str, at: Spot, capture: Capture, start: Place, fields: dict[str, object]
    ) -> None:
        stop = capture.stop
        assert stop
        stack, function = list(stop.stack), start.function
        frames = [capture.root, *(frame for frame in capture.calls if frame.is_broken)]
        for index, frame in enumerate(frames[: len(stack)]):
            if index and frame.code.name not in COMPREHENSIONS:
                function = frame.code.source_name
            stack[index] = place = stack[index][0], frame.broke_at or stack[index][1]
            # A place without its stack is the innermost, so the last compile to name it is right.
            if function and place[1] > 0 and len(self._functions) < _MOST_LINES:
                self._functions[place] = function
        self._waiting.append(_Waiting(kind, at, stop._replace(stack=stack), start, fields))
        if len(self._waiting) > _MOST_WAITING:
            self.flush()

    def flush(self) -> None:
        for kind, at, stop, start, fields in self._waiting:
            self._process.event(kind, at, **self._columns(stop, start) | fields)
        self._waiting.clear()

    def _columns(self, stop: Break, start: Place) -> dict[str, object]:
        places = [
            Place(self._functions.get((file, line)), file, line if line > 0 else None)
            for file, line in stop.stack
        ]
        own = [index for index, place in enumerate(places) if is_user_file(place.file or "")]
        index = own[-1] if own else len(places) - 1
        frame = start._replace(line=None)
        if places and (stop.is_whole or places[0].function == start.function):
            frame = places[0]._replace(function=start.function or places[0].function)
        root = frame if not places or (index == 0 and stop.is_whole) else places[index]
        # Frames between that one and the innermost may be missing.
        is_unsure = not stop.is_whole and (not own or index < len(places) - 1)
        stored_path = self._run.stored_path
        stack = [frame, *places[1:]]
        return {
            **root.columns(stored_path),
            **frame.columns(stored_path, "frame_"),
            "line_unreliable": True if is_unsure or root.line is None else None,
            "source_line": (stop.sources[index] or None) if stop.sources else None,
            "category": stop.category,
            "native_type": stop.native_type,
            "stack": "\n".join(map(self._described, stack)) if stop.is_whole else None,
        }

    def _described(self, place: Place) -> str:
        where = self._run.stored_path(place.file or "") + (f":{place.line}" if place.line else "")
        return f"{where} in {place.function}" if place.function else where
