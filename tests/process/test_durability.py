"""Every call that returned is read back once, whoever else is at work on the store."""

import concurrent.futures
import json
import os
import shutil

import pytest

import sotlog
from tests.process.journals import NUMBERS, SMALL_SEGMENTS, orphan


def test_a_live_run_is_read_and_left_alone(project):
    script = project.write("""
        import signal, sotlog
        sotlog.get_logger().info("tick", n=0)
        print(flush=True)
        signal.pause()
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
        log, alarms, nested = sotlog.get_logger(), [], []
        def on_alarm(*_):
            # While one waits for a thread that is not scheduled, more come than the stack holds.
            if len(nested) < 3:
                nested.append(1)
                log.info("alarm")
                alarms.append(nested.pop())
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


def test_racing_readers_and_sealers_see_each_event_once(project):
    folder = orphan(project, 20_000).parent.parent
    sealers = [project.start("-m", "sotlog.storage.seal", str(folder), SOTLOG=None) for _ in "ab"]
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(project.tuples, [NUMBERS] * 6))
    assert [sealer.communicate() for sealer in sealers] == [("", "")] * 2
    assert answers == [[(20_000,) * 3]] * 6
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
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
        for n in range(5000):
            sotlog.get_logger().info("tick", n=n)
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    """)
    assert len(result.stderr.splitlines()) == 1
    ((stored, _, _),) = project.tuples(NUMBERS)
    assert 0 < stored < 5000
    assert project.tuples("SELECT status, lost_events FROM runs") == [("finished", 5000 - stored)]


@pytest.mark.parametrize("name", ["it's [1]", "run=other/a*b?", "实验 1"])
def test_awkward_folder_names(project, name):
    orphan(project)
    # A folder that the name matches if it is taken for a pattern.
    shutil.copytree(project.store, project.folder / "it's 1")
    store = shutil.copytree(project.store, project.folder / name)
    assert sotlog.open(store).query("SELECT run FROM logs").to_pylist() == [{"run": None}] * 20


def test_a_copy_of_a_run_is_not_a_second_run(project):
    folder = orphan(project).parent.parent
    copy = shutil.copytree(folder, project.store / "copy")
    assert project.tuples(NUMBERS) == project.tuples(NUMBERS, [folder, copy]) == [(20, 20, 20)]


def test_a_reader_of_a_live_run_sees_each_event_once_and_no_gap(project):
    script = project.write("""
        import itertools, sotlog, time
        from sotlog.recording import output
        output.SEGMENT_BYTES = 1 << 17
        for n in itertools.count():
            sotlog.get_logger().info("tick", n=n)
            if n % 100 == 0:
                print(flush=True) if n == 0 else time.sleep(0.05)
    """)
    both = f"FROM ({NUMBERS}), (SELECT status, lost_events, damaged FROM runs)"
    with project.start(script) as child:
        try:
            child.stdout.readline()
            seen = 0
            while seen < 12_000:
                ((count, distinct, end, *state),) = project.tuples(both)
                assert seen <= count == distinct == end
                assert state == ["running", 0, None]
                seen = count
        finally:
            child.kill()
    assert len(list(project.store.glob("*/tables/*"))) > 3


def test_a_run_that_changes_its_segment_under_a_reader_is_still_running(live, monkeypatch):
    from sotlog.recording import output
    from sotlog.storage import local

    log, real_is_live = sotlog.get_logger(), local.is_live
    log.info("tick", n=0)

    def is_live(*arguments):
        monkeypatch.setattr(local, "is_live", real_is_live)
        monkeypatch.setattr(output, "SEGMENT_BYTES", 1)
        log.info("tick", n=1, padding="x" * 100_000)
        return real_is_live(*arguments)

    monkeypatch.setattr(local, "is_live", is_live)
    assert live.tuples(f"FROM ({NUMBERS}), (SELECT status FROM runs)") == [(2, 2, 2, "running")]
