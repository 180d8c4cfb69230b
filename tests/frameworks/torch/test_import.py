"""A recording, and the import of the trace and the text that the same process wrote."""

import shutil
from pathlib import Path

import pytest

import sotlog
from tests.harness import Project

pytestmark = pytest.mark.torch

SCRIPTS = Path(__file__).parent / "scripts"
# A log names a method without its class.
NAME = "regexp_extract(function, '[^.]*$') AS name"
IN_BOTH = (
    f"SELECT {NAME}, file, line, source_line, category, reason, native_type, trigger "
    "FROM graph_breaks",
    f"SELECT {NAME}, file, line, cause, guard, subject, expected, versions FROM recompiles",
    f"SELECT {NAME}, file, line, category, reason, detail FROM fallbacks",
    "SELECT expression, failed, version FROM guards",
    "SELECT subgraph, op, result_types, file, line FROM ops WHERE stage = 'captured'",
)
IN_A_TRACE = (
    f"SELECT {NAME}, file, line, native_id, continuation, status, duration_ms FROM compiles",
    f"SELECT name, {NAME}, line, op_num, fingerprint, compile_id FROM subgraphs",
    "SELECT subgraph, stage, dialect, hash, text FROM ir",
    "SELECT name, parent, duration_ms, compile_id FROM phases",
    f"SELECT {NAME}, change, expression, source, value, file, line FROM symbols",
    "SELECT cache, hit, reason, key FROM cache_lookups",
    "SELECT key, value FROM settings WHERE key LIKE '%.config.%' OR key IN ('torch', 'python')",
    "SELECT file, line FROM guards WHERE file NOT LIKE 'torch/%'",
)


@pytest.fixture(
    scope="module",
    params=["regressed/train.py", "breaks.py", "versions.py", "dynamic.py", "failure.py"],
)
def project(request, tmp_path_factory):
    project = Project(shutil.copytree(SCRIPTS, tmp_path_factory.mktemp("torch") / "scripts"))
    folder = project.folder
    done = project.python(
        request.param,
        SOTLOG_RUN="live",
        PYTHONPATH=folder,
        TORCH_TRACE=folder / "trace",
        TORCH_LOGS="graph_breaks,recompiles,graph_code,guards",
    )
    (folder / "stderr.txt").write_text(done.stderr)
    project.cli("import", "trace", "--name", "trace")
    project.cli("import", "stderr.txt", "--name", "text")
    project.has_failures = request.param == "failure.py"
    return project


@pytest.mark.parametrize("sql", [*IN_BOTH, *IN_A_TRACE])
def test_the_trace_gives_the_rows_of_the_recording(project, sql):
    assert project.rows("FROM compiles", "live")
    assert project.tuples(sql, "trace") == project.tuples(sql, "live")


@pytest.mark.parametrize("sql", IN_BOTH)
def test_the_text_gives_them_too(project, sql):
    assert project.tuples(sql, "text") == project.tuples(sql, "live")


def test_the_diff_finds_nothing_between_them(project):
    # The text does not say that a compile failed.
    for run in ("trace",) if project.has_failures else ("trace", "text"):
        for pair in (("live", run), (run, "live")):
            report = sotlog.open(project.store).diff(*pair)
            assert (report["findings"], report["settings"], report["warnings"]) == ([], [], [])


def test_an_isolated_compile_is_no_recompile(tmp_path):
    source = """
        import torch
        def f(x): return x + 1
        for size in (2, 3):
            torch.compile(f, backend="eager", isolate_recompiles=True)(torch.ones(size))
    """
    project = Project(tmp_path)
    project.record(source, TORCH_TRACE=tmp_path / "trace")
    project.cli("import", "trace")
    assert project.column("SELECT native_id FROM compiles") == ["0/0", "0/1"] * 2
    assert project.rows("FROM recompiles") == []


def test_a_break_in_a_generator_is_placed_there(tmp_path):
    source = """\
        import torch
        def parts(x):
            yield x + 1
            if x.sum() > 0:
                yield x
        def loop(x):
            for part in parts(x):
                x = x + part
            return x
        def expression(x):
            return sum(
                x * x.sum().item() for _ in range(2)
            )
        for f in (loop, expression):
            torch.compile(f, backend="eager")(torch.ones(2))
    """
    project = Project(tmp_path)
    switches = {"TORCH_TRACE": tmp_path / "trace", "TORCH_LOGS": "graph_breaks,dynamo"}
    done = project.record(source, SOTLOG_RUN="live", **switches)
    (tmp_path / "stderr.txt").write_text(done.stderr)
    project.cli("import", "trace", "--name", "trace")
    project.cli("import", "stderr.txt", "--name", "text")
    for run in ("live", "trace", "text"):
        sites = project.tuples("SELECT function, line FROM graph_breaks", run)
        assert sites == [("parts", 4), ("expression", 12)], run
    for run in ("live", "trace"):
        assert project.column("SELECT frame_line FROM graph_breaks", run) == [7, 11], run
