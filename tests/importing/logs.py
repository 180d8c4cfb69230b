"""Imports logs for the tests: into a store, or in memory where many cases must be quick."""

import collections
import functools
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from xopen import xopen

import sotlog
from sotlog.importing.files import find_files
from sotlog.importing.formats import FORMATS
from sotlog.importing.scanning.logs import LogReader
from sotlog.importing.scanning.rows import ImportedRun
from sotlog.importing.text import source
from tests.harness import ROOT, Project

FIXTURES = Path(__file__).parent / "fixtures"
# Where the fixtures' jobs ran.
JOB_FOLDER = "/home/user/project"
# A larger corpus, with public logs among it, that is not part of the project.
CORPUS = ROOT.parent / "shared" / "samples"
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus of logs is not here")


def text_of(path):
    with xopen(path, "rb", threads=0) as file:
        return file.read().decode()


def imported(folder, *paths, root=JOB_FOLDER, **options):
    """A project in `folder` whose latest run is that import. Its result is in `.result`."""
    project = Project(folder)
    project.result = sotlog.import_logs(paths, store=project.store, root=root, **options)
    return project


def problems(result):
    return [entry for entry in result["account"] if entry["outcome"] in ("warning", "unreadable")]


class Scanned:
    """The rows of an import by kind, before they are masked and written."""

    def __init__(self, *paths, chunk=source.CHUNK):
        self.run = run = ImportedRun(JOB_FOLDER)
        with mock.patch.object(source, "CHUNK", chunk):
            LogReader(run, FORMATS, "utf-8-sig", lambda *_: None).read(find_files(map(str, paths)))
        self.account = run.account.entries()
        self.rows = collections.defaultdict(list)
        for batch in run.take_batches():
            for kind, rows in batch.events.items():
                self.rows[kind] += [row | {"rank": batch.rank} for row in rows]
            for values in zip(*batch.logs, strict=True):
                row = dict(zip(batch.logs._fields, values, strict=True))
                self.rows["log"].append(row.pop("site")._asdict() | row | {"rank": batch.rank})

    def column(self, kind, *names):
        return [
            tuple(map(row.get, names)) if names[1:] else row.get(*names) for row in self.rows[kind]
        ]

    def lines(self, outcome=None):
        wanted = [outcome] if outcome else ["read", "passed over", "unreadable"]
        return sum(entry.count for entry in self.account if entry.outcome in wanted)


def scanned(content, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "job.log"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Scanned(path, **options)


# A log of each format, for what holds for all of them.
EXAMPLES = [
    "torch/baseline.trace.zst",
    "torch/regressed.txt.zst",
    "paddle/regressed.mixed.txt.gz",
    "paddle/clean_mlp.glog3.txt.gz",
    "paddle/branchy.serialized.txt.gz",
    "paddle/control_flow.print_ir.paddle300.txt.gz",
    "mindspore/regressed/stderr.log.gz",
    "mindspore/recompile_v2_7/stderr.log.gz",
    "mindspore/nested_inline_verbose/stdout.log.gz",
    "mindspore/clean_timings/stderr.log.gz",
]


@functools.cache
def example(name):
    return text_of(FIXTURES / name)
