"""Every call that returned is read back once, whatever happens to the process or the files."""

import concurrent.futures
import json
import os
import random
import shutil
import time

import pytest

import sotlog

# The file tells the test how many calls have returned, even after SIGKILL.
COUNTING = """
    import itertools, mmap, sotlog
    {setup}
    log = sotlog.get_logger()
    with open("returned", "w+b") as file:
        file.truncate(8)
        returned = memoryview(mmap.mmap(file.fileno(), 8)).cast("q")
    for n in itertools.count():
        log.info("tick", n=n)
        returned[0] = n + 1
        if n == 0:
            print("started", flush=True)
"""
PLAIN_WRITES = "from sotlog.journal import filesystem; filesystem._MAPPABLE.clear()"
SMALL_SEGMENTS = "from sotlog.recording import output; output.SEGMENT_BYTES = 1 << 20"
NUMBERS = """
    SELECT count(*), count(DISTINCT n), max(n) + 1
    FROM (SELECT (fields ->> 'n')::INT AS n FROM logs WHERE message = 'tick')
"""


def orphan(project, events=20):
    """A journal whose process died."""
    project.record(f"""
        import os, sotlog
        for n in range({events}):
            sotlog.get_logger().info("tick", n=n)
        os._exit(0)
    """)
    (journal,) = project.journals()
    return journal


@pytest.mark.parametrize(
    "setup", ["", PLAIN_WRITES, SMALL_SEGMENTS], ids=["mapped", "plain", "segments"]
)
@pytest.mark.parametrize("seed", range(2))
def test_sigkill_loses_no_call_that_returned(project, setup, seed):
    with project.start(project.write(COUNTING.format(setup=setup))) as child:
        child.stdout.readline()
        time.sleep(random.Random(seed).uniform(0.01, 0.2))
        child.kill()
    returned = int.from_bytes((project.folder / "returned").read_bytes(), "little")
    ((count, distinct, end),) = project.tuples(NUMBERS)
    assert count == distinct == end
    assert 0 < returned <= count <= returned + 1
    assert project.tuples("SELECT status, lost_events FROM runs") == [("killed", 0)]


def test_a_live_run_is_read_and_left_alone(project):
    script = project.write("""
        import sotlog, time
        sotlog.get_logger().info("tick", n=0)
        print(flush=True)
        time.sleep(60)
    """)
    with project.start(script) as child:
        try:
            child.stdout.readline()
            assert project.tuples(NUMBERS) == [(1, 1, 1)]
            assert project.column("SELECT status FROM runs") == ["running"]
            assert len(project.journals()) == 1
        finally:
            child.kill()
    assert project.column("SELECT status FROM runs") == ["killed"]
    assert project.journals() == []


def test_a_run_on_a_shared_disk_is_not_sealed_from_another_host(project):
    journal = orphan(project)
    header, rest = journal.read_bytes().split(b"\n", 1)
    header = json.loads(header) | {"boot": "another", "local": False}
    journal.write_bytes(json.dumps(header).encode() + b"\n" + rest)
    assert project.column("SELECT status FROM runs") == ["running"]
    assert journal.exists()


def test_threads_signals_and_forks(project):
    project.record(f"""
        import os, signal, sys, threading, sotlog
        {SMALL_SEGMENTS}
        sys.setswitchinterval(1e-5)
        log, alarms = sotlog.get_logger(), []
        def on_alarm(*_):
            log.info("alarm")
            alarms.append(1)
        def work(first):
            for n in range(first, first + 10_000):
                log.info("tick", n=n)
        threads = [threading.Thread(target=work, args=[n * 10_000]) for n in (1, 2, 3)]
        signal.signal(signal.SIGALRM, on_alarm)
        signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
        for thread in threads:
            thread.start()
        for _ in range(5):
            if (pid := os.fork()) == 0:
                log.info("child")
                os._exit(0)
            os.waitpid(pid, 0)
        work(0)
        for thread in threads:
            thread.join()
        signal.setitimer(signal.ITIMER_REAL, 0)
        log.info("alarms", n=len(alarms))
    """)
    assert project.tuples(NUMBERS) == [(40_000,) * 3]
    counts = dict(project.tuples("SELECT message, count(line) FROM logs GROUP BY 1"))
    assert (counts["tick"], counts["child"]) == (40_000, 5)
    assert {"n": counts["alarm"]} in project.fields()[::-1]
    assert project.tuples("SELECT status, lost_events FROM runs") == [("finished", 0)]


def test_a_call_during_interpreter_shutdown(project):
    project.record("""
        import atexit, sotlog
        log = sotlog.get_logger()
        class Late:
            def __del__(self, info=log.info):
                info("finalizer")
        late = Late()
        atexit.register(log.info, "exit handler")
        log.info("body")
    """)
    assert project.column("SELECT message FROM logs") == ["body", "exit handler", "finalizer"]
    assert project.column("SELECT status FROM runs") == ["finished"]


