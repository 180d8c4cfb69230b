"""Logs of real Paddle, against what was counted in them and what separate hooks saw."""

import collections
import json
import re

import pytest

from sotlog.ir import pir
from tests.harness import without_noise
from tests.importing.logs import CORPUS, FIXTURES, Scanned, needs_corpus, text_of

MESSAGES = {
    "first_calls": r"\[Cache\]:? Firstly call",
    "cache_hits": r"\[Cache\]:? Cache hit",
    "guard_misses": r"\[Cache\]:? Cache miss",
    "all_guards_missed": r"\[Cache\]:? all guards missed",
    "break_lines": r"\[BreakGraph\]",
    "sir_runs": r"\[FallbackWrapper\]",
    "fallbacks": "Unsupported Frame",
}


def cases(is_wanted):
    """Each is a path, what it holds, and what happened in its script."""
    for folder, marks in ((FIXTURES / "paddle", ()), (CORPUS / "paddle", needs_corpus)):
        expected = json.loads(text_of(folder / "expected.json")) if folder.is_dir() else {}
        for name, facts in expected.get("files", {}).items():
            if is_wanted(name, facts):
                seen = expected["observed"].get(facts["script"])
                yield pytest.param(folder / name, facts, seen, id=name, marks=marks)


def each(is_wanted):
    return pytest.mark.parametrize(("path", "facts", "seen"), list(cases(is_wanted)))


def each_with(key):
    return each(lambda _, facts: key in facts)


def each_from_level(level):
    return each(
        lambda _, facts: (
            int(facts["env"].get("SOT_LOG_LEVEL", 0)) >= level and facts["paddle"] != "2.6.2"
        )
    )


each_file = each(lambda name, facts: True)


@each_file
def test_no_line_is_lost_or_unreadable(path, facts, seen):
    rows, lines = Scanned(path), text_of(path).removesuffix("\n").split("\n")
    assert [entry for entry in rows.account if entry.outcome in ("warning", "unreadable")] == []
    assert rows.lines() == len(lines)
    stored = "\n".join(rows.column("log", "message") + rows.column("ir", "text"))
    for line in filter(None, map(str.strip, lines)):
        text = re.sub(r"^[IW]\d{4} .*?:\d+\] ?|\x1b\[\d+m", "", line)
        # Where a message lacks its newline, two rows share the line.
        parts = re.split(r"(?<=\})(?=\[(?:EXECUTOR|eval_frame))|(?<=lowering =) ", text)
        assert all(part in stored for part in parts), line


@each_file
def test_the_size_of_a_chunk_changes_nothing(path, facts, seen):
    assert Scanned(path, chunk=700).rows == Scanned(path).rows


@each_with("line_counts")
def test_messages_and_prints(path, facts, seen):
    rows, counts = Scanned(path), collections.Counter(facts["line_counts"])
    said = [row["message"] for row in rows.rows["log"] if row["logger"] == "sot"]
    for name, start in MESSAGES.items():
        assert sum(bool(re.match(start, message)) for message in said) == counts[name], name
    assert rows.column("log", "source").count("native") == counts["glog_records"]
    steps = [(line, "console") for line in text_of(path).split("\n") if line.startswith("step ")]
    assert [row for row in rows.column("log", "message", "source") if row in steps] == steps


@each(lambda _, facts: "first_calls" in facts.get("line_counts", ()))
def test_events_of_messages(path, facts, seen):
    rows, counts = Scanned(path), collections.Counter(facts["line_counts"])
    assert len(rows.rows["compile"]) == counts["first_calls"] + counts["all_guards_missed"]
    assert len(rows.rows["compile_end"]) == len(rows.rows["compile"])
    assert len(rows.rows["recompile"]) == counts["all_guards_missed"]
    assert len(rows.rows["subgraph_call"]) == counts["sir_runs"]


@each_with("missed_at")
def test_guards_that_missed(path, facts, seen):
    rows = Scanned(path)
    said = (re.match(r"\[Cache\]:? missed at (.*)", m) for m in rows.column("log", "message"))
    assert [found[1] for found in said if found] == facts["missed_at"]
    terms = {
        term for terms in rows.column("guard_set", "expressions") for term in terms.split("\n")
    }
    assert set(rows.column("guard", "expression")) <= set(facts["missed_at"]) <= terms


@each_with("per_call_reports")
def test_reports_of_calls(path, facts, seen):
    rows = Scanned(path)
    expected = [(call["subgraphs"], call["sum_of_opnum"]) for call in facts["per_call_reports"]]
    totals = map(json.loads, filter(None, rows.column("log", "fields")))
    assert [(call["subgraphs"], call["op_num"]) for call in totals] == expected
    sizes = rows.column("subgraph", "name", "op_num")
    assert sorted(sizes) == sorted(facts.get("opnum_by_sir", {}).items())
    if sizes:
        by_call = collections.defaultdict(list)
        for call, name in rows.column("subgraph_call", "call", "subgraph"):
            by_call[call].append(dict(sizes)[name])
        assert {call: (len(ran), sum(ran)) for call, ran in by_call.items()} == dict(
            enumerate(expected)
        )
        captured = [row for row in rows.rows["ir"] if row["stage"] == "captured"]
        counted = [
            (r["subgraph"], sum(map(pir.is_counted, pir.parse(r["text"])))) for r in captured
        ]
        assert sorted(counted) == sorted(sizes)


