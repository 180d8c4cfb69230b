import json

import pytest

import sotlog
from tests.diff.runs import call, compiling, graph, graph_break, outline, recompile, write

CLEAN = [graph("p")]
BROKEN = [graph_break("a.item()", line=3), graph("q", 4), graph("r", 6)]


def write_ranks(project, monkeypatch, events_by_rank):
    for rank, events in enumerate(events_by_rank):
        monkeypatch.setenv("RANK", str(rank))
        write(project, "job", events, run_id="job")


def ragged(first, times):
    again = recompile("x.shape[0]", guard="x.shape[0] == 4")
    later = [call(compiling(again, graph(f"{first}{n}"))) for n in range(times)]
    return [call(compiling(graph(first))), *later]


def test_the_odd_rank_is_named_with_its_guard(project, monkeypatch):
    ranks = [ragged("a", 5), ragged("b", 6), ragged("c", 5), ragged("d", 5)]
    write_ranks(project, monkeypatch, ranks)
    usual, odd = sotlog.open(project.store).diff_ranks()["groups"]
    assert (usual["ranks"], usual["findings"], odd["ranks"]) == ([0, 2, 3], [], [1])
    text = project.cli("diff", "--ranks", "job", "--exit-code", status=1).stdout
    assert "Rank 1, against ranks 0, 2-3:\n\nChanged recompile in f, m.py:1\n" in text
    assert "Guard: x.shape[0] == 4" in text


def test_of_two_ranks_the_one_in_trouble_is_odd(project, monkeypatch):
    write_ranks(project, monkeypatch, [BROKEN, CLEAN])
    _, odd = sotlog.open(project.store).diff_ranks()["groups"]
    assert (odd["ranks"], outline(odd["findings"])) == ([0], [("graph_break", "added", "f", 3)])
    (problem,) = sotlog.open(project.store).show()["problems"]
    assert problem["ranks"] == [0]


def test_ranks_that_are_alike(project, monkeypatch):
    write_ranks(project, monkeypatch, [BROKEN] * 3)
    assert "All ranks compiled alike." in project.cli("diff", "--ranks", "--exit-code").stdout


def test_a_run_without_ranks(project):
    write(project, "alone", CLEAN)
    with pytest.raises(sotlog.SotlogError, match="not a run of several ranks"):
        sotlog.open(project.store).diff_ranks()


def test_history_names_the_first_run_of_a_finding(project):
    other = [graph("z", function="other", file="other.py")]
    runs = {"mon": CLEAN, "tool": other, "tue": BROKEN, "wed": BROKEN, "thu": CLEAN, "fri": BROKEN}
    for name, events in runs.items():
        write(project, name, events)
    rows = json.loads(project.cli("history", "--format=json").stdout)
    assert [(row["run"], row["break_sites"], row["compared_with"]) for row in rows] == [
        *(("mon", 0, None), ("tool", 0, None), ("tue", 1, "mon")),
        *(("wed", 1, "tue"), ("thu", 0, "wed"), ("fri", 1, "thu")),
    ]
    assert [(r["run"], f["change"], f["first_run"]) for r in rows for f in r["findings"]] == [
        ("tue", "added", "tue"),
        ("thu", "removed", "tue"),
        ("fri", "added", "tue"),
    ]
    assert (
        ", since thu\n  New graph break in f, m.py:3: Why. (first in tue)"
        in project.cli("history").stdout
    )
    assert len(sotlog.open(project.store).history(last=2)) == 2


def test_history_follows_a_renamed_program(project):
    write(project, "old", CLEAN)
    write(project, "new", [graph("p", function="renamed")])
    assert sotlog.open(project.store).history()[1]["compared_with"] == "old"


def test_a_break_on_one_rank_leaves_only_that_ranks_pieces(project, monkeypatch):
    write_ranks(project, monkeypatch, [[compiling(*CLEAN)], [compiling(*BROKEN)]])
    (problem,) = sotlog.open(project.store).show()["problems"]
    assert (problem["ranks"], problem["effects"]) == ([1], ["leaves 2 subgraphs of 4 + 6 ops"])
