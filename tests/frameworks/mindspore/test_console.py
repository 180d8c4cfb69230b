"""Recording changes nothing that the program prints, however it is set up and however it ends."""

import collections
import re
import signal

import pytest

from tests.frameworks.mindspore.programs import console, program, record
from tests.harness import wait_until

pytestmark = pytest.mark.mindspore

# MindSpore warns about `scale` while it compiles, and about the device once per process.
TALKS = """
    import functools

    @ms.jit(capture_mode="bytecode")
    def talks(x, scale):
        y = x * scale
        y.asnumpy()
        say("inside")
        return y + 1

    @ms.jit
    def whole(x):
        return x * 3

    say = functools.partial(print, file=sys.stderr)
    say("before")
    print(talks(ones(2, 4), 2).sum(), talks(ones(3, 4), 2).sum(), whole(ones(2)), flush=True)
    say("after")
"""
NATIVE = "SELECT message FROM logs WHERE source = 'native'"


def on_and_off(project, source, **options):
    script = project.write(program(source))
    return [project.python(script, SOTLOG=switch, **options) for switch in ("1", None)]


def compiled(project):
    return project.column("SELECT function FROM compiles WHERE status = 'compiled'")


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_native_warnings_keep_their_place_among_the_programs_prints(project, unbuffered):
    on, off = on_and_off(project, TALKS, PYTHONUNBUFFERED=unbuffered)
    assert off.stderr.index("CommManager") < off.stderr.index("inside")
    assert console(on) == console(off)
    assert len(project.column(NATIVE)) == off.stderr.count("[WARNING]")


@pytest.mark.parametrize("tokens", ["graph_break", "guard,recompiles"])
def test_the_users_own_bytecode_logs(project, tokens):
    on, off = on_and_off(project, TALKS, MS_JIT_BYTECODE_LOGS=tokens)
    assert f"[{tokens.split(',')[0]}]" in off.stderr
    assert console(on) == console(off)
    assert project.column("SELECT DISTINCT line FROM graph_breaks ORDER BY 1") == [7, 8]
    assert "shape" in project.column("SELECT cause FROM recompiles")


def test_the_users_own_verbosity(project):
    on, off = on_and_off(project, TALKS, GLOG_v=1)

    # Their texts hold times and counters, and their order varies between any two runs.
    def sites(result):
        return collections.Counter(re.findall(r"^\[(\w+)\] .*? \[(\S+:\d+)\]", result.stderr, re.M))

    assert sites(off).total() > 500
    assert (on.stdout, sites(on)) == (off.stdout, sites(off))
    assert len(project.column(NATIVE)) > 500
    assert {"talks", "whole"} == set(compiled(project))


def test_a_quiet_console_stays_quiet(project):
    assert "[WARNING]" not in record(project, TALKS, GLOG_v=3).stderr
    assert {"talks", "whole"} == set(compiled(project))


def test_the_users_own_log_files(project):
    on, off = on_and_off(project, TALKS, GLOG_logtostderr=0, GLOG_log_dir="logs")
    assert console(on) == console(off)
    files = list(project.folder.glob("logs/rank_0/logs/*.log.INFO.*"))
    assert [file.read_text().count("CommManager") for file in files] == [1, 1]
    assert {"talks", "whole"} == set(compiled(project))


def test_compile_errors(project):
    source = """
        import traceback

        def mismatch(x):
            return ops.matmul(x, x)

        def breaks(x):
            return x * x.asnumpy().sum()

        for jitted in (ms.jit(mismatch), ms.jit(breaks, capture_mode="bytecode", fullgraph=True)):
            try:
                jitted(ones(2, 4))
            except RuntimeError:
                traceback.print_exc()
        print(ms.jit(lambda x: x * 2, capture_mode="bytecode")(ones(2)))
        ms.jit(mismatch)(ones(2, 3))
    """
    on, off = on_and_off(project, source, status=1)
    assert console(on) == console(off)
    assert project.tuples("SELECT function, status, split_part(error, ':', 1) FROM compiles") == [
        ("mismatch", "failed", "RuntimeError"),
        ("breaks", "failed", "Unsupported"),
        ("<lambda>", "compiled", None),
        ("mismatch", "failed", "RuntimeError"),
    ]
    assert project.tuples("SELECT function, line FROM graph_breaks") == [("breaks", 8)]
    assert project.column("SELECT status FROM runs") == ["failed"]


