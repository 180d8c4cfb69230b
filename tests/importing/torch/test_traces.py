"""Traces and TORCH_LOGS text that real torch wrote, from version 2.1 to 2.16."""

import json

import pytest

import sotlog
from tests.harness import ROOT
from tests.importing.logs import FIXTURES, Scanned, imported, problems, scanned, text_of

LOGS = FIXTURES / "torch"
EXPECTED = json.loads((ROOT / "tests/frameworks/torch/scripts/expected.json").read_text())
CASES = ["baseline", "regressed", "breaks", "recompiles", "failure", "dynamic", "inductor_hit"]


def log(name):
    return LOGS / f"{name}.zst"


def break_lines(project):
    return dict(project.tuples("SELECT line::TEXT, count(*) FROM graph_breaks GROUP BY 1"))


def recompile_records(project):
    limits = "SELECT 1 FROM fallbacks WHERE category = 'cache_full'"
    return len(project.rows("FROM recompiles") + project.rows(limits))


@pytest.mark.parametrize("case", CASES)
def test_a_trace_has_the_counts_of_a_recording(tmp_path, case):
    project, expected = imported(tmp_path, log(f"{case}.trace")), EXPECTED[case]
    assert problems(project.result) == []
    assert len(project.rows("FROM compiles")) == expected["compiles"]
    sizes = project.column("SELECT op_num FROM subgraphs")
    assert (len(sizes), sum(sizes)) == (expected["graphs"], expected["ops"])
    assert break_lines(project) == expected["break_lines"]
    assert recompile_records(project) == expected["recompile_records"]
    failed = "SELECT native_id FROM compiles WHERE status IN ('failed', 'fallback')"
    assert project.column(failed) == expected["failures"]


@pytest.mark.parametrize("case", sorted({*CASES} - {"failure"}))
def test_text_agrees_with_the_trace(tmp_path, case):
    imported(tmp_path, log(f"{case}.trace"), name="trace")
    project = imported(tmp_path, log(f"{case}.txt"), name="text")
    for sql in (
        "SELECT name, op_num, fingerprint FROM subgraphs",
        "SELECT function, file, line, source_line, category, reason FROM graph_breaks",
        "SELECT function, file, line, cause, subject, expected, actual, versions FROM recompiles",
        "SELECT function, line, category, reason FROM fallbacks",
    ):
        assert project.rows(sql, "text") == project.rows(sql, "trace")


def test_a_trace_and_the_text_of_its_process_count_once(tmp_path):
    project = imported(tmp_path, log("regressed.txt"), log("regressed.trace"))
    assert len(project.rows("FROM subgraphs")) == EXPECTED["regressed"]["graphs"]
    assert len(project.rows("FROM logs WHERE logger = 'graph_code'")) == 8


@pytest.mark.parametrize("kind", ["trace", "txt"])
def test_the_diff_names_the_edited_line_and_no_other(tmp_path, kind):
    for case in ("baseline", "shifted", "regressed"):
        project = imported(tmp_path, log(f"{case}.{kind}"), name=case)
    store = sotlog.open(project.store)
    assert store.diff("baseline", "shifted")["findings"] == []
    (finding,) = store.diff("baseline", "regressed")["findings"]
    assert (finding["kind"], finding["file"], finding["line"]) == ("graph_break", "train.py", 17)


@pytest.mark.parametrize("names", [["ranks"], ["ranks_0.txt.zst", "ranks_1.txt.zst"]])
def test_the_odd_rank_is_named(tmp_path, names):
    project = imported(tmp_path, *(LOGS / name for name in names))
    assert problems(project.result) == []
    assert project.tuples("SELECT rank, count(*) FROM subgraphs GROUP BY 1 ORDER BY 1") == [
        (0, 3),
        (1, 5),
    ]
    _, odd = sotlog.open(project.store).diff_ranks()["groups"]
    assert (odd["ranks"], odd["findings"][0]["line"]) == ([1], 19)


def test_ranks_that_share_a_console_line_by_line():
    files = [text_of(log(f"ranks_{rank}.txt")).splitlines(keepends=True) for rank in (0, 1)]
    mixed = [line for pair in zip(*files, strict=False) for line in pair] + files[1][
        len(files[0]) :
    ]
    noise = [text for line in mixed for text in (line, "loss 0.5\n", "lr 0.1\n")]
    for lines in (mixed, noise):
        rows = scanned("".join(lines))
        apart = Scanned(log("ranks_0.txt"), log("ranks_1.txt"))
        for kind, name in (("ir", "text"), ("graph_break", "line"), ("recompile", "subject")):
            assert sorted(rows.column(kind, "rank", name)) == sorted(
                apart.column(kind, "rank", name)
            )


