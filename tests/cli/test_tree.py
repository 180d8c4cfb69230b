import json

import pytest

from tests.harness import Project

RUN = """
    import os, sotlog
    emit, net = sotlog.emit, dict(function="Net.forward", file="m.py")
    for number in range(3):
        this = dict(compile_id=number)
        emit("compile", **this, **net, line=9, status="compiled", duration_ms=10)
        if number:
            values = dict(expected=str(number - 1), actual=str(number))
            emit("recompile", **this, **net, cause="value", subject="n", **values)
        emit("subgraph", **this, **net, name=f"g{number}", op_num=4, calls=1)
    for _ in range(12):
        emit("inline", compile_id=0, **net, line=10, callee="Block", depth=1, inlined=True)
    emit("inline", compile_id=0, **net, line=11, callee="head", depth=1, inlined=False)
    line = 3 + int(os.environ["RANK"])
    emit("graph_break", compile_id=0, function="head", file="m.py", line=line,
         source_line="x.item()", category="host_read", reason="Reads \\x1b[31m<x>.")
    emit("subgraph", function="loose", name="g9")
"""


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("tree"))
    for rank in (0, 1):
        project.record(RUN, RANK=rank, SOTLOG_RUN_ID="job")
    return project


def test_what_is_alike_is_folded(ranks):
    done = ranks.cli("show", "--tree")
    assert done.stdout.split("\n\n")[:2] == [
        "Net.forward, m.py:9, 3 compiles in 30 ms\n"
        "|- compile\n"
        "|  |- line 10 inlines Block  (x12)\n"
        "|  |- line 11 cannot inline head\n"
        "|  |  `- break at m.py:3: Reads \\x1b[31m<x>.\n"
        "|  |         x.item()\n"
        "|  `- subgraph g0: 4 ops, 1 call\n"
        "`- recompile because the value of n changed from 0 to 1  (x2)\n"
        "   `- subgraph g1, g2: 4 ops, 2 calls  (x2)",
        "loose\n`- subgraph g9",
    ]
    assert "rank 0" in done.stderr


def test_reasons(ranks):
    (tree,) = json.loads(ranks.cli("show", "--tree", "--format=json").stdout)
    assert [(row["kind"], row["category"], row["count"]) for row in tree["reasons"]] == [
        ("recompile", "value", 2),
        ("graph_break", "host_read", 1),
    ]


def test_another_rank(ranks):
    assert "break at m.py:4" in ranks.cli("show", "--tree", "--rank", "1").stdout
    assert "Those that did: 0, 1." in ranks.cli("show", "--tree", "--rank", "2", status=2).stderr
