"""The files among logs that must not be read as logs."""

import collections
import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from xopen import xopen

from sotlog.importing.files import LogFile
from sotlog.recording.masking import masker

# paddle.distributed.launch writes each rank's environment twice.
_ENVIRONMENT = re.compile(r"envlog\.\d+|(?P<json>backup_env\.\d+\.json)")
_VARIABLE = re.compile(r"^(\w+)=(.*)", re.MULTILINE)
# glog writes each record to the file of its level, and to those of all lower levels.
_GLOG_LEVELS = ("INFO", "WARNING", "ERROR", "FATAL")
_GLOG_FILE = re.compile(rf"(.*\.log\.)({'|'.join(_GLOG_LEVELS)})\.[\d.-]+\.(\d+)")
_COMPRESSED = re.compile(r"\.(?:gz|zst|xz|bz2)$")


def _learn_secrets(path: str, *, is_json: bool) -> None:
    with contextlib.suppress(OSError, ValueError, AttributeError):  # It is left out anyway.
        text = Path(path).read_text("utf-8", "replace")
        variables = json.loads(text) if is_json else dict(_VARIABLE.findall(text))
        masker.learn_variables({name: str(value) for name, value in variables.items()})


def _of_higher_levels(files: Sequence[LogFile]) -> Iterator[LogFile]:
    by_process = collections.defaultdict(list)
    for file in files:
        if found := _GLOG_FILE.match(os.path.realpath(file.path)):
            by_process[found[1], found[3]].append((_GLOG_LEVELS.index(found[2]), file))
    for alike in by_process.values():
        lowest = min(level for level, _ in alike)
        yield from (file for level, file in alike if level > lowest)


def _packed_copies(files: Sequence[LogFile]) -> Iterator[LogFile]:
    paths = {file.path for file in files}
    for file in files:
        plain = _COMPRESSED.sub("", file.path)
        if plain != file.path and plain in paths and _unpacks_to(file.path, plain):
            yield file


def _unpacks_to(packed: str, plain: str) -> bool:
    # If one cannot be read, the import will say so.
    with contextlib.suppress(Exception):
        return _digest(packed) == _digest(plain)
    return False


def _digest(path: str) -> bytes:
    with xopen(path, "rb", threads=0) as file:
        return hashlib.file_digest(file, "sha256").digest()  # type: ignore[call-overload, no-any-return]


def strays(files: Sequence[LogFile]) -> dict[LogFile, str]:
    """Each with the reason. The secrets of an environment are masked from now on."""
    found = dict.fromkeys(_of_higher_levels(files), "it repeats the log of a lower level")
    found |= dict.fromkeys(_packed_copies(files), "it is a compressed copy of another")
    for file in files:
        if not file.is_named and not file.can_be_reread:
            found[file] = "it is not a file, or is a broken link"
        elif environment := _ENVIRONMENT.fullmatch(os.path.basename(file.path)):
            _learn_secrets(file.path, is_json=bool(environment["json"]))
            found[file] = "it holds the job's environment"
    return found
