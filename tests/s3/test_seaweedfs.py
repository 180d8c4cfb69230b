"""A real server, which checks signatures, lists in pages and can be killed."""

import contextlib
import itertools
import json
import time

import pytest

import sotlog
from sotlog.core.layout import Manifest
from sotlog.storage.s3 import index, objects
from sotlog.storage.stored import StoredRun
from tests.harness import TIMEOUT_S
from tests.s3.buckets import push, rows, small_run
from tests.s3.servers import SeaweedFS

pytestmark = pytest.mark.seaweedfs

EVENTS_BY_RUN = "SELECT run_id, events FROM runs ORDER BY 1"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with SeaweedFS(tmp_path_factory.mktemp("seaweedfs")).running() as started:
        yield started


@contextlib.contextmanager
def pushing(project, prefix):
    with project.start("-m", "sotlog", "push", prefix.url, SOTLOG=None) as child:
        try:
            yield child
        finally:
            child.kill()


def wait_for(condition, child):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert child.poll() is None, child.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_recorded_runs_come_back_as_they_were(recorded, prefix):
    recorded.cli("push", prefix.url)
    assert rows(prefix.url) == rows(recorded.store) != []
    assert recorded.cli("verify", "--store", prefix.url).stdout == "No damage found.\n"
    sotlog.open(prefix.url).remove(keep_last=0)
    assert prefix.paths() == []


def test_more_runs_than_a_page_of_the_listing_holds(project, prefix):
    def commit(number):
        manifest = Manifest(f"run{number}", f"name {number}", number)
        index.commit(StoredRun(f"{prefix.url}/run{number}", manifest), {})

    # Only their records, since pushing them all takes a minute.
    objects.in_parallel(commit, range(1005))
    small_run(project.store, "sorts-last", "wanted")
    assert push(project.store, prefix) == [("pushed", 4)]
    assert push(project.store, prefix) == [("up to date", 0)]
    assert rows(prefix.url, "SELECT count(*) FROM runs") == [(1006,)]
    assert rows(prefix.url, "SELECT count(*) FROM logs", "wanted") == [(19,)]


def test_a_push_goes_on_after_the_server_was_killed(project, prefix, server, monkeypatch):
    small_run(project.store, "early")
    push(project.store, prefix)
    small_run(project.store, "big", started_ns=2, pids=range(1, 348))
    written, write = itertools.count(), objects.write

    def write_and_kill(url, content):
        write(url, content)
        if next(written) == 200:
            server.kill()

    with monkeypatch.context() as patch:
        patch.setattr(objects, "write", write_and_kill)
        try:
            with pytest.raises(sotlog.SotlogError, match="Another push goes on from there"):
                push(project.store, prefix)
            failed = project.cli("runs", "--store", prefix.url, status=2)
        finally:
            server.kill()
            server.start()
    assert f"the connection to {server.endpoint} failed" in failed.stderr
    assert rows(prefix.url, EVENTS_BY_RUN) == [("early", 19)]
    _, (outcome, files) = push(project.store, prefix)
    assert outcome == "pushed"
    assert 0 < files <= 1042 - 200
    assert len(prefix.paths()) > 1042
    assert rows(prefix.url, "SELECT count(*) FROM logs", "big") == [(347 * 19,)]
    assert push(project.store, prefix) == [("up to date", 0)] * 2
    sotlog.open(prefix.url).remove(keep_last=0)
    assert prefix.paths() == []


def test_two_pushes_at_once_after_one_that_was_killed(project, prefix):
    for number in range(12):
        small_run(project.store, f"run{number}", started_ns=number, pids=range(1, 6))
    whole = rows(project.store, EVENTS_BY_RUN)
    with pushing(project, prefix) as child:
        wait_for(lambda: len(prefix.paths()) > 30, child)
    assert set(rows(prefix.url, EVENTS_BY_RUN)) <= set(whole)
    assert sotlog.open(prefix.url).verify() == []
    with pushing(project, prefix) as first, pushing(project, prefix) as second:
        for child in (first, second):
            _, errors = child.communicate(timeout=TIMEOUT_S)
            assert child.returncode == 0, errors
    assert rows(prefix.url, EVENTS_BY_RUN) == whole
    assert sotlog.open(prefix.url).verify() == []


def test_a_file_that_is_sent_in_parts(project, prefix):
    project.record("""
        import random, sotlog
        random.seed(0)
        for _ in range(30_000):
            sotlog.get_logger().info("noise", values=[random.getrandbits(60) for _ in range(64)])
    """)
    push(project.store, prefix)
    assert next(project.store.rglob("logs.parquet")).stat().st_size > 11 << 20
    digest = "SELECT count(*), bit_xor(hash(fields)) FROM logs"
    assert rows(prefix.url, digest) == rows(project.store, digest)


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("AWS_ACCESS_KEY_ID", "the access key is unknown"),
        ("AWS_SECRET_ACCESS_KEY", "the secret key is wrong"),
    ],
)
def test_wrong_keys_are_named_and_not_printed(project, prefix, variable, message):
    small_run(project.store, "a")
    for words in (["push", prefix.url], ["runs", "--store", prefix.url]):
        errors = project.cli(*words, status=2, **{variable: "mistyped"}).stderr
        assert message in errors
        assert "mistyped" not in errors


def test_a_push_makes_no_bucket(project, server):
    small_run(project.store, "a")
    assert "there is no such bucket" in project.cli("push", "s3://typo/runs", status=2).stderr
    assert [bucket["Name"] for bucket in server.client.list_buckets()["Buckets"]] == ["runs"]


def test_the_doctor_tries_the_bucket(project, prefix):
    done = project.cli("doctor", "--format", "json", status=1, SOTLOG_DIR=prefix.url)
    checks = {row["check"]: row for row in json.loads(done.stdout)}
    assert checks["store"]["detail"] == f"{prefix.url}, 0 runs"
    assert checks["settings"]["status"] == "problem"