@pytest.mark.parametrize("name", ["SIGKILL", "SIGSEGV"])
def test_a_death_inside_a_compile_loses_no_warning(project, name):
    # The tracer itself calls `os.kill`, to fold it into a constant.
    source = f"""
        import signal

        @ms.jit(capture_mode="bytecode")
        def dies(x, last):
            y = x * last
            y.asnumpy()
            os.kill(PID, signal.{name})

        @ms.jit
        def lives(x):
            return x * 2

        PID = os.getpid()
        print(lives(ones(2)), flush=True)
        dies(ones(2), 3)
    """
    scratch = project.folder / "tmp"
    scratch.mkdir()
    options = {"TMPDIR": scratch, "SOTLOG_COLLECT": "ir[passes]"}
    on, off = on_and_off(project, source, status=-getattr(signal, name), **options)
    warnings = off.stderr.count("[WARNING]")
    assert warnings > 1
    assert console(on) == console(off)
    # The process that outlives the program takes a moment.
    wait_until(lambda: len(project.column(NATIVE)) == warnings)
    assert project.tuples("SELECT function, status FROM compiles") == [
        ("lives", "compiled"),
        ("dies", "unfinished"),
    ]
    assert list(scratch.iterdir()) == []


def test_forked_children(project):
    # MindSpore hangs in a child that runs a graph after its parent has.
    source = """
        import multiprocessing

        @ms.jit(capture_mode="bytecode")
        def scaled(x, factor):
            return x * factor

        def in_child(work):
            child = multiprocessing.get_context("fork").Process(target=work)
            child.start()
            child.join()
            print(child.exitcode, flush=True)

        in_child(lambda: print(scaled(ones(2), 2), flush=True))
        print(scaled(ones(3), 5), flush=True)
        in_child(lambda: print("loads data", flush=True))
        if not os.fork():
            sys.exit()
        os.wait()
        print(scaled(ones(3), 5))
    """
    on, off = on_and_off(project, source)
    assert console(on) == console(off)
    assert compiled(project) == ["scaled", "scaled"]
    assert project.column("SELECT count(DISTINCT pid) FROM compiles") == [2]
    assert project.column("SELECT count(*) FROM processes") == [2]
    assert project.column("SELECT max(calls) FROM function_states") == [2]


def test_threads(project):
    # MindSpore cannot run two jitted functions at once, so they take turns.
    source = """
        import threading

        def scaled(x, factor):
            return x * factor

        def work(mode, rows):
            for _ in range(20):
                with turn:
                    results.append(float(jitted[mode](ones(rows), 2).sum()))

        jitted = {mode: ms.jit(scaled, capture_mode=mode) for mode in ("ast", "bytecode")}
        turn, results = threading.Lock(), []
        threads = [threading.Thread(target=work, args=(m, n)) for m in jitted for n in (2, 3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        print(sorted(results))
    """
    on, off = on_and_off(project, source)
    assert on.stdout == off.stdout
    assert sorted(console(on)[1].splitlines()) == sorted(console(off)[1].splitlines())
    assert project.column("SELECT mode FROM compiles ORDER BY 1") == ["ast"] * 2 + ["bytecode"] * 2
    # Bytecode capture keeps its versions per thread, so only AST mode compiles again.
    assert project.column("SELECT cause FROM recompiles") == ["shape"]
    assert project.tuples("SELECT count(*), count(DISTINCT call) FROM spans") == [(80, 80)]
