"""Threads, tasks, forks, signals and finalizers neither hang the recorder nor cost an event."""

import collections
import json
import textwrap

import pytest

from tests.process.journals import MAPPED_AND_PLAIN, PLAIN_WRITES

# `at_step(n, action, call)` makes the call, and runs the action at the nth place in sotlog's code
# at which Python could run a signal handler or another thread.
PRELUDE = """
import gc, itertools, os, random, signal, sys, threading, time, warnings
import sotlog
from sotlog.recording import output

warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
log = sotlog.get_logger()

def at_step(n, action, call):
    steps = itertools.count()
    def profile(frame, event, _):
        is_ours = frame.f_globals.get("__name__", "").startswith("sotlog.")
        if is_ours and event in ("call", "c_return") and next(steps) == n:
            sys.setprofile(None)
            action()
    sys.setprofile(profile)
    try:
        call()
    finally:
        sys.setprofile(None)
    return next(steps) > n

def in_child(action):
    if (pid := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        try:
            os._exit(action() or 0)
        finally:
            sys.excepthook(*sys.exc_info())
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
"""
# As in an embedded Python. The journals stay, since sealing hundreds of them takes long.
NO_SEALER = "sys.executable = ''"
NEW_SEGMENT_EACH_TIME = f"{PLAIN_WRITES}; output.SEGMENT_BYTES = 1"
WAYS_TO_WRITE = pytest.mark.parametrize(
    "setup", ["", PLAIN_WRITES, NEW_SEGMENT_EACH_TIME], ids=["mapped", "plain", "opening"]
)


def record(project, source, *setup, **options):
    result = project.record("\n".join([PRELUDE, *setup, textwrap.dedent(source)]), **options)
    assert result.stderr == ""
    return result.stdout


def logged(project):
    """The `n` of each log line in the journals, by message. Each line must have its site."""
    found = collections.defaultdict(list)
    for journal in project.journals():
        lines = journal.read_bytes().rstrip(b"\0").split(b"\n")
        records = [json.loads(line) for line in lines if line]
        records = [record for record in records if isinstance(record, list)]
        sites = {record[6] for record in records if record[0] is None}
        for *_, site, fields, message in (record for record in records if len(record) == 9):
            assert site in sites
            found[message].append(fields.get("n"))
    return {message: sorted(numbers) for message, numbers in found.items()}


def assert_whole(project):
    assert project.tuples("SELECT status, lost_events FROM runs") == [("finished", 0)]


def test_tasks_keep_their_own_depth_and_verbosity(project):
    source = """
        import asyncio
        async def task(n):
            with sotlog.span("task"), sotlog.verbosity(3 * (n % 2)):
                await asyncio.sleep(0)
                log.v(3, "loud", n=n)
                await asyncio.to_thread(log.info, "in a thread", n=n)
            await log.ainfo("after", n=n)
        async def main():
            await asyncio.gather(*map(task, range(50)))
        asyncio.run(main())
    """
    record(project, source)
    counts = project.tuples("SELECT message, depth, count(*) FROM logs GROUP BY ALL ORDER BY 1")
    assert counts == [("after", 0, 50), ("in a thread", 1, 50), ("loud", 1, 25)]
    assert_whole(project)


def test_a_thread_that_leaves_a_verbose_block_does_not_silence_another(project):
    source = """
        import contextvars
        def enter_and_leave():
            with sotlog.verbosity(1):
                pass
        for n in itertools.count():
            theirs, context = sotlog.verbosity(5), contextvars.Context()
            if not at_step(n, lambda: context.run(theirs.__enter__), enter_and_leave):
                break
            assert context.run(sotlog.enabled, 5), n
            context.run(theirs.__exit__, None, None, None)
        print(n)
    """
    assert int(record(project, source)) > 5


def test_two_hundred_forks_while_threads_log(project):
    source = """
        numbers, done = itertools.count(), threading.Event()
        def work():
            while not done.wait(0.001):
                for _ in range(10):
                    log.info("tick", n=next(numbers))
        threads = [threading.Thread(target=work) for _ in range(3)]
        for thread in threads:
            thread.start()
        for n in range(200):
            assert in_child(lambda: log.info("child", n=n) if n % 2 else None) == 0
        done.set()
        for thread in threads:
            thread.join()
        print(os.getpid(), next(numbers))
    """
    parent, ticks = map(int, record(project, source, NO_SEALER).split())
    assert logged(project) == {"tick": list(range(ticks)), "child": list(range(1, 200, 2))}
    # One file for each child that logged, and none for an idle one.
    assert sum(not path.name.startswith(f"{parent}-") for path in project.journals()) == 100


