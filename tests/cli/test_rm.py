import json
import shutil
import time

import pytest

import sotlog
from sotlog.core import layout
from tests.diff.runs import write

DAY_NS = 86_400 * 10**9


@pytest.fixture
def runs(project):
    """`a` began 30 days ago, `b` 20 and `c` 10."""
    for days, name in ((30, "a"), (20, "b"), (10, "c")):
        write(project, name, [], run_id=name)
        started_ns = time.time_ns() - days * DAY_NS
        layout.write_manifest(project.store / name, layout.Manifest(name, name, started_ns))
    return project


def left(project):
    return "".join(sorted(path.name for path in project.store.glob("*/")))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("b", "ac"),
        ("latest latest~2 c", "b"),
        ("--keep-last 2", "bc"),
        ("--keep-last 0", ""),
        ("--keep-last 9", "abc"),
        ("--older-than 15d", "c"),
        ("--older-than 3w", "bc"),
        ("--older-than 1h --keep-last 1", "c"),
        ("--older-than 25d --keep-last 1", "bc"),
    ],
)
def test_what_is_deleted(runs, words, expected):
    listed = json.loads(runs.cli("rm", *words.split(), "--dry-run", "--format", "json").stdout)
    assert ({row["run"] for row in listed}, left(runs)) == (set("abc") - set(expected), "abc")
    runs.cli("rm", *words.split())
    assert left(runs) == expected


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name the runs"),
        (["a", "--keep-last", "1"], "name the runs"),
        (["--older-than", "30"], "not an age"),
        (["--keep-last", "-1"], "negative"),
        (["a", "d"], "no run 'd'"),
        *(([path], "no run") for path in ("", ".", "..", ".sotlog", ".sotlog/a/tables", "mine")),
    ],
)
def test_after_an_error_nothing_is_gone(runs, words, message):
    runs.write('{"format": 1, "run_id": "x", "run": null, "started_ns": 0}', "mine/run.json")
    runs.write("rows", "mine/tables/data.csv")
    assert message in runs.cli("rm", *words, status=2).stderr
    assert (left(runs), (runs.folder / "mine/run.json").exists()) == ("abc", True)


def test_only_what_sotlog_wrote_is_deleted(runs):
    mine = [runs.write("mine", f".sotlog/a/{name}") for name in ("notes.txt", "tables/my.parquet")]
    elsewhere = shutil.move(runs.store / "c", runs.folder / "elsewhere")
    (runs.store / "c").symlink_to(elsewhere)
    (segment,) = (runs.store / "b").glob("tables/*")
    (segment / "link").symlink_to(elsewhere)
    runs.cli("rm", "a", "b", "latest")
    files = [path for path in runs.store.rglob("*") if path.is_file() and path.name != ".gitignore"]
    assert sorted(files) == [runs.folder / name for name in mine]
    assert runs.column("SELECT message FROM logs", elsewhere) == ["begin"]
    assert runs.cli("verify").stdout == "No damage found.\n"


def test_a_running_run_needs_force(live):
    sotlog.get_logger().info("begin")
    assert "is running" in live.cli("rm", "latest", status=2).stderr
    assert "kept: running" in live.cli("rm", "--keep-last", "0").stdout
    live.cli("rm", "latest", "--force")
    assert left(live) == ""


def test_runs_in_passing_do_not_push_out_the_others(runs):
    runs.record("import logging; logging.warning('as pip does')", SOTLOG_RUN_ID="p")
    runs.cli("rm", "--keep-last", "1")
    assert left(runs) == "cp"


def test_a_damaged_run_can_be_deleted(runs):
    (runs.store / "a" / "run.json").write_text("")
    runs.cli("rm", "a")
    assert left(runs) == "bc"


def test_a_run_that_is_changing_its_segment_is_kept(live, monkeypatch):
    from sotlog.recording import output
    from sotlog.storage import listing

    log, real_is_live = sotlog.get_logger(), listing.is_live
    log.info("begin")

    def is_live(*arguments):
        monkeypatch.setattr(listing, "is_live", real_is_live)
        monkeypatch.setattr(output, "SEGMENT_BYTES", 1)
        log.info("more", padding="x" * 100_000)
        return real_is_live(*arguments)

    monkeypatch.setattr(listing, "is_live", is_live)
    (row,) = sotlog.open(live.store).remove(keep_last=0)
    assert row["outcome"] == "kept: running"
