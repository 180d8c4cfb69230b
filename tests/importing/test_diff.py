"""Logs of different detail are compared on what both can show."""

import pytest

import sotlog
from tests.importing.logs import FIXTURES, imported, text_of

DETAILS = ["log1", "log2", "log5", "info", "serialized", "brief", "mixed.paddle300"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("details")
    names = [*(f"branchy.{name}" for name in DETAILS), "baseline.mixed", "regressed.mixed"]
    for name in names:
        project = imported(folder, FIXTURES / f"paddle/{name}.txt.gz", name=name)
    return project


@pytest.mark.parametrize("a", DETAILS)
def test_one_program_in_any_detail_has_no_findings(project, a):
    for b in DETAILS:
        report = sotlog.open(project.store).diff(f"branchy.{a}", f"branchy.{b}")
        if "paddle300" in (a + b) and a != b:  # Its ops have other attributes.
            report["findings"] = [f for f in report["findings"] if f["kind"] != "subgraph"]
        assert (b, report["findings"]) == (b, [])


def test_what_a_log_lacks_is_named_and_is_not_zero(project):
    store = sotlog.open(project.store)
    report = store.diff("branchy.log5", "branchy.log2", fail_on=["break_sites", "subgraphs"])
    assert report["totals"]["break_sites"] == report["totals"]["op_num"] == [None, None]
    assert report["totals"]["subgraphs"] == [4, 4]
    assert report["notes"] == [
        "Not compared, since the log of branchy.log2 lacks them: graph breaks."
    ]
    assert {row["rule"]: row["tripped"] for row in report["gate"]} == {
        "break_sites": True,
        "subgraphs": False,
    }
    assert store.show("branchy.log2")["totals"]["break_sites"] is None
    (totals,) = project.rows("totals", "branchy.log2")
    assert (totals["subgraphs"], totals["op_num"], totals["break_sites"]) == (4, None, None)
    said = project.cli("query", "breaks by site", "--run", "branchy.log2").stderr
    assert "does not show graph_breaks" in said
    assert "not logged  break sites" in project.cli("show", "branchy.log2").stdout


@pytest.mark.parametrize("format", ["table", "md", "json", "csv"])
def test_commands_print_what_is_unknown(project, format):
    for command in (
        ["history"],
        ["show", "branchy.log1"],
        ["diff", "branchy.log1", "branchy.log5"],
    ):
        done = project.cli(*command, "--format", format)
        assert "None" not in done.stdout + done.stderr


def test_a_line_that_may_be_wrong_is_marked(project):
    (problem,) = sotlog.open(project.store).show("branchy.info")["problems"]
    assert problem["effects"] == ["the line may be off: the log is known to print wrong ones here"]


def test_two_layers_of_one_file_are_two_functions_in_the_tree(project):
    functions = sotlog.open(project.store).tree("regressed.mixed")["functions"]
    assert [(f["function"], f["line"]) for f in functions] == [("forward", 15), ("forward", 29)]


def test_a_break_that_moved_with_its_function_is_not_the_new_one(tmp_path):
    text = text_of(FIXTURES / "torch/versions.2.6.txt.zst")

    def breaks(start, *lines):
        header = "V0102 14:54:17.903000 1 torch/x.py:1] [{}/0] [__{}] {}\n"
        return "".join(
            header.format(n, "dynamo", f"Step 1: torchdynamo start tracing f /a.py:{start}")
            + header.format(n, "graph_breaks", f"Graph break in user code at /a.py:{line}")
            + header.format(n, "graph_breaks", "Reason: Data-dependent jump")
            for n, line in enumerate(lines, 20)
        )

    for name, more in (("a", breaks(10, 15)), ("b", breaks(20, 22, 25))):
        (tmp_path / name).write_text(text + more)
        project = imported(tmp_path, tmp_path / name, name=name)
    assert [found["line"] for found in sotlog.open(project.store).diff()["findings"]] == [22]


def test_a_recompile_of_one_forward_makes_no_version_of_another(tmp_path):
    project = imported(tmp_path, FIXTURES / "torch/regressed.trace.zst")
    rests = "SELECT line, version_for FROM compiles WHERE continuation AND function = 'forward'"
    assert project.tuples(rests) == [(17, None), (27, None), (17, 5), (27, None), (17, 9)]
    assert sotlog.open(project.store).show()["totals"]["op_num"] == 13