def test_a_fork_at_any_step_of_another_threads_first_call(project):
    source = """
        def trial(n):
            arrived, forked, reached = threading.Event(), threading.Event(), []
            def pause():
                reached.append(n)
                arrived.set()
                forked.wait()
            def work():
                at_step(n, pause, lambda: log.info("thread", n=n))
                arrived.set()
            (thread := threading.Thread(target=work)).start()
            arrived.wait()
            assert in_child(lambda: log.info("child", n=n)) == 0
            forked.set()
            thread.join()
            return 0 if reached else 1
        n, strides = 0, random.Random(0)
        while True:
            print(n, flush=True)
            if status := in_child(lambda: trial(n)):
                break
            n += strides.randint(1, 40)
        assert status == 1
    """
    steps = list(map(int, record(project, source, NO_SEALER).split()))
    assert len(steps) > 15
    assert logged(project) == {"thread": steps, "child": steps}


def test_a_fork_while_another_thread_imports_the_recorder(project):
    result = project.record("""
        import logging, os, signal, sys, threading, time, warnings
        warnings.simplefilter("ignore")
        logging.basicConfig(level="INFO", filename=os.devnull)
        importing = threading.Event()
        def slow_import(event, arguments):
            if event == "import" and arguments[0] == "orjson":
                importing.set()
                time.sleep(0.2)
        sys.addaudithook(slow_import)
        threading.Thread(target=logging.info, args=["thread"]).start()
        assert importing.wait(60)
        if (pid := os.fork()) == 0:
            signal.alarm(60)
            logging.info("child")
            os._exit(0)
        print(os.waitpid(pid, 0)[1])
    """)
    assert (result.stdout, result.stderr) == ("0\n", "")
    assert sorted(project.column("SELECT message FROM logs")) == ["child", "thread"]


def test_what_a_child_runs_during_the_fork_overwrites_nothing(project):
    result = project.record("""
        import os, threading, time, warnings
        warnings.simplefilter("ignore")
        os.register_at_fork(after_in_child=lambda: log.info("hook"))
        import sotlog
        log, local, parent = sotlog.get_logger(), threading.local(), os.getpid()
        ready, done, (readable, writable) = threading.Event(), threading.Event(), os.pipe()
        class Connection:
            def __del__(self):
                if os.getpid() != parent:
                    os.read(readable, 1)
                    say("closing")
        def say(message):
            log.info(message)
        def hold():
            local.connection = Connection()
            ready.set()
            done.wait()
        threading.Thread(target=hold).start()
        ready.wait()
        say("before")
        if (pid := os.fork()) == 0:
            os._exit(0)
        say("after")
        os.write(writable, b"x")
        os.waitpid(pid, 0)
        done.set()
    """)
    assert result.stderr == ""
    assert sorted(project.column("SELECT message FROM logs")) == ["after", "before", "hook"]
    assert project.column("SELECT lost_events FROM runs") == [1]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_lose_nothing_however_they_end(project, method):
    endings = ["_exit", "terminated", "thread"]
    source = f"""
        import multiprocessing
        def work(ending):
            log.info(ending)
            if ending == "thread":
                threading.Timer(0.1, log.info, ["after the target"]).start()
            elif ending == "_exit":
                os._exit(0)
            elif ending == "terminated":
                os.kill(os.getpid(), signal.SIGTERM)
        if __name__ == "__main__":
            context = multiprocessing.get_context({method!r})
            workers = [context.Process(target=work, args=[end]) for end in {endings}]
            for worker in workers:
                worker.start()
            for worker in workers:
                worker.join()
                print(worker.exitcode)
    """
    assert record(project, source).split() == ["0", "-15", "0"]
    messages = sorted(project.column("SELECT message FROM logs"))
    assert messages == sorted([*endings, "after the target"])
    assert_whole(project)


@WAYS_TO_WRITE
def test_a_handler_may_log_at_any_step_and_then_end_the_process(project, setup):
    source = """
        def preempted(*_):
            log.info("handler", n=n)
            os._exit(7)
        def trial():
            log.info("first", n=n)
            at_step(n, lambda: signal.raise_signal(signal.SIGTERM), second)
        def second():
            log.info("second", n=n, moves_the_window=" " * 70_000)
        signal.signal(signal.SIGTERM, preempted)
        n, strides = 0, random.Random(0)
        while in_child(trial) == 7:
            print(n, flush=True)
            n += strides.randint(1, 12)
    """
    steps = list(map(int, record(project, source, NO_SEALER, setup).split()))
    assert len(steps) > 10
    assert logged(project)["handler"] == steps


