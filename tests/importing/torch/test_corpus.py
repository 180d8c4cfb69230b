"""The counts that other tools took of a corpus: tlparse's public test logs, and more of ours."""

import collections
import json

import pytest

from tests.importing.logs import CORPUS, Scanned, imported, needs_corpus, problems

pytestmark = needs_corpus


def listed(folder, key):
    path = CORPUS / folder / "expected.json"
    found = json.loads(path.read_text())[key] if path.exists() else {}
    return [pytest.param(name, counts, id=name) for name, counts in found.items()]


@pytest.mark.parametrize(("name", "expected"), listed("tlparse", "files"))
def test_public_traces(tmp_path, name, expected):
    path = CORPUS / "tlparse" / f"{name}.gz"
    if not expected["records"]:
        assert not Scanned(path).rows
        return
    project = imported(tmp_path, path)

    def count(sql):
        return project.column(f"SELECT count(*) {sql}")[0]

    assert sorted(project.column("SELECT native_id FROM compiles")) == sorted(
        expected["compile_ids"]
    )
    assert count("FROM ir WHERE stage = 'captured'") == expected["dynamo_output_graph"]
    assert sum(project.column("SELECT op_num FROM subgraphs")) == expected["graph_op_count_sum"]
    assert count("FROM graph_breaks") == expected["restart_reasons"]
    assert count("FROM recompiles") == expected["recompile_reasons"]
    assert count("FROM compiles WHERE status <> 'compiled'") == expected["failed_compilations"]
    assert count("FROM ops WHERE op IS NULL") == count("FROM logs") == 0
    warned = [(entry["outcome"], entry["count"]) for entry in problems(project.result)]
    assert warned == [("warning", n) for n in [expected["md5_mismatches"]] if n]
    if expected["ranks"]:
        assert project.column("SELECT DISTINCT rank FROM events") == expected["ranks"]


def test_a_folder_of_ranks_with_other_files_in_it(tmp_path):
    project = imported(tmp_path, CORPUS / "tlparse" / "multi_rank_messy_input")
    assert project.tuples("SELECT rank, op_num FROM subgraphs ORDER BY 1") == [(0, 3), (1, 3)]


@pytest.mark.parametrize(("name", "expected"), listed("torch", "cases"))
def test_traces_and_text(name, expected):
    trace, counts = Scanned(CORPUS / "torch" / expected["file"]), expected["trace"]
    text = Scanned(CORPUS / "torch" / expected["torch_logs"]["file"])

    def recompiles(rows):
        return len(rows.rows["recompile"]) + rows.column("fallback", "category").count("cache_full")

    assert len(trace.rows["compile"]) == counts["distinct_compile_ids"]
    assert trace.column("ir", "stage").count("captured") == counts["dynamo_output_graph"]
    assert sum(trace.column("subgraph", "op_num")) == counts["graph_op_count_sum"]
    sites = (f"/home/user/project/{f}:{n}" for f, n in trace.column("graph_break", "file", "line"))
    assert collections.Counter(sites) == counts["break_sites"]
    assert recompiles(trace) == counts["recompile_reasons"]
    statuses = trace.column("compile_end", "status")
    assert statuses.count("failed") + statuses.count("fallback") == len(counts["failures"])
    assert expected["torch_logs"] == {
        "file": expected["torch_logs"]["file"],
        "graphs": len(text.rows["subgraph"]),
        "breaks": len(text.rows["graph_break"]),
        "recompiles": recompiles(text),
    }
    assert not {"warning", "unreadable"} & {entry.outcome for entry in trace.account + text.account}
