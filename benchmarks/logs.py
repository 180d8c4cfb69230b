"""Large logs for the import, made from what the real frameworks print."""

import hashlib
import itertools
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import WORKLOADS, environment
from benchmarks.overhead import MINDSPORE, PADDLE, TORCH, Setup

_SCRIPTS = Path(__file__).parent.parent / "tests/frameworks/torch/scripts"
_FRAME_ID = re.compile(r'(?<="frame_id": )\d+')
_PAYLOAD = re.compile(r'^(V.*"has_payload": ")\w+(".*\n)((?:\t.*\n)+)', re.MULTILINE)
# Sizes, line numbers and the like. Timestamps and ids have more digits, or stand in a word.
_SMALL_NUMBER = re.compile(r"(?<![\w./])[1-9]\d{1,2}(?![\w./])")


def _printed(setup: Setup, script: Path, folder: Path, *arguments: str, **variables: str) -> str:
    return subprocess.run(
        [setup.python, "-u", script, *arguments],
        cwd=folder,
        env=environment(**setup.variables, **variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=True,
    ).stdout


def torch_trace(script: str, folder: Path) -> str:
    traces = folder / f"trace-{Path(script).stem}"
    _printed(TORCH, _SCRIPTS / script, folder, TORCH_TRACE=str(traces), PYTHONPATH=str(_SCRIPTS))
    return "".join(path.read_text() for path in traces.iterdir())


def paddle_log(folder: Path, steps: int, **variables: str) -> str:
    return _printed(PADDLE, WORKLOADS / "paddle_training.py", folder, str(steps), **variables)


def mindspore_log(folder: Path, steps: int, **variables: str) -> str:
    script = WORKLOADS / "mindspore_training.py"
    return _printed(MINDSPORE[0], script, folder, str(steps), **variables)


def with_new_frames(trace: str, copy: int) -> str:
    return _FRAME_ID.sub(lambda found: str(int(found[0]) + 100 * copy), trace)


def with_new_payloads(trace: str, copy: int) -> str:
    """Every graph and every set of guards differs from all others."""

    def changed(record: re.Match[str]) -> str:
        payload = _SMALL_NUMBER.sub(lambda found: str(int(found[0]) + copy), record[3])
        payload = payload.replace("_x_", f"_x{copy}_").replace("['x']", f"['x{copy}']")
        checksum = hashlib.md5(payload[1:-1].replace("\n\t", "\n").encode()).hexdigest()
        return record[1] + checksum + record[2] + payload

    return _PAYLOAD.sub(changed, with_new_frames(trace, copy))


def as_it_is(text: str, copy: int) -> str:
    return text


def write_copies(path: Path, text: str, size: int, vary: Callable[[str, int], str]) -> Path:
    with path.open("w") as file:
        for copy in itertools.takewhile(lambda _: file.tell() < size, itertools.count()):
            file.write(vary(text, copy))
    return path
