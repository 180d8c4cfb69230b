import json
import shutil
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import sotlog
from sotlog.journal import reader
from sotlog.storage.derive import OF_IR
from sotlog.storage.s3 import index, objects
from sotlog.storage.summary import describe_tables, read_summary, write_summary
from tests.s3.buckets import add_segment, push, rows, small_run

LOGS = "SELECT count(*) FROM logs"
OPS = "SELECT count(*) FROM ops"
WITH_IR = ("ir", *OF_IR)
WAITS = """
    import time, sotlog
    sotlog.get_logger().info("begun")
    print(flush=True)
    time.sleep(600)
"""


def cut_off(monkeypatch, after, attempt):
    """Whether the attempt was cut off by a connection that takes only so many changes."""
    left, lock = [after], threading.Lock()

    def failing(change):
        def attempt_change(*arguments):
            with lock:
                if left[0] == 0:
                    raise sotlog.SotlogError("the connection is lost.")
                left[0] -= 1
            change(*arguments)

        return attempt_change

    with monkeypatch.context() as patch:
        for name in ("write", "delete", "delete_under"):
            patch.setattr(objects, name, failing(getattr(objects, name)))
        try:
            attempt()
        except sotlog.SotlogError:
            return True
    return False


def as_an_older_parser_left_it(segment):
    ops = segment / "ops.parquet"
    duckdb.sql(f"FROM '{ops}' LIMIT 3").write_parquet(str(segment / "fewer"))
    (segment / "fewer").replace(ops)
    summary = read_summary(segment)
    summary["tables"] |= describe_tables(segment, {"ops": 0})
    write_summary(segment, summary)


def test_what_is_pushed_is_a_run_folder_without_the_users_files(recorded, prefix, tmp_path):
    (segment,) = recorded.store.glob("sealed/tables/*")
    for mine in (recorded.store / "sealed/notes.txt", segment / "mine.parquet"):
        mine.write_text("private")
    pushed = json.loads(recorded.cli("push", prefix.url, "--format", "json").stdout)
    assert {(row["outcome"], row["url"]) for row in pushed} == {
        ("pushed", f"{prefix.url}/{name}") for name in ("sealed", "crashed", "01dc288b621e")
    }
    assert recorded.journals() == []
    copy = prefix.copy_down(tmp_path / "copy")
    assert not [path for path in prefix.paths() if "notes" in path or "mine" in path]
    for path in copy.glob("[!_]*/**/[!.]*.*[nt]"):
        assert path.read_bytes() == (recorded.store / path.relative_to(copy)).read_bytes()
    assert rows(copy) == rows(recorded.store) != []
    assert sotlog.open(copy).verify() == []
    assert duckdb.sql(f"SELECT count(*) FROM '{copy}/sealed/tables/*/logs.parquet'").fetchall() == [
        (19,)
    ]
    sotlog.open(copy).remove("sealed")
    assert not (copy / "sealed").exists()


def test_a_second_push_sends_only_what_is_missing(project, prefix):
    folder = small_run(project.store, "a", pids=(1, 2))
    assert push(project.store, prefix, dry_run=True) == [("would push", 7)]
    assert prefix.paths() == []
    assert push(project.store, prefix) == [("pushed", 7)]
    with prefix.server.requests() as requests:
        assert push(project.store, prefix) == [("up to date", 0)]
    assert {method for method, _ in requests} == {"GET", "HEAD"}
    assert not [path for _, path in requests if "parquet" in path]
    prefix.delete(prefix.path("a/tables/1-", "logs.parquet"))
    add_segment(folder, 3)
    assert push(project.store, prefix, dry_run=True) == [("would update", 4)]
    assert push(project.store, prefix) == [("updated", 4)]
    assert rows(prefix.url, LOGS) == [(57,)]
    assert prefix.path("_runs/", "")


def test_a_run_is_not_seen_until_it_is_whole(project, prefix, monkeypatch, tmp_path):
    small_run(project.store, "a", pids=(1, 2))
    cuts = 0
    # Each attempt may write the claim and one more object, so only a push that resumes ends.
    while cut_off(monkeypatch, 2, lambda: push(project.store, prefix)):
        cuts += 1
        assert cuts < 11
        assert rows(prefix.url, "FROM runs") == []
        copy = prefix.copy_down(tmp_path / str(cuts))
        assert sotlog.open(copy).verify() or rows(copy) == rows(project.store)
    assert cuts == 7
    assert rows(prefix.url) == rows(project.store)


