"""Pages of runs with several processes, or with one that died."""

import json
import shlex

import pytest

from tests.report.browser import opened
from tests.report.pages import page_of

pytestmark = pytest.mark.browser

JOB = """
import json, os, subprocess, sys, sotlog

if sys.argv[1] == "worker":
    for kind, fields in json.loads(sys.argv[2]):
        sotlog.emit(kind, **fields)
else:
    sotlog.get_logger().info("begin")
    for rank, events in json.loads(sys.argv[1]):
        own = {} if rank is None else {"RANK": str(rank), "WORLD_SIZE": "2"}
        command = [sys.executable, __file__, "worker", json.dumps(events)]
        subprocess.run(command, env=os.environ | own, check=True)
"""


def record(project, *workers):
    project.record(JOB, json.dumps(workers))


def compiled(function):
    own = {"function": function, "compile_id": 0}
    return [
        ("compile", own | {"status": "compiled", "duration_ms": 1}),
        ("subgraph", own | {"name": "g"}),
        ("ir", {"subgraph": "g", "stage": "captured", "text": f"IR of {function}"}),
    ]


def test_namesakes_of_one_rank_are_told_apart(browser, project):
    record(project, (0, compiled("train")), (0, compiled("evaluate")))
    with opened(browser, page_of(project)) as report:
        for function in ("train", "evaluate"):
            report.go("#tree").click(f".tree:has-text('{function}') a")
            assert report.texts(".listing .text") == [f"IR of {function}"]
        pids = sorted(row["pid"] for row in project.rows("FROM compiles"))
        tracks = sorted(text.strip() for text in report.go("#timeline").texts(".ytick"))
        assert tracks == sorted(f"rank 0, pid {pid} compiles" for pid in pids)


@pytest.mark.parametrize(("rank", "function"), [(0, "train"), (1, "evaluate")])
def test_the_command_for_missing_ir_prints_that_of_the_rank(
    browser, project, monkeypatch, rank, function
):
    monkeypatch.setattr("sotlog.report.limits.IR_CHARACTERS", 0)
    record(project, (0, compiled("train")), (1, compiled("evaluate")))
    with opened(browser, page_of(project, rank=rank), "#subgraph/g") as report:
        _, *arguments = shlex.split(report.texts(".empty code")[0])
    assert project.cli(*arguments).stdout.rstrip().endswith(f"IR of {function}")


def test_it_names_the_ranks_that_it_leaves_out(browser, project):
    record(project, (None, compiled("prepare")), (0, compiled("f")), (1, compiled("f")))
    run = project.rows("FROM runs")[0]["run_id"]
    with opened(browser, page_of(project)) as report:
        assert [text.split("leave out ")[1] for text in report.texts(".plain li")] == [
            f"rank 1. sotlog report {run} --rank 1 shows that one.",
            "processes without a rank. SQL has them, where rank IS NULL.",
        ]


def test_a_rank_that_compiles_nothing_has_its_backward_graph(browser, project):
    record(project, (0, [("grad_node", {"graph": "g", "node": 0, "name": "MeanGradNode"})]))
    with opened(browser, page_of(project), "#backward") as report:
        assert report.texts(".node text") == ["MeanGradNode"]


@pytest.mark.parametrize(
    ("ending", "status", "first"), [("1 / 0", 1, "Errors"), ("", 0, "Problems")]
)
def test_a_run_that_died_opens_with_why(browser, project, ending, status, first):
    project.record(f"import sotlog\nsotlog.get_logger().error('bad')\n{ending}", status=status)
    with opened(browser, page_of(project)) as report:
        headings = [text.replace(",", "").split()[0] for text in report.texts("h2")]
    assert (headings[0], set(headings)) == (first, {"Errors", "Problems"})
