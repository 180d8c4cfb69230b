"""The user's source code, as it was when it ran."""

import functools
import linecache
import os
import time
import warnings
from collections.abc import Iterator
from types import CodeType

from sotlog.recording.masking import masker
from sotlog.recording.origins import Origin
from sotlog.recording.recorder import Recording, text_hash
from sotlog.recording.secret_names import RANDOM_LOOKING
from sotlog.recording.session import session


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _compiles_to(lines: list[str], code: CodeType) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return code in _nested(compile("".join(lines), "", "exec", dont_inherit=True))
    except (SyntaxError, ValueError):
        return False


def _file_lines(code: CodeType) -> list[str]:
    """No lines if the file was edited under the running program."""
    lines = linecache.getlines(code.co_filename)
    started_ns = session.run.manifest.started_ns if session.run else time.time_ns()
    try:
        edited = os.stat(code.co_filename).st_mtime_ns > started_ns
    except OSError:  # A notebook cell.
        return lines
    return [] if edited and not _compiles_to(lines, code) else lines


def source_line(origin: Origin) -> str | None:
    lines, line = _file_lines(origin.code), origin.line
    return lines[line - 1].strip() if line and line <= len(lines) else None


def _function_text(code: CodeType) -> str:
    ends = [end for nested in _nested(code) for _, end, _, _ in nested.co_positions() if end]
    return "".join(_file_lines(code)[code.co_firstlineno - 1 : max(ends, default=0)])


@functools.lru_cache(maxsize=1024)
def learn_literals(code: CodeType) -> None:
    """Those that the source shows to be secrets. Logs and graphs quote them without a name."""
    strings = [item for inner in _nested(code) for item in inner.co_consts if type(item) is str]
    # An ordinary word would be masked wherever it occurs.
    if literals := [item for item in strings if RANDOM_LOOKING.fullmatch(item) and " " not in item]:
        text = _function_text(code)
        masked = masker.mask(text, is_code=True)
        for literal in literals:
            if text.count(literal) > masked.count(literal):
                masker.learn(literal)


def record_source(recording: Recording, code: CodeType) -> None:
    """Keep one function. The rest of its file is none of the compiler's business."""
    if not recording.is_first((code.co_filename, code)):
        return
    if text := _function_text(code):
        place = Origin(code, code.co_firstlineno).columns()
        recording.event("source", {**place, "hash": text_hash(text), "text": text})
