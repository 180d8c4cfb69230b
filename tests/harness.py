"""Runs real programs in a folder of their own, and reads what they recorded."""

import contextlib
import glob
import json
import os
import re
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import sotlog

ROOT = Path(__file__).parent.parent
# Paddle has no build for the newest Python, so `make` gives it an environment beside this one.
PADDLE_PYTHON = f"{sys.prefix}-paddle/bin/python"
TIMEOUT_S = 180
# A program waits two seconds for its helpers, and a loaded machine may need longer.
PATIENT = f"from sotlog.recording import helpers; helpers.LONGEST_WAIT_S = {TIMEOUT_S}"
_FOREIGN = ("SOT", "PADDLE_", "SLURM_", "TORCH", "MS_", "RANK", "FLAGS_", "GLOG_", "COLUMNS")


def clean_environment(**variables):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}
    given = {name: str(value) for name, value in variables.items() if value is not None}
    return kept | given


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def without_noise(text):
    """Times, thread ids and addresses differ between any two runs."""
    return re.sub(r"\d{4} [\d:.]+ +\d+|[\d:]{8},\d+|0x[0-9a-f]+|\d{12,}|object_\d+", "", text)


class Project:
    def __init__(self, folder, interpreter=sys.executable):
        self.folder = folder
        self.interpreter = interpreter
        self.store = folder / ".sotlog"

    def write(self, source, name="train.py"):
        """The source's first line is line 1."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source).lstrip("\n"), "utf-8")
        return name

    def start(self, *arguments, **variables):
        return subprocess.Popen(
            [self.interpreter, *arguments],
            cwd=self.folder,
            env=clean_environment(**{"SOTLOG": "1", **variables}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def python(self, *arguments, status=0, **variables):
        with self.start(*arguments, **variables) as child:
            try:
                stdout, stderr = child.communicate(timeout=TIMEOUT_S)
            finally:
                child.kill()
        assert child.returncode == status, stderr
        # A sealer that outlives the program would move files under the test.
        wait_until(lambda: not self._is_being_sealed())
        return subprocess.CompletedProcess(arguments, child.returncode, stdout, stderr)

    def _is_being_sealed(self):
        wanted = b"\0sotlog.storage.seal\0" + os.fsencode(self.store)
        for command in glob.glob("/proc/[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if wanted in Path(command).read_bytes():
                    return True
        return False

    def record(self, source, *arguments, **options):
        return self.python(self.write(source), *arguments, **options)

    def cli(self, *arguments, status=0, **variables):
        return self.python(
            "-m", "sotlog", *arguments, status=status, **{"SOTLOG": None, **variables}
        )

    def rows(self, text, run=()):
        return sotlog.open(self.store).query(text, run).to_pylist()

    def tuples(self, text, run=()):
        return [tuple(row.values()) for row in self.rows(text, run)]

    def column(self, text, run=()):
        return [value for (value,) in self.tuples(text, run)]

    def fields(self):
        return [json.loads(text) for text in self.column("SELECT fields FROM logs")]

    def journals(self):
        """Without the hidden, empty draft that a process leaves if it dies while opening one."""
        return sorted(self.store.glob("*/journal/[!.]*.jsonl"))

    def everything_stored(self):
        """All that the store holds, decoded: a search of compressed bytes would find nothing."""
        import pyarrow.parquet

        files = [path for path in self.store.rglob("*") if path.is_file()]
        assert files
        return "\n".join(
            str(pyarrow.parquet.read_table(path).to_pylist())
            if path.suffix == ".parquet"
            else path.read_text()
            for path in files
        )
