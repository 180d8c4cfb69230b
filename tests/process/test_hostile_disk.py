"""Whatever the disk does, the program ends normally with one warning, and the loss is counted."""

import re
import shutil
import subprocess
import sys
import textwrap

import pytest

from tests.harness import PATIENT, TIMEOUT_S, clean_environment
from tests.process.journals import MAPPED_AND_PLAIN, PLAIN_WRITES

PRELUDE = """
import errno, itertools, mmap, multiprocessing, os, resource, shutil, signal, sys, time, sotlog
from sotlog.journal import filesystem
log = sotlog.get_logger()
def ticks(count):
    for n in range(count):
        log.info("tick", n=n)
"""
# Each process also records its start, two settings and its end.
OWN_EVENTS = 4
WORKERS = """
    def work(ending):
        ticks(2000)
        if ending == "killed":
            os.kill(os.getpid(), signal.SIGTERM)
    ticks(10)
    for ending in ("killed", "returns", "killed"):
        (worker := multiprocessing.get_context("fork").Process(target=work, args=[ending])).start()
        worker.join()
"""
WORKERS_EVENTS = 10 + 3 * 2000 + 4 * OWN_EVENTS - 2


def program(source, setup=""):
    return "\n".join([PRELUDE, setup, textwrap.dedent(source), "print('trained')"])


def on_tmpfs(project, options, source):
    """Runs with the store on a file system of its own, and copies the store out afterwards."""
    (project.folder / "disk").mkdir()

    def in_namespace(commands):
        return subprocess.run(
            ["unshare", "-Urm", "sh", "-ec", f"mount -t tmpfs -o {options} tmpfs disk\n{commands}"],
            cwd=project.folder,
            env=clean_environment(SOTLOG=1, SOTLOG_DIR="disk/store", PYTHON=sys.executable),
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )

    if not shutil.which("unshare") or in_namespace("").returncode:
        pytest.skip("this machine allows no tmpfs in a user namespace")
    script = project.write(f"{PATIENT}\n{source}")
    copy = "if [ -d disk/store ]; then cp -r disk/store .sotlog; fi"
    result = in_namespace(f'"$PYTHON" {script}\n{copy}')
    assert result.returncode == 0, result.stderr
    return result


def assert_counted_in_store(project, result, events, reason):
    (warning,) = result.stderr.splitlines()
    assert reason in warning
    assert result.stdout == "trained\n"
    ((status, stored, lost, command),) = project.tuples(
        "SELECT status, events, lost_events, command FROM runs"
    )
    assert (status, stored + lost) == ("finished", events)
    assert command.endswith("train.py")
    assert project.column("SELECT count(*) FROM logs WHERE line IS NULL") == [0]
    assert lost > 0
    return lost


def counted_at_exit(result, reason):
    warning, count = result.stderr.splitlines()
    assert reason in warning
    assert result.stdout == "trained\n"
    return int(
        re.fullmatch(r"sotlog: ([\d,]+) events could not be stored\.", count)[1].replace(",", "")
    )


@MAPPED_AND_PLAIN
def test_a_disk_that_stays_full(project, setup):
    result = on_tmpfs(project, "size=200k", program("ticks(10_000)", setup))
    assert assert_counted_in_store(project, result, 10_000 + OWN_EVENTS, "No space") < 8000


def test_a_disk_that_is_full_at_the_start_and_has_room_later(project):
    source = """
        with open("disk/ballast", "wb") as ballast:
            ballast.write(bytes(200 << 10))
        ticks(100)
        os.remove("disk/ballast")
        time.sleep(1.1)
        ticks(50)
    """
    result = on_tmpfs(project, "size=200k", program(source))
    assert_counted_in_store(project, result, 150 + OWN_EVENTS, "No space")
    assert project.column("SELECT count(*) FROM logs") == [50]
    assert (project.store / ".gitignore").read_text() == "*\n"
    assert list(project.store.glob("*/.run.json-*")) == []


def test_forked_workers_on_a_full_disk(project):
    result = on_tmpfs(project, "size=200k", program(WORKERS))
    assert_counted_in_store(project, result, WORKERS_EVENTS, "No space")


@pytest.mark.parametrize(("options", "reason"), [("ro", "Read-only"), ("nr_inodes=4", "No space")])
def test_a_disk_that_takes_no_file(project, options, reason):
    result = on_tmpfs(project, options, program(WORKERS))
    assert counted_at_exit(result, reason) == WORKERS_EVENTS


def test_workers_that_begin_together_give_one_warning(project):
    project.write("", "file")
    source = """
        with multiprocessing.get_context("fork").Pool(4) as pool:
            pool.map(ticks, [500] * 8)
    """
    result = project.record(program(source), SOTLOG_DIR="file/store")
    # How many workers took part, and how many were ended by the pool, differs.
    assert 4000 < counted_at_exit(result, "Not a directory") <= 4000 + 5 * OWN_EVENTS