@WAYS_TO_WRITE
def test_ctrl_c_at_any_step_reaches_the_program(project, setup):
    source = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        ctrl_c = lambda: signal.raise_signal(signal.SIGINT)
        log.info("first", n=0)
        for n in itertools.count():
            call = compile("log.info('cut', n=n)", f"site{n}.py", "eval")
            try:
                assert not at_step(n, ctrl_c, lambda: eval(call))
                break
            except KeyboardInterrupt:
                pass
            # From another thread, which would wait for a lock that was left held.
            (thread := threading.Thread(target=log.info, args=["next"], kwargs={"n": n})).start()
            thread.join()
        print(n)
    """
    steps = int(record(project, source, NO_SEALER, setup))
    found = logged(project)
    assert steps > 30
    assert found["next"] == list(range(steps))
    assert len(set(found["cut"])) == len(found["cut"])


def test_a_handler_may_wait_for_a_thread_that_logs(project):
    source = """
        def shut_down(*_):
            (thread := threading.Thread(target=log.info, args=["thread"])).start()
            thread.join()
        def write(*arguments):
            os.pwrite = real_write
            signal.raise_signal(signal.SIGTERM)
            return real_write(*arguments)
        signal.signal(signal.SIGTERM, shut_down)
        log.info("first")
        real_write, os.pwrite = os.pwrite, write
        log.info("main")
    """
    record(project, source, PLAIN_WRITES)
    assert project.column("SELECT message FROM logs ORDER BY seq") == ["first", "main", "thread"]
    assert_whole(project)


@MAPPED_AND_PLAIN
def test_finalizers_and_reprs_may_log(project, setup):
    source = """
        class Cycle:
            def __init__(self, n):
                self.n, self.cycle = n, self
            def __del__(self):
                log.info("collected", n=self.n)
        class Talkative:
            def __repr__(self):
                log.info("repr", n=n, of=self if n == 0 else None)
                return "talkative"
        def collect_one():
            Cycle(n)
            gc.collect(0)
        for n in itertools.count():
            if not at_step(n, collect_one, lambda: log.info("outer", n=n, value=Talkative())):
                break
        print(n)
    """
    steps = int(record(project, source, setup))
    rows = project.tuples("""
        SELECT message, count(*), count(DISTINCT fields ->> 'n') FROM logs
        WHERE line IS NOT NULL GROUP BY 1 ORDER BY 1
    """)
    assert steps > 30
    calls = steps + 1
    assert rows == [("collected", steps, steps), ("outer", calls, calls), ("repr", calls, calls)]
    assert_whole(project)


@MAPPED_AND_PLAIN
def test_daemon_threads_log_until_the_interpreter_ends(project, setup):
    source = """
        import types
        chatting = threading.Barrier(4)
        def chatter():
            log.info("chatter")
            chatting.wait()
            while True:
                log.info("chatter")
                time.sleep(0.0005)
        class Late:
            def __del__(self, info=log.info):
                info("finalizer")
        # In a module of its own, since the threads keep this one's names alive.
        sys.modules["holder"] = types.ModuleType("holder")
        sys.modules["holder"].late = Late()
        for _ in range(3):
            threading.Thread(target=chatter, daemon=True).start()
        chatting.wait()
        time.sleep(0.05)
    """
    record(project, source, setup)
    counts = dict(project.tuples("SELECT message, count(*) FROM logs GROUP BY 1"))
    assert counts["finalizer"] == 1 < counts["chatter"]
    assert project.column("SELECT status FROM runs") == ["finished"]


def test_a_finalizer_opens_a_segment_after_the_end(project):
    source = """
        class Late:
            def __del__(self, info=log.info):
                info("finalizer", value=range(3))
        late = Late()
        in_child(lambda: None)
        log.info("body")
    """
    record(project, source)
    assert project.column("SELECT message FROM logs") == ["body", "finalizer"]
    assert_whole(project)


def test_a_daemon_thread_that_never_finishes_its_write_does_not_hang_the_exit(project):
    source = """
        stuck = threading.Event()
        def write(*arguments):
            os.pwrite = real_write
            stuck.set()
            threading.Event().wait()
        log.info("first")
        real_write, os.pwrite = os.pwrite, write
        threading.Thread(target=log.info, args=["stuck"], daemon=True).start()
        stuck.wait()
    """
    record(project, source, PLAIN_WRITES)
    assert project.tuples("SELECT status, lost_events FROM runs") == [("finished", 1)]


@WAYS_TO_WRITE
def test_a_finalizer_logs_wherever_the_exit_has_stopped_a_daemon_thread(project, setup):
    source = """
        import atexit, types
        class Late:
            def __init__(self, n):
                self.n = n
            def __del__(self, info=log.info):
                info("finalizer", n=self.n)
        def stop():
            over.set()
            threading.Event().wait()
        def call():
            log.info("chatter", n=0)
        def chatter():
            at_step(n, stop, call)
            os._exit(PAST_THE_LAST_STEP)
        PAST_THE_LAST_STEP = 7
        call()
        # Waiting for that thread would never end, and from Python 3.15 it raises.
        output._PATIENCE_S = 1000
        for n in itertools.count():
            if os.fork() == 0:
                signal.alarm(60)
                atexit._run_exitfuncs()
                call()
                sys.modules["holder"] = types.ModuleType("holder")
                sys.modules["holder"].late = Late(n)
                over = threading.Event()
                threading.Thread(target=chatter, daemon=True).start()
                over.wait()
                sys.exit()
            if status := os.waitstatus_to_exitcode(os.wait()[1]):
                break
        assert status == PAST_THE_LAST_STEP
        print(n)
    """
    steps = int(record(project, source, NO_SEALER, setup))
    assert steps > 5
    assert logged(project)["finalizer"] == list(range(steps))


@MAPPED_AND_PLAIN
def test_a_program_may_close_all_descriptors_and_change_directory(project, setup):
    source = """
        log.info("tick", n=0)
        os.closerange(3, 256)
        os.mkdir("elsewhere")
        os.chdir("elsewhere")
        # They take the numbers that the recorder had, and are flushed only at the very end.
        files = [open(f"{n}.txt", "w") for n in range(8)]
        os.close(0)
        os.close(1)
        for n in range(1, 3000):
            log.info("tick", n=n)
        assert [os.open(os.devnull, os.O_RDWR) for _ in range(2)] == [0, 1]
        for file in files:
            file.write("mine")
    """
    record(project, source, setup)
    assert [path.read_text() for path in project.folder.glob("elsewhere/*")] == ["mine"] * 8
    assert sorted(fields["n"] for fields in project.fields()) == list(range(3000))
    assert_whole(project)


@WAYS_TO_WRITE
def test_what_a_handler_raises_at_any_step_reaches_the_program(project, setup):
    source = """
        import logging, numpy
        logging.basicConfig(level="INFO", filename=os.devnull)
        class Plain:
            pass
        def span():
            with sotlog.span("block", value=Plain()):
                pass
        def uninstalls_itself(*_):
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            raise kind
        def forgets_its_arguments(number, frame):
            del number, frame
            raise kind
        calls = [
            lambda: log.info("cut", n=next(numbers), loss=numpy.float32(1)),
            lambda: logging.info("%s", Plain(), extra={"n": next(numbers)}),
            span,
        ]
        kinds = [TimeoutError, ValueError, TypeError, RuntimeError, KeyboardInterrupt]
        numbers, chance = itertools.count(), random.Random(0)
        alarm = lambda: signal.raise_signal(signal.SIGALRM)
        for call in calls[: 1 if output.SEGMENT_BYTES == 1 else None]:
            call()
            for n in itertools.count():
                for kind in chance.sample(kinds, 1 if output.SEGMENT_BYTES == 1 else len(kinds)):
                    handler = chance.choice([uninstalls_itself, forgets_its_arguments])
                    signal.signal(signal.SIGALRM, handler)
                    call()  # So that each attempt has the same steps.
                    try:
                        assert not at_step(n, alarm, call), (n, kind, calls.index(call))
                        break
                    except kind:
                        pass
                else:
                    continue
                break
            assert n > 5
        log.info("end", n=0)
    """
    record(project, source, NO_SEALER, setup)
    found = logged(project)
    assert len(set(found["cut"])) == len(found["cut"])
    assert found["end"] == [0]


def test_a_call_at_any_step_of_the_first_joins_the_same_recording(project):
    source = """
        def trial():
            def from_a_thread():
                (thread := threading.Thread(target=lambda: log.info("inner", n=n))).start()
                thread.join()
            at_step(n, from_a_thread, lambda: log.info("outer", n=n))
        for n in range(0, 120, 8):
            assert in_child(trial) == 0
    """
    record(project, source, NO_SEALER)
    assert logged(project) == {message: list(range(0, 120, 8)) for message in ("inner", "outer")}