@each_with("compile_count")
def test_counts_of_compiles(path, facts, seen):
    compiles = collections.Counter(Scanned(path).column("compile", "native_id", "line"))
    assert compiles == {(row["fn"], row["line"]): row["count"] for row in facts["compile_count"]}


@each(lambda _, facts: "reported_break_reasons" in facts and "SOT_LOG_LEVEL" not in facts["env"])
def test_reported_errors_become_their_root_causes(path, facts, seen):
    rows, reported = Scanned(path), facts["reported_break_reasons"]
    roots = sum(count for name, count in reported.items() if "InlineCall" not in name)
    assert len(rows.rows["graph_break"]) + len(rows.rows["fallback"]) == roots
    causes = [found["cause"] for found in seen["breaks"] if found["cause"]]
    assert sorted(rows.column("graph_break", "native_type")) == sorted(causes)
    assert "graph_break" not in rows.run.reports


@each_from_level(2)
def test_level_2_agrees_with_the_hooks(path, facts, seen):
    rows = Scanned(path)
    assert len(rows.rows["compile"]) == seen["translations"]
    assert sorted(rows.column("subgraph", "name")) == sorted(seen["opnum_by_sir"])
    assert rows.column("fallback", "category").count("too_small") == seen["dropped_as_too_small"]
    fallbacks = [row for row in rows.rows["fallback"] if row["category"] != "too_small"]
    assert [(row["frame_function"], row["reason"]) for row in fallbacks] == [
        (found["fn"], found["message"]) for found in seen["fallbacks"]
    ]
    failed = [term for found in seen["recompiles"] for term in found["failed_terms"]]
    assert without_noise(str(rows.column("guard", "expression"))) == without_noise(str(failed))
    assert {"subgraph", "fallback", "recompile"} <= rows.run.reports
    assert ("graph_break" in rows.run.reports) == (facts["env"]["SOT_LOG_LEVEL"] >= "3")


@each_from_level(3)
def test_breaks_agree_with_the_hooks(path, facts, seen):
    rows = Scanned(path)
    compiled = dict(rows.column("compile", "compile_id", "native_id"))
    assert [
        (compiled[row["compile_id"]], row["trigger"], row["native_type"], row["line"])
        for row in rows.rows["graph_break"]
    ] == [(b["fn"], b["kind"], b["cause"], b["cause_line"]) for b in seen["breaks"]]


@each_with("ir_headers")
def test_prints_under_headings(path, facts, seen):
    rows, text = Scanned(path), text_of(path)
    messages = rows.column("log", "message")
    for heading, count in facts["ir_headers"].items():
        assert sum(heading in message for message in messages) == count
    places = rows.column("ir", "subgraph", "stage")
    assert len(set(places)) == len(places) == len(re.findall(r"(?m)(?:^|= )\{\n    ", text))
    ops = [op for program in rows.column("ir", "text") for op in pir.parse(program)]
    assert None not in [op.op for op in ops]
    in_messages = re.findall(r'(?m)^\t\(\) = "', "\n".join(messages))
    assert len(ops) == len(re.findall(r"(?m)^ +\(.*?\) = ", text))
    not_lowered = [op for op in ops if "(phi_kernel)" not in op.op]
    assert len(not_lowered) + len(in_messages) == facts["line_counts"]["pir_op_lines"]
    shapes = re.findall(r"shape\[([^\]]*S\d[^\]]*)\]", str([op.symbolic_shape for op in ops]))
    assert sorted(set(shapes)) == facts.get("symbolic_shapes", [])


@each(lambda name, _: "backward_graph" in name)
def test_backward_graphs(path, facts, seen):
    nodes = Scanned(path).rows["grad_node"]
    assert len(nodes) == facts["nodes"]
    assert sum(len(node["next_ids"]) for node in nodes) == facts["edges"]


@each(lambda name, _: "ref_forward_graph" in name)
def test_forward_graphs_are_kept_as_text(path, facts, seen):
    text = "\n".join(Scanned(path).column("log", "message"))
    assert len(re.findall(r"(?m)^\s*node_\d+\[", text)) == facts["nodes"]
    assert text.count("->") == facts["edges"]


@each_with("tensors")
def test_gradients(path, facts, seen):
    assert (
        Scanned(path).column("gradient", "shape", "nan_count") == [([2, 3], 0)] * facts["tensors"]
    )