def test_a_worker_that_is_held_up_on_any_line_adds_no_second_warning(project):
    source = """
        import itertools, os, pathlib, sys, time
        from sotlog.recording.losses import Losses

        def worker(losses, delay_s, held_at):
            lines = itertools.count()
            def trace(frame, event, _):
                if frame.f_globals["__name__"] == Losses.__module__:
                    time.sleep(0.2 * (next(lines) == held_at))
                    return trace
            if os.fork() == 0:
                time.sleep(delay_s)
                sys.settrace(trace)
                losses.warn(pathlib.Path(str(attempt)), OSError(28, "full"))
                os._exit(0)

        for attempt, (line, order) in enumerate(itertools.product(range(16), (1, -1))):
            losses = Losses()
            for role in [(0, line), (0.05, None)][::order]:
                worker(losses, *role)
            os.wait(), os.wait()
    """
    warned = re.findall(r"cannot write to (\d+)", project.record(source, SOTLOG=None).stderr)
    assert warned == list(map(str, range(32)))


@pytest.mark.parametrize(
    ("setup", "later"),
    [("", 0), ("", 5), ("", 3000), (PLAIN_WRITES, 5)],
    ids=["nothing", "little", "much", "plain"],
)
def test_a_store_that_is_deleted(project, setup, later):
    source = f"ticks(100); shutil.rmtree('.sotlog'); ticks({later})"
    result = project.record(program(source, setup))
    lost = assert_counted_in_store(project, result, 100 + later + OWN_EVENTS, "deleted")
    assert lost < 1500


def test_a_store_that_is_deleted_under_a_worker(project):
    source = """
        def work():
            ticks(20)
            shutil.rmtree(".sotlog")
        ticks(10)
        (worker := multiprocessing.get_context("fork").Process(target=work)).start()
        worker.join()
    """
    result = project.record(program(source))
    assert_counted_in_store(project, result, 30 + 2 * OWN_EVENTS, "deleted")


def test_a_store_that_is_deleted_and_cannot_be_made_again(project):
    source = "ticks(100); shutil.rmtree('.sotlog'); open('.sotlog', 'x').close(); ticks(5)"
    assert counted_at_exit(project.record(program(source)), "deleted") == 105 + OWN_EVENTS


LIMITED = """
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))
    ticks(5000)
"""


@MAPPED_AND_PLAIN
def test_a_size_limit_whose_signal_would_kill(project, setup):
    result = project.record(program(LIMITED.format(100_000), setup), PYTHONDONTWRITEBYTECODE=1)
    assert_counted_in_store(project, result, 5000 + OWN_EVENTS, "too large")


def test_a_size_limit_of_nothing(project):
    result = project.record(program(LIMITED.format(0)), PYTHONDONTWRITEBYTECODE=1)
    assert counted_at_exit(result, "too large") == 5000 + OWN_EVENTS


@pytest.mark.parametrize("call", ["mmap.mmap", "os.posix_fallocate", "filesystem.fcntl.flock"])
def test_no_mapping_or_locking_costs_nothing(project, call):
    source = f"""
        def unsupported(*_, **__):
            raise OSError(errno.EOPNOTSUPP, "not supported")
        {call} = unsupported
        ticks(2000)
    """
    assert project.record(program(source)).stderr == ""
    assert project.journals() == []
    assert project.tuples("SELECT status, events, lost_events FROM runs") == [
        ("finished", 2000 + OWN_EVENTS, 0)
    ]


@pytest.mark.parametrize(
    ("setup", "fault"),
    [("", "fails"), *[(PLAIN_WRITES, fault) for fault in ("fails", "short", "short, then fails")]],
    ids=["mapped", "failed", "short", "torn"],
)
def test_the_nth_write(project, setup, fault):
    source = f"""
        sys.executable = ""  # Starts no sealers, which would take long.
        def faulty(real):
            def call(descriptor, *arguments):
                late = next(calls) - n
                is_short = late == 0 and "short" in {fault!r}
                if is_short and real.__name__ == "pwrite":
                    return real(descriptor, arguments[0][:-1], arguments[1])
                if "fails" in {fault!r} and late == int("short" in {fault!r}):
                    raise OSError(errno.EIO, "Input/output error")
                return real(descriptor, *arguments)
            return call
        for name in ("pwrite", "posix_fallocate", "ftruncate"):
            setattr(os, name, faulty(getattr(os, name)))
        for n in itertools.count():
            if (pid := os.fork()) == 0:
                calls = itertools.count()
                sys.stderr = open(f"{{n}}.stderr", "w")
                sotlog.configure(run=str(n))
                ticks(2)
                sotlog.configure(enabled=False)
                os._exit(next(calls) <= n)
            if status := os.waitpid(pid, 0)[1]:
                assert os.waitstatus_to_exitcode(status) == 1
                break
    """
    assert project.record(program(source, setup)).stderr == ""
    runs = project.tuples("SELECT run, status, events, lost_events, command FROM runs")
    assert len(runs) == len(list(project.folder.glob("*.stderr"))) > 3
    for name, status, stored, lost, command in runs:
        warnings = (project.folder / f"{name}.stderr").read_text().splitlines()
        assert (status, stored + lost) == ("finished", 2 + OWN_EVENTS), name
        assert command
        assert lost <= len(warnings) <= ("fails" in fault)
    assert any(path.read_text() for path in project.folder.glob("*.stderr")) == ("fails" in fault)
    assert project.column("SELECT count(*) FROM logs WHERE line IS NULL") == [0]