@pytest.mark.parametrize(
    "name", ["2.1.txt", "2.4.txt", "2.6.txt", "2.16.txt", "2.4.trace", "2.6.trace", "2.16.trace"]
)
def test_other_versions(tmp_path, name):
    project = imported(tmp_path, log(f"versions.{name}"))
    assert problems(project.result) == []
    assert project.column("SELECT op_num FROM subgraphs") == [2, 3, 1, 1, 1] * 2 + [1, 1]
    assert project.rows("FROM ops WHERE op IS NULL") == []
    assert project.column("SELECT DISTINCT file FROM ops WHERE op = 'sin'") == ["versions.py"]
    recompiled = project.tuples("SELECT function, cause FROM recompiles")
    functions = ["step", "clip", "clip", "step", "step", "tagged"]
    breaks = set(project.tuples("SELECT line, category FROM graph_breaks"))
    if name == "2.4.trace":  # It has neither the reasons of recompiles nor the lines of breaks.
        assert recompiled == [(function, None) for function in functions]
        assert breaks == {(None, "control_flow"), (None, "side_effect")}
    else:
        assert recompiled == list(zip(functions, ["shape"] * 5 + ["value"], strict=True))
        assert breaks - {(26, "explicit")} == {(5, "control_flow"), (13, "side_effect")}
        limit = "SELECT function FROM fallbacks WHERE category = 'cache_full'"
        assert project.column(limit) == ["tagged"]


def test_each_row_leads_to_its_record(tmp_path):
    project, lines = imported(tmp_path, log("regressed.trace")), text_of(log("regressed.trace"))
    for table, mark in {
        "graph_breaks": "dynamo_graph_break_reason",
        "recompiles": "recompile_reasons",
        "subgraphs": "dynamo_output_graph",
        "guards WHERE NOT failed": "dynamo_cpp_guards_str",
        "phases": "chromium_event",
    }.items():
        numbers = project.column(f"SELECT DISTINCT log_line FROM {table}")
        assert numbers
        assert all(mark in lines.split("\n")[number - 1] for number in numbers)


def test_a_wrong_checksum_is_a_warning():
    text = text_of(log("baseline.trace"))
    rows = scanned(text.replace("linear.relu()", "linear.tanh()", 1))
    (warning,) = [entry for entry in rows.account if entry.outcome == "warning"]
    assert "checksum" in warning.what
    assert "dynamo_output_graph" in text.split("\n")[warning.log_line - 1]
    assert "linear.tanh()" in rows.column("ir", "text")[0]


def test_a_compile_that_was_cut_off_is_unfinished(tmp_path):
    text = text_of(log("baseline.trace"))
    (tmp_path / "cut.log").write_text(text[: text.index('{"compilation_metrics"') + 50])
    project = imported(tmp_path, tmp_path / "cut.log")
    assert project.tuples("SELECT function, status FROM compiles") == [("forward", "unfinished")]
    (problem,) = problems(project.result)
    assert (problem["outcome"], problem["count"]) == ("unreadable", 1)
    assert "compilation_metrics" in project.column("SELECT message FROM logs")[0]


def test_ids_that_begin_again_are_new_compiles():
    for name in ("baseline.trace", "baseline.txt"):
        names = scanned(text_of(log(name)) * 2).column("subgraph", "name")
        assert names == ["0/0", "1/0", "2/0", "0/0#3", "1/0#4", "2/0#5"]


def test_a_job_that_was_started_again_with_the_same_pid():
    once, twice = (scanned(text_of(log("breaks.txt")) * times) for times in (1, 2))
    assert twice.column("graph_break", "line") == once.column("graph_break", "line") * 2


def test_traces_of_several_jobs_in_one_folder_are_pointed_out():
    rows = Scanned(log("baseline.trace"), log("shifted.trace"))
    assert ["different jobs" in e.what for e in rows.account if e.outcome == "warning"] == [True]


def test_values_of_the_wrong_type_are_kept_apart(tmp_path):
    text = text_of(log("baseline.trace")).replace('"graph_op_count": 19', '"graph_op_count": "x"')
    (tmp_path / "odd.log").write_text(text)
    project = imported(tmp_path, tmp_path / "odd.log")
    first = project.rows("SELECT op_num, extra FROM subgraphs")[0]
    assert (first["op_num"], json.loads(first["extra"])) == (19, {"op_num": "x"})


@pytest.mark.parametrize("kind", ["trace", "txt"])
def test_a_secret_that_a_guard_quotes_is_masked(tmp_path, kind):
    text = text_of(log(f"recompiles.{kind}"))
    text = text.replace("'tag'", "'api_key'").replace(" tag ==", " api_key ==")
    (tmp_path / "secret.log").write_text(text.replace("step-", "hunter2-"))
    project = imported(tmp_path, tmp_path / "secret.log")
    assert project.column("SELECT DISTINCT expected FROM recompiles WHERE cause = 'value'") == [
        "***"
    ]
    assert "hunter2" not in project.everything_stored()


def test_a_launchers_console_and_its_file_of_a_rank_count_once(tmp_path):
    (tmp_path / "console.log").write_text(text_of(log("ranks_0.txt")) + text_of(log("ranks_1.txt")))
    rows = Scanned(tmp_path / "console.log", log("ranks_1.txt"))
    assert sorted(rows.column("subgraph", "rank")) == [0] * 3 + [1] * 5


def test_a_trace_gets_its_rank_from_the_text_of_its_process(tmp_path):
    lines = text_of(log("baseline.txt")).splitlines(keepends=True)
    (tmp_path / "console.log").write_text("".join(f"[default3]:{line}" for line in lines))
    project = imported(tmp_path, tmp_path / "console.log", log("baseline.trace"))
    assert project.column("SELECT rank FROM subgraphs") == [3] * 3
