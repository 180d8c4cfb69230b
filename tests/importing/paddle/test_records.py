"""What particular records become, also when they are cut or disturbed."""

import base64
import json
import re
import tracemalloc

import pytest

import sotlog
from sotlog.logtext.paddle.guards import printed_terms
from tests.importing.logs import FIXTURES, Scanned, example, imported, scanned

EVENTS = {
    "compile": ("native_id",),
    "subgraph": ("name",),
    "subgraph_call": ("subgraph",),
    "graph_break": ("category", "line"),
    "fallback": ("category", "function"),
    "recompile": ("cause",),
}


def log(name):
    return example(f"paddle/{name}.txt.gz")


def events(rows):
    return {kind: rows.column(kind, *names) for kind, names in EVENTS.items()}


def test_recompiles_name_the_version_that_came_nearest():
    for name in ("shapes.log2", "shapes.mixed2.paddle300"):
        assert scanned(log(name)).column("recompile", "cause", "subject", "expected") == [
            ("shape", "x.shape[0]", "2"),
            ("dtype", "x.dtype", "float32"),
            ("value", "mode", "'sum'"),
            ("shape", "len(x.shape)", "2"),
        ]


def test_2_6_gives_sizes_and_does_not_tell_shape_from_dtype():
    rows = scanned(log("shapes.log2.paddle262"))
    assert rows.column("subgraph", "op_num", "call")[:2] == [(10, 0), (10, 2)]
    assert rows.column("recompile", "cause") == [None, None, None, "value", None]


def test_level_2_tells_a_split_frame_from_a_skipped_one():
    statuses = [
        sorted(scanned(log(name)).column("compile_end", "compile_id", "status"))
        for name in ("branchy.log2", "branchy.log5")
    ]
    assert statuses[0] == statuses[1]
    assert [status for _, status in statuses[0]].count("skipped") == 1


def test_lines_of_continuations_and_of_defs_are_marked():
    assert scanned(log("regressed.mixed")).column("graph_break", "line", "line_unreliable") == [
        (31, False),
        (31, True),
        (31, True),
    ]
    reported = scanned(log("branchy.info")).column("graph_break", "line", "line_unreliable")
    assert reported == [(11, True)] * 3


def test_dynamic_axes_become_symbols():
    assert scanned(log("shapes.log1")).column("symbol", "function", "source")[-2:] == [
        ("score", "x.shape[0]"),
        ("score", "x.shape[1]"),
    ]


def test_lowered_programs_join_the_graph_that_they_came_from():
    places = scanned(log("clean_mlp.print_ir")).column("ir", "subgraph", "stage")
    assert {name for name, _ in places} == {"PIR_0"}
    assert {"forward_after_inplace", "backward_after_inplace"} <= {stage for _, stage in places}


def test_a_second_job_in_the_file_gets_names_of_its_own():
    rows = scanned(log("baseline.mixed") * 2)
    assert rows.column("subgraph", "name") == ["SIR_0", "SIR_1", "SIR_0#2", "SIR_1#2"]
    assert rows.lines("warning") == 2


def test_indented_glog():
    rows = scanned(
        '\t\tI0102 15:07:12.017385 17 api.cc:18] kernel: {"input":[\n\t\t\tbackend: CPU\n'
        "\tW0102 15:07:12.017386 18 nodes.h:7] careful\n"
        "  epoch 1\n"
    )
    assert rows.column("log", "source", "level", "depth", "thread", "message", "log_line") == [
        ("native", "info", 2, 17, 'kernel: {"input":[\n\tbackend: CPU', 1),
        ("native", "warning", 1, 18, "careful", 3),
        ("console", None, None, None, "  epoch 1", 4),
    ]
    first, second, _ = rows.column("log", "time")
    assert second - first == 1000


def test_gradients_belong_to_the_nodes_that_made_them():
    rows = Scanned(FIXTURES / "paddle" / "dumps" / "part")
    assert rows.column("grad_node", "node", "op", "next_ids")[:4] == [
        (0, "mean", [1]),
        (1, "multiply", [2, 3]),
        (2, "relu", [3]),
        (3, "add", []),
    ]
    assert rows.column("gradient", "node")[:4] == [0, 1, 1, 2]
    assert rows.rows["gradient"][0]["norm"] == pytest.approx(6**-0.5, abs=1e-5)


