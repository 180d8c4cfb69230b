"""The same scripts give the same rows on every framework."""

import json

import pytest

from tests.frameworks.portable import FRAMEWORKS, vocabulary
from tests.harness import Project

SCENARIOS = {
    "clean": """
        from fw import *
        def square(x):
            return x * x
        @jit
        def step(x):
            return tanh(square(exp(x)))
        for _ in range(3):
            print(step(batch(2, 3)).numpy())
    """,
    "break": """
        from fw import *
        def gate(x):
            x = exp(x)
            if x.sum() > 0:
                x = tanh(x)
            return x
        @jit
        def step(x):
            return relu(gate(x * x))
        for _ in range(3):
            print(step(batch(2, 3)).numpy())
    """,
    "recompile": """
        from fw import *
        @jit
        def step(x, mode):
            return tanh(x) if mode == "train" else exp(x)
        for rows, mode in [(2, "train"), (2, "train"), (2, "eval"), (5, "eval")]:
            print(step(batch(rows, 3), mode).numpy())
    """,
    "logging": """
        from fw import *
        import sotlog
        log = sotlog.get_logger().bind(a=1, b=2)
        @jit
        def step(x):
            x = tanh(x)
            log.unbind("a").info("one")
            log.try_unbind("z").new(c=3).info("two")
            if log.is_enabled_for(20):
                log.bind(d=4).info("three")
            return exp(x)
        step(batch(2, 3))
    """,
    "fallback": """
        from fw import *
        @jit
        def step(x, items):
            for item in items:
                x = x + exp(item)
                if x.sum() > 100:
                    break
            return tanh(x) + 1
        for _ in range(3):
            print(step(batch(2, 3), [batch(2, 3), batch(2, 3)]).numpy())
    """,
}


@pytest.fixture(scope="module", params=FRAMEWORKS)
def runs(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp(request.param))
    project.framework = request.param
    project.write(vocabulary(request.param), "fw.py")
    for name, source in SCENARIOS.items():
        assert "sotlog:" not in project.record(source, SOTLOG_RUN=name).stderr
    return project


def test_clean(runs):
    sql = "SELECT framework, mode, function, file, line, status, duration_ms > 0 FROM compiles"
    assert runs.tuples(sql, "clean") == [
        (runs.framework, "bytecode", "step", "train.py", 4, "compiled", True)
    ]
    sql = "SELECT function, op_num >= 3, fingerprint NOT NULL, calls FROM subgraphs"
    assert runs.tuples(sql, "clean") == [("step", True, True, 3)]
    sql = "SELECT function, callee, line, depth, inlined FROM inlines"
    assert runs.tuples(sql, "clean") == [("step", "square", 6, 1, True)]
    sql = "SELECT name, call FROM spans WHERE category = 'call'"
    assert runs.tuples(sql, "clean") == [("step", 0), ("step", 1), ("step", 2)]
    sql = (
        "SELECT count(*) FROM ops WHERE stage = 'captured' AND regexp_matches(op, 'tanh|exp', 'i')"
    )
    assert runs.column(sql, "clean") == [2]
    assert sorted(runs.column("SELECT function FROM sources", "clean")) == ["square", "step"]
    assert runs.column("SELECT bool_or(failed) FROM guards", "clean") == [False]
    for table in ("graph_breaks", "recompiles", "fallbacks", "blind_spots"):
        assert runs.rows(f"FROM {table}", "clean") == []


def test_a_break_in_a_callee(runs):
    sql = "SELECT function, file, line, source_line, category, frame_function FROM graph_breaks"
    site = ("gate", "train.py", 4, "if x.sum() > 0:", "control_flow")
    assert runs.tuples(sql, "break") == [(*site, "step"), (*site, "gate")]
    sql = "SELECT function, callee, inlined FROM inlines"
    assert runs.tuples(sql, "break") == [("step", "gate", False)]
    sql = "SELECT function, continuation FROM compiles WHERE status = 'compiled'"
    assert runs.tuples(sql, "break") == [
        ("step", False),
        ("gate", False),
        ("gate", True),
        ("step", True),
    ]
    assert runs.rows("FROM recompiles", "break") == []


def test_recompiles(runs):
    sql = "SELECT function, cause, subject, expected, actual FROM recompiles"
    value, shape = runs.tuples(sql, "recompile")
    assert value == ("step", "value", "mode", "'train'", "'eval'")
    assert shape[:2] == ("step", "shape")
    assert shape[2].startswith("x.shape")
    assert runs.column("SELECT count(*) FROM subgraphs", "recompile") == [3]


def test_a_fallback(runs):
    sql = "SELECT function, line, category FROM fallbacks"
    assert runs.tuples(sql, "fallback") == [("step", 6, "break_in_loop")]
    assert runs.column("SELECT status FROM compiles", "fallback") == ["fallback"]


def test_log_calls_leave_the_graph_whole(runs):
    sql = "SELECT message, fields, line FROM logs WHERE source = 'sotlog'"
    assert [
        (text, json.loads(fields), line) for text, fields, line in runs.tuples(sql, "logging")
    ] == [
        ("one", {"b": 2}, 7),
        ("two", {"c": 3}, 8),
        ("three", {"a": 1, "b": 2, "d": 4}, 10),
    ]
    assert runs.column("SELECT op_num FROM subgraphs", "logging") == [2]


def test_the_tree(runs):
    def outline(node):
        return node["kind"], node["line"], [outline(child) for child in node["children"]]

    (tree,) = json.loads(runs.cli("show", "break", "--tree", "--format=json").stdout)
    step, gate = tree["functions"]
    assert (step["function"], gate["function"]) == ("step", "gate")
    assert outline(step["children"][0]) == (
        "compile",
        7,
        [("inline", 9, [("graph_break", 4, [])]), ("subgraph", 7, [])],
    )
    assert [(row["category"], row["sites"]) for row in tree["reasons"]] == [("control_flow", 1)]


def test_doctor(runs):
    checks = {row["check"]: row for row in json.loads(runs.cli("doctor", "--format=json").stdout)}
    assert checks[runs.framework]["status"] == checks["switch"]["status"] == "ok"
    assert checks[runs.framework]["hooks"]
    assert checks["store"]["detail"].startswith(str(runs.store))