@pytest.mark.parametrize("cut", [1, 2, 17, 40])
def test_a_torn_last_record_costs_only_itself(project, cut):
    journal = orphan(project)
    journal.write_bytes(journal.read_bytes().rstrip(b"\0\n")[:-cut])
    assert project.tuples(NUMBERS) == [(19, 19, 19)]


def test_zeroed_bytes_are_skipped_and_counted(project):
    journal = orphan(project)
    content = bytearray(journal.read_bytes())
    start, end = content.index(b'{"n":5}'), content.index(b'{"n":9}')
    content[start:end] = bytes(end - start)
    journal.write_bytes(content)
    assert project.tuples(NUMBERS) == [(15, 15, 20)]
    assert project.column("SELECT lost_events FROM runs") == [5]


def test_racing_readers_and_sealers_see_each_event_once(project):
    folder = orphan(project, 20_000).parent.parent
    sealers = [project.start("-m", "sotlog.storage.seal", str(folder), SOTLOG=None) for _ in "ab"]
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(project.tuples, [NUMBERS] * 6))
    assert [sealer.communicate() for sealer in sealers] == [("", "")] * 2
    assert answers == [[(20_000,) * 3]] * 6
    assert list((folder / "journal").iterdir()) == []


@pytest.mark.parametrize("step", ["os.fsync", "pathlib.Path.rename", "pathlib.Path.unlink"])
def test_a_sealer_may_die_at_any_step(project, step):
    folder = orphan(project).parent.parent
    dying = f"""
        import os, pathlib, sys
        from sotlog.storage.seal import seal_run
        {step} = lambda *_, **__: os._exit(9)
        seal_run(pathlib.Path(sys.argv[1]))
    """
    project.record(dying, str(folder), status=9, SOTLOG=None)
    assert project.tuples(NUMBERS) == [(20, 20, 20)]
    assert list((folder / "journal").iterdir()) == []


def test_a_store_that_cannot_be_written_is_still_read(project, monkeypatch):
    journal = orphan(project)
    real_mkdir = os.mkdir

    # Permissions would not stop a test that runs as root.
    def mkdir(path, *arguments):
        if str(path).startswith(str(project.store)):
            raise PermissionError
        real_mkdir(path, *arguments)

    monkeypatch.setattr(os, "mkdir", mkdir)
    assert project.tuples(NUMBERS) == [(20, 20, 20)]
    assert journal.exists()


def test_an_unwritable_store_costs_two_lines_and_not_the_job(project):
    project.write("", "file")
    result = project.record(
        """
        import sotlog
        for n in range(100):
            sotlog.get_logger().info("tick", n=n)
        print("trained")
        """,
        SOTLOG_DIR="file/store",
    )
    assert result.stdout == "trained\n"
    warning, count = result.stderr.splitlines()
    assert "cannot write" in warning
    assert "104 events" in count  # With the process's start, two settings and its end.


def test_events_lost_to_a_full_disk_are_counted(project):
    result = project.record("""
        import resource, sotlog
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, -1))
        for n in range(5000):
            sotlog.get_logger().info("tick", n=n)
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
    """)
    assert len(result.stderr.splitlines()) == 1
    ((stored, _, _),) = project.tuples(NUMBERS)
    assert 0 < stored < 5000
    assert project.tuples("SELECT status, lost_events FROM runs") == [("finished", 5000 - stored)]


def test_a_newer_format_is_refused_by_name(project):
    folder = orphan(project).parent.parent
    manifest = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(manifest | {"format": 99}))
    with pytest.raises(sotlog.SotlogError, match="format version 99"):
        project.rows("totals", run=folder)


@pytest.mark.parametrize("name", ["it's [1]", "run=other/a*b?", "实验 1"])
def test_awkward_folder_names(project, name):
    orphan(project)
    # A folder that the name matches if it is taken for a pattern.
    shutil.copytree(project.store, project.folder / "it's 1")
    store = shutil.copytree(project.store, project.folder / name)
    assert sotlog.open(store).query("SELECT run FROM logs").to_pylist() == [{"run": None}] * 20


@pytest.mark.parametrize("damage", ["", "{}", None])
def test_a_damaged_run_is_named_and_the_others_are_read(project, damage):
    for name in ("bad", "good"):
        project.record("import sotlog; sotlog.get_logger().info('x')", SOTLOG_RUN_ID=name)
    (segment,) = project.store.glob("bad/tables/*")
    if damage is None:
        (segment / "logs.parquet").unlink()
    else:
        (segment / "_summary.json").write_text(damage)
    listed = project.cli("query", "SELECT run_id FROM logs", "--format", "csv")
    assert listed.stdout == "run_id\ngood\n"
    assert str(segment) in listed.stderr
    assert str(segment) in project.cli("show", "bad", status=2).stderr


def test_a_copy_of_a_run_is_not_a_second_run(project):
    folder = orphan(project).parent.parent
    copy = shutil.copytree(folder, project.store / "copy")
    assert project.tuples(NUMBERS) == project.tuples(NUMBERS, [folder, copy]) == [(20, 20, 20)]
