"""One run of real Paddle, recorded live and imported from what it printed."""

import subprocess
import sys
from pathlib import Path

import pytest

import sotlog
from tests.harness import TIMEOUT_S, Project, clean_environment

SCRIPTS = Path(__file__).parent / "scripts"
PROGRAM = """
    import runpy
    import paddle

    for script in ("branchy.py", "unsupported.py", "shapes.py", "clean_mlp.py"):
        runpy.run_path(script)

    def mix(x):
        for _ in range(4):
            x = paddle.tanh(x) * 1.5 + x
        return x

    def pair(x):
        yield x + 1
        yield x * 2

    @paddle.jit.to_static(full_graph=False)
    def versions(x, name, api_key):
        return mix(x) * len(name) if api_key != "" else x

    @paddle.jit.to_static(full_graph=False)
    def talks(x):
        parts = [mix(part) for part in pair(x)]
        print("no newline", end="")
        return mix(parts[0]).numpy().tolist()

    for length in range(21):
        versions(paddle.ones([2]), "a" * length, "hunter2" * 2)
    talks(paddle.ones([2]))
"""
SWITCHES = {
    "SOT_LOG_LEVEL": "3",
    "SOT_COLLECT_INFO": "subgraph_info[details],breakgraph_reason,compile_count",
    "FLAGS_print_ir": "1",
    "TRANSLATOR_VERBOSITY": "1",
}
# A log names no classes.
NAME = "regexp_extract({0}, '[^.]*$')".format
AGREED = {
    "compiles": f"compile_id, {NAME('function')}, file, continuation, status, mode, framework",
    "compiles WHERE NOT continuation": "compile_id, line",
    "subgraphs": f"name, {NAME('function')}, file, op_num, calls, compile_id",
    "subgraphs JOIN ir ON subgraph = name WHERE stage = 'captured'": "name, ir.fingerprint",
    "graph_breaks": "compile_id, function, file, line, category, reason, trigger, native_type, "
    "frame_function, frame_file",
    "fallbacks": "compile_id, function, file, category, regexp_replace(reason, ' \\(10\\)', ''), "
    "detail, native_type",
    "recompiles": "compile_id, function, cause, guard, subject, expected, versions",
    "guards": f"compile_id, {NAME('function')}, expression, failed, version",
    "inlines": f"compile_id, {NAME('function')}, {NAME('callee')}, file, depth, inlined, reason",
    "ir WHERE stage IN ('traced', 'captured')": "subgraph, stage, dialect, text",
    "ir WHERE stage LIKE '%_passes'": "subgraph, stage, fingerprint",
}


def run_and_import(project, source, *dumps, **variables):
    with open(project.folder / "job.log", "w") as log:
        subprocess.run(
            [sys.executable, project.write(source, "job.py")],
            cwd=project.folder,
            env=clean_environment(SOTLOG="1", SOTLOG_RUN="live", **variables),
            stdout=log,
            stderr=log,
            timeout=TIMEOUT_S,
            check=True,
        )
    paths = [project.folder / name for name in ("job.log", *dumps)]
    return sotlog.import_logs(paths, store=project.store, root=str(project.folder), name="log")


@pytest.fixture(scope="module", params=["1", ""], ids=["unbuffered", "buffered"])
def job(tmp_path_factory, request):
    project = Project(tmp_path_factory.mktemp("import"))
    for script in SCRIPTS.glob("*.py"):
        project.write(script.read_text(), script.name)
    project.result = run_and_import(
        project, PROGRAM, SOTLOG_COLLECT="ir[passes]", PYTHONUNBUFFERED=request.param, **SWITCHES
    )
    return project


def both(project, query):
    return project.tuples(query, "live"), project.tuples(query, "log")


@pytest.mark.parametrize("table", AGREED)
def test_tables_agree(job, table):
    live, imported = both(job, f"SELECT {AGREED[table]} FROM {table} ORDER BY ALL")
    assert live
    assert imported == live


def test_subgraphs_ran_in_the_same_order(job):
    live, imported = both(job, "SELECT subgraph FROM subgraph_calls ORDER BY seq")
    assert imported == live


def test_messages_agree(job):
    query = "SELECT source, level, verbosity, message FROM logs WHERE logger = 'sot' ORDER BY seq"
    live, imported = both(job, query)
    assert len(live) > 1000
    assert imported == live


