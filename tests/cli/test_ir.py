"""`sotlog ir` on a run of several ranks."""

RANK = """
    import os, sotlog
    rank = os.environ["RANK"]
    for name in ("shared", f"only{rank}"):
        sotlog.emit("ir", subgraph=name, stage="captured", text=f"of rank {rank}")
"""


def test_a_rank_is_chosen_or_is_the_lowest(project):
    for rank in (2, 0):
        project.record(RANK, RANK=rank, SOTLOG_RUN_ID="job")
    assert project.cli("ir", "shared", "--raw").stdout == "of rank 0\n"
    assert project.cli("ir", "only2", "--raw").stdout == "of rank 2\n"
    assert project.cli("ir", "shared", "--raw", "--rank", "2").stdout == "of rank 2\n"
    assert "It has: shared, only0." in project.cli("ir", "only2", "--rank", "0", status=2).stderr
    assert "Those that do: 0, 2." in project.cli("ir", "shared", "--rank", "1", status=2).stderr