def test_what_a_cut_off_push_left_is_not_trusted(project, prefix, monkeypatch):
    small_run(project.store, "a")
    assert cut_off(monkeypatch, 3, lambda: push(project.store, prefix))
    prefix.flip_a_bit(prefix.path("a/", "logs.parquet"))
    assert push(project.store, prefix) == [("pushed", 3)]
    assert sotlog.open(prefix.url).verify() == []


def test_readers_see_a_rebuilt_and_grown_run_as_before_or_after(
    project, prefix, monkeypatch, capsys, tmp_path
):
    folder = small_run(project.store, "a", tables=WITH_IR)
    as_an_older_parser_left_it(next(folder.glob("tables/*")))
    push(project.store, prefix)
    both = f"SELECT ({OPS}), ({LOGS})"
    before = rows(project.store, both)
    sotlog.open(project.store).rebuild()
    add_segment(folder, 2)
    after, seen = rows(project.store, both), []
    assert before[0][0] < after[0][0]
    with sotlog.open(prefix.url)._reading() as (selection, database):
        slow_reader = database([selection.one("a")])
        for changes in range(1, 9):
            cut_off(monkeypatch, changes, lambda: push(project.store, prefix))
            seen.append(rows(prefix.url, both))
        assert slow_reader.select(both).fetchall() == before
        ((url, crc32),) = selection.one("a").locations("ops")
        assert zlib.crc32(objects.read(url)) == crc32
    assert seen == [before] * seen.index(after) + [after] * seen.count(after)
    assert seen[0] == before
    assert capsys.readouterr().err == ""
    copy = prefix.copy_down(tmp_path / "copy")
    assert (rows(copy, both), sotlog.open(copy).verify()) == (after, [])


def test_two_copies_that_push_at_once_both_keep_their_segments(project, prefix, monkeypatch):
    stores = [project.folder / name for name in "ab"]
    for pid, store in enumerate(stores, 2):
        small_run(store, "job", pids=(1, pid))
    together, commit = threading.Barrier(2, timeout=60), index.commit

    def commit_together(*arguments):
        together.wait()
        commit(*arguments)

    with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setattr(index, "commit", commit_together)
        list(pool.map(lambda store: push(store, prefix), stores))
    assert rows(prefix.url, LOGS) == [(57,)]
    assert push(stores[0], prefix) == [("updated", 0)]
    assert rows(prefix.url, LOGS) == [(57,)]
    assert prefix.path("_runs/", "")


@pytest.mark.parametrize("changes", [1, 4, 5], ids=["claimed", "all but the record", "whole"])
def test_another_run_with_the_same_id_is_never_overwritten(project, prefix, monkeypatch, changes):
    small_run(first := project.folder / "first", "job")
    cut_off(monkeypatch, changes, lambda: push(first, prefix))
    there = {path: prefix.get(path) for path in prefix.paths()}
    small_run(project.store, "job", started_ns=2, pids=(2,))
    small_run(project.store, "other")
    assert "another run with its id" in project.cli("push", prefix.url, status=2).stderr
    assert {path: prefix.get(path) for path in prefix.paths() if "other" not in path} == there
    push(first, prefix)
    assert rows(prefix.url, "SELECT run_id FROM runs ORDER BY 1") == [("job",), ("other",)]


def test_of_two_runs_that_claim_an_id_at_once_at_most_one_gets_it(project, prefix, monkeypatch):
    stores = [project.folder / name for name in "ab"]
    for number, store in enumerate(stores, 1):
        small_run(store, "job", started_ns=number, pids=(number,))
    together, write = threading.Barrier(2, timeout=60), objects.write

    def claim_together(url, content):
        if "/.run.json-" in url:
            together.wait()
        write(url, content)

    with monkeypatch.context() as patch, ThreadPoolExecutor() as pool:
        patch.setattr(objects, "write", claim_together)
        assert [("id taken", None)] in list(pool.map(lambda store: push(store, prefix), stores))
    assert [push(store, prefix) for store in stores].count([("id taken", None)]) == 1
    assert prefix.path("job/", "logs.parquet")


@pytest.mark.parametrize("name", ["logs.parquet", "_summary.json", "run.json"])
def test_a_damaged_run_is_refused_and_the_others_go(project, prefix, name):
    small_run(project.store, "good")
    (path,) = small_run(project.store, "bad").rglob(name)
    content = bytearray(path.read_bytes())
    content[-9] ^= 1
    path.write_bytes(content)
    assert f"bad is not pushed: {path} " in project.cli("push", prefix.url, status=1).stderr
    assert not [path for path in prefix.paths() if "bad" in path]
    assert rows(prefix.url, "SELECT run_id FROM runs") == [("good",)]