def test_the_diff_of_two_logs_finds_the_new_break(tmp_path):
    for name in ("baseline", "regressed"):
        project = imported(tmp_path, FIXTURES / "paddle" / f"{name}.mixed.txt.gz", name=name)
    difference = sotlog.open(project.store).diff("baseline", "regressed")
    assert [(f["kind"], f["file"], f["line"]) for f in difference["findings"]] == [
        ("graph_break", "train.py", 31)
    ]
    assert difference["totals"]["op_num"] == [40, 40]


@pytest.mark.parametrize("name", ["regressed.mixed", "unsupported.log3", "branchy.info"])
def test_a_print_between_any_two_lines_stays_the_programs(name):
    lines = log(name).splitlines(keepends=True)
    whole = events(scanned(log(name)))
    for first in range(23):
        mixed = list(lines)
        for index in reversed(range(first, len(lines), 23)):
            mixed.insert(index, "2027-01-02 15:00:00 INFO epoch done\n")
        rows = scanned("".join(mixed))
        prints = [row for row in rows.rows["log"] if "epoch done" in row["message"]]
        assert [row["source"] for row in prints] == ["console"] * (len(mixed) - len(lines))
        found = events(rows)
        for kind in ("compile", "subgraph", "subgraph_call", "recompile"):
            assert found[kind] == whole[kind]
        assert all(len(found[kind]) <= len(whole[kind]) + 1 for kind in EVENTS)


def test_a_message_after_a_progress_bar():
    text = re.sub(
        r"(?m)^(?=\[eval_frame|\[Fallback)",
        " 5%|# | 1/20 [00:01<00:19]",
        log("shapes.log2"),
        count=4,
    )
    rows = scanned(text)
    assert events(rows) == events(scanned(log("shapes.log2")))
    assert rows.column("log", "message").count(" 5%|# | 1/20 [00:01<00:19]") == 4


@pytest.mark.parametrize("name", ["branchy.log2", "branchy.info", "regressed.mixed"])
def test_a_cut_invents_nothing(name):
    text, whole = log(name), events(scanned(log(name)))
    sizes = set(scanned(text).column("subgraph", "name", "op_num"))
    numbers = [found.end() for found in re.finditer(r"(?:SIR_|OpNum\] )\d", text)]
    for cut in {*range(1, len(text), len(text) // 40), *numbers[:20]}:
        for excerpt in (text[:cut], text[cut:]):
            rows = scanned(excerpt)
            assert all(len(found) <= len(whole[kind]) for kind, found in events(rows).items())
            assert {row for row in rows.column("subgraph", "name", "op_num") if row[1]} <= sizes


def test_a_cut_in_the_last_reason_adds_no_break():
    text = log("branchy.info")
    for cut in range(text.rindex("DataDependencyControlFlowBreak") - 200, len(text)):
        assert len(scanned(text[:cut]).rows["graph_break"]) <= 3
    assert events(scanned(text.rstrip())) == events(scanned(text))


def test_a_program_with_glog_in_a_line_is_taken_from_the_next_report():
    text = log("branchy.info")
    at = text.index('"pd_op.tanh"')
    rows = scanned(f"{text[:at]}I0102 15:05:37.966957 16175 a.cc:1] late\n    {text[at:]}")
    assert sorted(rows.column("ir", "text")) == sorted(scanned(text).column("ir", "text"))
    assert rows.lines("warning") == 1


def test_a_damaged_payload_is_kept_as_text():
    rows = scanned("<sot>eyJzdWJncmFwaF9pbmZvIjogW3si</sot>\n<sot>eyJzdWJn\n")
    assert rows.lines("unreadable") == 2
    assert rows.column("log", "source") == ["console"] * 2


def test_secrets_that_guards_and_payloads_quote(tmp_path):
    text = log("shapes.log2").replace("'mode'", "'api_key'").replace("'sum'", "'hunter2hunter2'")
    reason = {"breakgraph_reason": {"ForceBreak": ["Force run get(password='swordfish9')"]}}
    payload = base64.b64encode(json.dumps(reason).encode()).decode()
    (tmp_path / "job.log").write_text(f"{text}<sot>{payload}</sot>\n")
    stored = imported(tmp_path, tmp_path / "job.log").everything_stored()
    assert "api_key" in stored
    assert [s for s in ("hunter2hunter2", "swordfish9", payload) if s in stored] == []


def test_a_guard_that_doubles_with_each_term_is_not_expanded():
    terms = (f"(___t_{n + 1} := (___t_{n} + ___t_{n}))" for n in range(60))
    tracemalloc.start()
    found = printed_terms(f"lambda frame: (___t_0 := (1)) and {' and '.join(terms)}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == []
    assert peak < 5_000_000
