"""Every call that returned is read back once, whenever the recorder or a command dies."""

import concurrent.futures
import itertools
import random
import shutil
import signal
import time

import pytest

import sotlog
from tests.harness import Project
from tests.process.journals import NUMBERS, PLAIN_WRITES, SMALL_SEGMENTS, orphan

# The file tells the test how many calls of each thread have returned, even after SIGKILL.
COUNTING = """
    import ctypes, itertools, mmap, os, resource, signal, sotlog, threading
    {setup}
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGUSR1, lambda *_: os._exit(0))
    signal.signal(signal.SIGUSR2, lambda *_: ctypes.string_at(0))
    with open("returned", "w+b") as file:
        file.truncate(8 * {threads})
        returned = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    def work(worker):
        log = sotlog.get_logger()
        for n in itertools.count():
            log.info("tick", n=n, worker=worker, padding="x" * (n % 7 == 0) * {padding})
            returned[worker] = n + 1
            if n == worker == 0:
                print("started", flush=True)
    for worker in range(1, {threads}):
        threading.Thread(target=work, args=[worker]).start()
    work(0)
"""
BY_WORKER = """
    SELECT (fields ->> 'worker')::INT, count(*), count(DISTINCT n), max(n) + 1
    FROM (SELECT *, (fields ->> 'n')::INT AS n FROM logs) GROUP BY 1
"""
DEATHS = (signal.SIGKILL, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
SETUPS = ("", PLAIN_WRITES, SMALL_SEGMENTS, f"{PLAIN_WRITES}; {SMALL_SEGMENTS}")
# It kills a process just before its Nth change to the store.
DYING = """
    import itertools, os, sys
    changes = itertools.count(1)
    def hook(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if writes or event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir"):
            # A tree is deleted by names that are relative to its folders.
            in_store = ".sotlog" in str(arguments[0]) or (not writes and arguments[-1] >= 0)
            if in_store and next(changes) == int(os.environ["LAST_CHANGE"]):
                open("killed", "w").close()
                os.kill(os.getpid(), 9)
    sys.addaudithook(hook)
"""


def kill_and_count(project, choose, number):
    threads = choose.choice((1, 1, 3))
    source = COUNTING.format(
        setup=SETUPS[number % 4], threads=threads, padding=choose.choice((0, 9_000))
    )
    death = DEATHS[number // 4 % 4] if number % 3 else signal.SIGKILL
    with project.start(project.write(source)) as child:
        child.stdout.readline()
        time.sleep(choose.uniform(0, 0.08))
        child.send_signal(death)
    returned = memoryview((project.folder / "returned").read_bytes()).cast("q")
    (folder,) = project.store.glob("*/")
    with project.start("-m", "sotlog.storage.seal", str(folder), SOTLOG=None) as sealer:
        time.sleep(choose.uniform(0, 0.6))
        sealer.kill()
    found = {worker: counts for worker, *counts in project.tuples(BY_WORKER)}
    for worker, calls in enumerate(returned):
        count, distinct, end = found.get(worker, (0, 0, 0))
        assert calls <= count == distinct == end <= calls + 1
    ((status, lost, damaged),) = project.tuples("SELECT status, lost_events, damaged FROM runs")
    assert (status, damaged, project.journals()) == ("killed", None, [])
    # A thread may have been given a number for a call that never returned.
    assert lost < threads
    return returned[0]


@pytest.mark.soaks
def test_death_at_a_random_moment(tmp_path, pytestconfig):
    is_soak = pytestconfig.getoption("--soak")
    seed = time.time_ns() if is_soak else 0

    def attempt(number):
        project = Project(tmp_path / f"{seed}-{number}")
        calls = kill_and_count(project, random.Random(seed + number), number)
        shutil.rmtree(project.folder, ignore_errors=True)
        return calls

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        assert min(pool.map(attempt, range(1000 if is_soak else 16))) > 0


def killed_at_each_change(tmp_path, prepare, *command):
    """Yields the project after each death, until the command lives to its end."""
    original = Project(tmp_path / "original")
    original.write(DYING, "hooks/sitecustomize.py")
    prepare(original)
    for last in itertools.count(1):
        project = Project(shutil.copytree(original.folder, tmp_path / str(last)))
        with project.start(*command, SOTLOG=None, PYTHONPATH="hooks", LAST_CHANGE=last) as child:
            child.communicate()
        if not (project.folder / "killed").exists():
            assert (child.returncode, last > 8) == (0, True)
            return
        yield project


def test_a_sealer_may_die_at_any_step(tmp_path):
    def prepare(project):
        orphan(project).parent.parent.rename(project.store / "run")

    for project in killed_at_each_change(
        tmp_path, prepare, "-m", "sotlog.storage.seal", ".sotlog/run"
    ):
        assert project.tuples(NUMBERS) == [(20, 20, 20)]
        assert list((project.store / "run" / "journal").iterdir()) == []
        assert sotlog.open(project.store).verify() == []


def test_an_import_may_die_at_any_step(tmp_path):
    def prepare(project):
        project.write("one line\n", "short.log")
        project.store.mkdir()

    command = ("-m", "sotlog", "import", "short.log")
    for project in killed_at_each_change(tmp_path, prepare, *command):
        assert project.column("SELECT message FROM logs") in ([], ["one line"])
        assert project.column("SELECT status FROM runs") == ["imported"] * len(
            project.rows("FROM logs")
        )
        assert sotlog.open(project.store).verify() == []


def test_rm_may_die_at_any_step(tmp_path):
    def prepare(project):
        for name in ("doomed", "kept"):
            project.record("import sotlog; sotlog.get_logger().info('x')", SOTLOG_RUN_ID=name)
        project.rows("FROM logs")

    outcomes = set()
    for project in killed_at_each_change(tmp_path, prepare, "-m", "sotlog", "rm", "doomed"):
        store = sotlog.open(project.store)
        outcomes.add(runs := tuple(project.column("SELECT run_id FROM runs")))
        assert tuple(project.column("SELECT run_id FROM logs")) == runs
        assert store.verify() == []
        store.remove(keep_last=1)
        assert [path.name for path in project.store.glob("*/") if any(path.iterdir())] == ["kept"]
    assert outcomes == {("doomed", "kept"), ("kept",)}
