"""The times of compiles, phases and breaks are those at which they happened."""

import collections

import pytest

from sotlog.analysis.catalog import shipped_query
from tests.cli.traces import read_trace
from tests.frameworks.portable import FRAMEWORKS, vocabulary
from tests.harness import Project

SCRIPT = """
    from fw import *
    import sotlog
    @jit
    def step(x, mode):
        x = exp(x)
        if x.sum() > 0:
            x = tanh(x)
        return relu(x) if mode == "train" else exp(x)
    for n, mode in enumerate(["train", "train", "eval"]):
        sotlog.step(n)
        with sotlog.span("batch"):
            step(batch(2, 3), mode).numpy()
"""
# What gives the parts of a compile, and their kind.
PARTS = {
    "paddle": ("spans[1]", "span"),
    "mindspore": ("ir[passes]", "phase"),
    "torch": (None, "phase"),
}
# An edge is worked out from two clocks.
SLACK_US = 100


def record(project, framework, script):
    project.write(vocabulary(framework), "fw.py")
    project.record(script, SOTLOG_COLLECT=PARTS[framework][0])
    marks = collections.defaultdict(list)
    for mark in project.rows(shipped_query("_timeline/marks").sql):
        marks[mark["kind"]].append(mark | {"end_us": mark["start_us"] + (mark["duration_us"] or 0)})
    return marks


def assert_inside(inner, outer, key):
    by_key = {mark[key]: mark for mark in outer}
    assert inner
    for mark in inner:
        around = by_key[mark[key]]
        assert around["start_us"] - SLACK_US <= mark["start_us"], (mark, around)
        assert mark["end_us"] <= around["end_us"] + SLACK_US, (mark, around)


@pytest.fixture(scope="module", params=FRAMEWORKS)
def recorded(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("timeline"))
    return request.param, project, record(project, request.param, SCRIPT)


def test_each_thing_lies_inside_what_it_belongs_to(recorded):
    framework, _, marks = recorded
    compiles = marks["compile"] + marks["recompile"]
    assert marks["recompile"]
    assert_inside(marks["call"], marks["step"], "step")
    assert_inside(compiles + marks["subgraph"], marks["call"], "call")
    assert_inside(marks["graph_break"], compiles, "compile_id")
    if framework != "paddle":
        assert_inside(marks["phase"], compiles, "compile_id")


def test_a_break_has_the_time_at_which_tracing_stopped(recorded):
    _, _, marks = recorded
    ends = {mark["compile_id"]: mark["end_us"] for mark in marks["compile"] + marks["recompile"]}
    first = min(marks["graph_break"], key=lambda mark: mark["start_us"])
    # The graph before the break is compiled after it, which takes milliseconds.
    assert first["start_us"] < ends[first["compile_id"]] - 1000


def test_the_trace_nests_on_one_lane(recorded):
    framework, project, marks = recorded
    project.cli("export", "-o", "trace.json")
    events = read_trace(project.folder / "trace.json")
    assert len(events) == sum(map(len, marks.values()))
    slices = [event for event in events if event["ph"] == "X"]
    assert {event["track"] for event in slices} == {"steps", "main thread"}
    compiles = [event for event in slices if event["cat"] in ("compile", "recompile")]
    assert {tuple(event["parents"][:2]) for event in compiles} == {("batch", "step")}
    parts = [event for event in slices if event["cat"] == PARTS[framework][1]]
    assert any("compile step" in event["parents"] for event in parts)


@pytest.mark.parametrize(
    ("framework", "decorator"),
    [
        ("paddle", "paddle.jit.to_static(full_graph=True)"),
        pytest.param("mindspore", "mindspore.jit(capture_mode='ast')", marks=pytest.mark.mindspore),
    ],
)
def test_times_in_ast_mode(project, framework, decorator):
    script = f"""
        from fw import *
        @{decorator}
        def step(x):
            return tanh(exp(x))
        for rows in (2, 3):
            step(batch(rows, 3)).numpy()
    """
    marks = record(project, framework, script)
    compiles = marks["compile"] + marks["recompile"]
    assert len(compiles) == 2
    assert_inside(compiles + marks["subgraph"], marks["call"], "call")
    if framework == "mindspore":
        assert_inside(marks["phase"], compiles, "compile_id")


@pytest.mark.mindspore
def test_tables_export_beside_numpy_1(project):
    project.record("import sotlog; sotlog.get_logger().info('hello')")
    assert "Wrote 1 row" in project.cli("export", "--table", "logs", "-o", "logs.parquet").stderr
