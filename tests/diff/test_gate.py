import json

import pytest

import sotlog
from tests.diff.runs import compiling, fallback, graph, graph_break, recompile, source, write
from tests.harness import Project

LIBRARY = {"function": "attend", "file": "lib/ops.py"}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("gate"))
    old = [compiling(graph("p", 100), graph_break("a.item()"), ms=1000), fallback("too_small")]
    new = [
        compiling(graph("q", 108), ms=1300),
        *[recompile()] * 2,
        graph_break("if ```<b>:", category="other", **LIBRARY),
    ]
    write(project, "old", old)
    write(project, "new", new)
    write(project, "empty", [])
    return project


@pytest.mark.parametrize(
    ("rule", "tripped"),
    [
        ("break_sites", True),  # One was mended, and that does not pay for the new one.
        ("break_sites+1", False),
        ("Break-Sites > 0", True),
        ("breaks>1", False),
        ("recompiles", True),
        ("recompiles+1", True),
        ("recompiles>+2", False),
        ("recompiles+500%", True),
        ("fallbacks", False),
        ("op_num+5%", True),
        ("op_num>10%", False),
        ("op_num>107", True),
        ("compile_time", False),
        ("compile_time+20%", True),
        ("compile_time+0.4s", False),
        ("compile_time>1200ms", True),
    ],
)
def test_rules(runs, rule, tripped):
    (verdict,) = sotlog.open(runs.store).diff("old", "new", fail_on=rule)["gate"]
    assert verdict["tripped"] is tripped


@pytest.mark.parametrize("rule", ["", "brakes", "ops+", "ops<3", "ops+3s", "ops+-1", "ops+1e999"])
def test_a_bad_rule_is_an_error(runs, rule):
    with pytest.raises(sotlog.SotlogError, match="is not a rule"):
        sotlog.open(runs.store).diff("old", "new", fail_on=[rule])


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("old new", 0),
        ("old new --exit-code", 1),
        ("new new --exit-code --fail-on break_sites,recompiles", 0),
        ("old new --fail-on fallbacks --fail-on recompiles", 1),
        ("old new --fail-on break_sites --path m.py", 0),
        ("old new --fail-on break_sites --path ./lib/", 1),
        ("old new --fail-on recompiles --path */ops.py", 0),
        ("old new --fail-on break_sites --path typo", 2),
        ("old empty --fail-on break_sites", 1),
    ],
)
def test_exit_status(runs, arguments, status):
    done = runs.cli("diff", *arguments.split(), status=status)
    assert (" -> " in done.stdout) == (status != 2)


def test_one_run_is_gated_without_a_baseline(runs):
    assert (
        "FAILED recompiles: 2" in runs.cli("show", "new", "--fail-on=recompiles", status=1).stderr
    )
    assert "passed" in runs.cli("show", "new", "--fail-on=recompiles>2").stderr


def test_a_baseline_is_a_folder_from_anywhere(runs, project):
    (folder,) = runs.column("SELECT folder FROM runs", "old")
    write(project, "mine", [compiling(graph("p", 100), graph_break("a.item()"))])
    report = json.loads(project.cli("diff", folder, "mine", "--format=json", "--exit-code").stdout)
    assert (report["a"]["run"], report["findings"]) == ("old", [])


def test_markdown_keeps_source_as_text(runs):
    done = runs.cli("diff", "old", "new", "--format=md", "--fail-on=breaks", status=1)
    assert "- **Failed** breaks: 1 -\\> 1, 1 new site\n" in done.stdout
    assert "\n````python\nif ```<b>:\n````\n" in done.stdout
    assert done.stderr == "FAILED breaks: 1 -> 1, 1 new site\n"


def test_markdown_fits_a_comment(project):
    write(project, "a", [graph("p")])
    write(project, "b", [graph_break("x" * 200, function=f"f{n}") for n in range(900)])
    text = project.cli("diff", "--format=md").stdout
    assert len(text) < 65_536
    assert "more findings." in text


def test_show_and_the_phrase_agree_on_the_totals(runs):
    (row,) = runs.rows("totals", "new")
    assert {"run": "new", **sotlog.open(runs.store).show("new")["totals"]} == row


def test_a_path_counts_the_graphs_that_its_functions_are_inlined_into(compare):
    def run(op_num):
        inline = "inline", {"callee": "attend"}
        return [
            source("def attend(): ...", **LIBRARY),
            compiling(inline, graph(str(op_num), op_num)),
        ]

    (verdict,) = compare(run(10), run(12), fail_on="op_num", path="lib")["gate"]
    assert verdict == {"rule": "op_num", "tripped": True, "summary": "10 -> 12"}