def test_lines_that_are_not_marked_are_true(job):
    for table in ("graph_breaks", "fallbacks"):
        trusted = f"SELECT compile_id, line FROM {table} WHERE line_unreliable IS NOT true"
        live, imported = both(job, trusted)
        assert set() < set(imported) < set(live)
    live, imported = both(job, "SELECT compile_id, callee, line FROM inlines WHERE line > 0")
    assert set() < set(imported) < set(live)


def test_all_was_read_and_the_secret_is_masked(job):
    assert {entry["outcome"] for entry in job.result["account"]} == {"read", "passed over"}
    assert "hunter2hunter2" in (job.folder / "job.log").read_text()
    assert "hunter2hunter2" not in job.everything_stored()


def test_backward_dumps_agree(project):
    source = """
        import paddle

        x = paddle.ones([2, 3])
        x.stop_gradient = False
        with paddle.utils.capture_backward_subgraph_guard("dump", True):
            h = paddle.tanh(x)
            h = paddle.sqrt(h * 0) * h
            loss = h.sum()
        loss.backward()
    """
    run_and_import(project, source, "dump", SOTLOG_COLLECT="backward[grads]")
    nodes = "SELECT node, name, op, next_ids, next_nodes FROM grad_nodes"
    live, imported = both(project, f"{nodes} WHERE op IS NOT NULL ORDER BY node")
    assert len(live) == 5
    assert imported == live
    places = "SELECT file, line FROM grad_nodes WHERE op IS NOT NULL ORDER BY node"
    assert project.tuples(places, "log") == [("job.py", line) for line in (8, 7, 7, 6, 7)]
    live, imported = both(
        project,
        """SELECT node, name, shape, dtype, round(norm, 4)::TEXT, nan_count, inf_count, is_origin
        FROM gradients WHERE node IS NOT NULL ORDER BY ALL""",
    )
    assert [row[1] for row in live if row[-1]] == ["SqrtGradNode"]
    assert imported == live


def test_a_break_in_a_closure_and_a_symbolic_number_agree(project):
    source = """
        import paddle

        @paddle.jit.to_static(full_graph=False)
        def closure(x):
            twice = lambda: x * 2
            return twice() if x.sum() > 0 else x

        @paddle.jit.to_static(full_graph=False)
        def scaled(x, n):
            return x * n

        closure(paddle.ones([2]))
        for n in (1, 2):
            scaled(paddle.ones([2]), n)
    """
    run_and_import(project, source, SOT_LOG_LEVEL="3")
    live, imported = both(project, "SELECT reason FROM fallbacks WHERE category != 'too_small'")
    assert "co_cellvars" in live[0][0]
    assert imported == live
    live, imported = both(project, "SELECT expression FROM guards ORDER BY ALL")
    assert ("frame.f_locals['n'] >= 1",) in live
    assert imported == live


@pytest.mark.parametrize("level", "23")
def test_a_compile_whose_error_the_program_catches_has_failed(project, level):
    source = """
        import contextlib
        import paddle

        @paddle.jit.to_static(full_graph=False)
        def product(x):
            return paddle.matmul(x, paddle.ones([5, 7]))

        @paddle.jit.to_static(full_graph=False)
        def no_ops(x):
            return x

        for width in (3, 3, 5, 4):
            with contextlib.suppress(Exception):
                product(paddle.ones([2, width], "float32"))
        no_ops(paddle.ones([2]))
        no_ops(paddle.ones([2]))
    """
    run_and_import(project, source, SOT_LOG_LEVEL=level, SOT_ALLOW_DYNAMIC_SHAPE="0")
    live, imported = both(project, "SELECT status FROM compiles ORDER BY compile_id")
    assert [status for (status,) in live] == ["failed", "failed", "skipped", "failed", "skipped"]
    assert imported == live


def test_the_line_before_an_unknown_instruction_is_not_passed_off_as_its_own(project):
    source = """
        import paddle

        def callee(x):
            return [
                x * k
                for k in (1, 2)
            ]

        @paddle.jit.to_static(full_graph=False)
        def calls(x):
            return callee(x)

        @paddle.jit.to_static(full_graph=False)
        def imports(x):
            x = x + 1
            import math
            return x * math.pi

        calls(paddle.ones([2]))
        imports(paddle.ones([2]))
    """
    run_and_import(project, source, SOT_LOG_LEVEL="3")
    stops = "FROM (FROM graph_breaks UNION ALL BY NAME FROM fallbacks) WHERE reason LIKE 'opcode%'"
    live, imported = both(project, f"SELECT line, line_unreliable {stops} ORDER BY line")
    assert [line for line, _ in live] == [4, 16]
    assert imported == [(6, True), (16, True)]