def test_a_running_run_is_skipped_or_refused_by_name(project, prefix):
    project.write(WAITS)
    with project.start("train.py", SOTLOG_RUN="job") as child:
        try:
            child.stdout.readline()
            assert "job is not pushed: it is running" in project.cli("push", prefix.url).stderr
            with pytest.raises(sotlog.SotlogError, match="job is running"):
                push(project.store, prefix, "job")
            assert prefix.paths() == []
        finally:
            child.kill()
    push(project.store, prefix, "job")
    assert rows(prefix.url, "SELECT run, status FROM runs") == [("job", "killed")]


def test_any_id_and_name_survive(project, prefix):
    runs = [("../a b", "=ü/%2F?x"), ("long", "名" * 300), ("x" * 64, "n" * 100), ("i" * 999, None)]
    for number, (run_id, name) in enumerate(runs):
        small_run(project.store, run_id, name, number)
    assert push(project.store, prefix) == [("pushed", 4)] * 4
    assert max(len(name) for path in prefix.paths() for name in path.split("/")) < 256
    assert push(project.store, prefix) == [("up to date", 0)] * 4
    for run_id, name in runs:
        assert rows(prefix.url, "SELECT run_id, run FROM runs", name or run_id) == [(run_id, name)]


def test_a_run_is_pushed_by_its_folder_or_from_another_bucket(project, prefix):
    artifact = shutil.move(small_run(project.folder / "ci", "a"), project.folder / "artifact")
    project.cli("push", f"{prefix.url}/first/", str(artifact))
    sotlog.open(f"{prefix.url}/first").push(f"{prefix.url}/second")
    assert rows(f"{prefix.url}/second") == rows(artifact)


def test_rm_deletes_by_rule_and_leaves_the_users_objects(project, prefix):
    for number, run_id in enumerate(["a", "ab", "b", "c"]):
        small_run(project.store, run_id, started_ns=number)
    push(project.store, prefix)
    prefix.put("b/notes.txt", b"mine")
    before = prefix.paths()
    sotlog.open(prefix.url).remove(keep_last=1, dry_run=True)
    assert prefix.paths() == before
    sotlog.open(project.store).remove(f"{prefix.url}/a")
    assert rows(prefix.url, "SELECT count(*) FROM logs", "ab") == [(19,)]
    project.cli("rm", "--keep-last", "1", "--older-than", "1d", "--store", prefix.url)
    assert [path for path in prefix.paths() if not path.startswith(("c/", "_runs/c="))] == [
        "b/notes.txt"
    ]
    assert rows(prefix.url, "SELECT run_id FROM runs") == [("c",)]


@pytest.mark.parametrize("changes", [1, 2, 3])
def test_an_rm_that_is_cut_off_has_hidden_the_run(project, prefix, monkeypatch, changes):
    small_run(project.store, "a")
    push(project.store, prefix)
    store = sotlog.open(prefix.url)
    assert cut_off(monkeypatch, changes, lambda: store.remove("a"))
    assert rows(prefix.url, "FROM runs") == []
    if changes == 2:
        assert push(project.store, prefix) == [("pushed", 4)]
        assert rows(prefix.url) == rows(project.store)
    else:
        store.remove(keep_last=5)
        assert prefix.paths() == []


def test_a_run_that_is_deleted_during_its_update_does_not_come_back_in_part(
    project, prefix, monkeypatch
):
    folder = small_run(project.store, "a")
    push(project.store, prefix)
    add_segment(folder, 2)
    write = objects.write

    def write_after_rm(url, content):
        if url.endswith("logs.parquet"):
            sotlog.open(prefix.url).remove("a")
        write(url, content)

    monkeypatch.setattr(objects, "write", write_after_rm)
    with pytest.raises(sotlog.SotlogError, match="has vanished meanwhile"):
        push(project.store, prefix)
    assert rows(prefix.url, "FROM runs") == []


def test_a_damaged_journal_is_converted_once_a_query_and_pushed_when_it_is_whole(
    recorded, prefix, monkeypatch
):
    (journal,) = recorded.journals()
    whole = journal.read_bytes()
    journal.write_bytes(whole[:2000] + bytes(50) + whole[2050:])
    assert push(recorded.store, prefix, "crashed") == [("damaged", None)]
    conversions, snapshot = [], reader.snapshot
    monkeypatch.setattr(
        reader, "snapshot", lambda *given, **more: conversions.append(1) or snapshot(*given, **more)
    )
    rows(recorded.store, LOGS, "crashed")
    assert len(conversions) == 1
    journal.write_bytes(whole)
    assert push(recorded.store, prefix, "crashed")[0][0] == "pushed"
    assert list(journal.parent.iterdir()) == []
