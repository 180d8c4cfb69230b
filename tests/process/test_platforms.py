"""A Python that lacks what Windows lacks, and one with start-up files of the user's own."""

import json

import pytest

# Takes the names away from every process that the tests start.
LIKE_WINDOWS = """
    import mmap, os, select, signal, socket, sys
    # They keep the real ones, since on Windows they have other means.
    import asyncio, selectors, shutil, subprocess, tempfile
    os.environ["NUMPY_MADVISE_HUGEPAGE"] = "0"  # Or on Linux it asks `uname`.
    for name in ("fcntl", "resource", "termios", "tty", "pty", "pwd", "grp", "readline"):
        sys.modules[name] = None
    missing = {
        os: '''fork forkpty register_at_fork posix_fallocate pread pwrite major minor uname setsid
            getuid geteuid getpgrp killpg openpty tcgetpgrp sched_getaffinity sysconf statvfs
            memfd_create mkfifo fdatasync O_NOFOLLOW''',
        mmap: "MADV_HUGEPAGE MADV_NORMAL MAP_SHARED MAP_PRIVATE PROT_READ",
        signal: "SIGKILL SIGHUP SIGQUIT SIGUSR1 SIGUSR2 SIGPIPE SIGALRM SIGCHLD pthread_sigmask",
        select: "poll epoll",
        socket: "MSG_NOSIGNAL",
    }
    for module, names in missing.items():
        for name in names.split():
            vars(module).pop(name, None)
    import multiprocessing.context
    for method in ("fork", "forkserver"):
        del multiprocessing.context._concrete_contexts[method]
"""
IMPORT_ALL = """
    import importlib, pkgutil, sotlog
    for module in pkgutil.walk_packages(sotlog.__path__, "sotlog.", onerror=print):
        # An adapter needs its framework, and the Spark engine its extra.
        if not module.name.startswith(
            ("sotlog.__main__", "sotlog.adapters.paddle", "sotlog.adapters.torch",
             "sotlog.adapters.mindspore", "sotlog.analysis.spark.")
        ):
            try:
                importlib.import_module(module.name)
            except Exception as error:
                print(module.name, repr(error))
"""


@pytest.fixture
def like_windows(project):
    """The switch is off at start-up, where it would run before the names are gone."""
    project.write(LIKE_WINDOWS, "site/sitecustomize.py")
    return {"PYTHONPATH": project.folder / "site", "SOTLOG": None}


def test_every_module_imports_without_posix(project, like_windows):
    result = project.record(IMPORT_ALL, **like_windows)
    assert (result.stdout, result.stderr) == ("", "")


def test_a_run_is_recorded_sealed_and_read_without_posix(project, like_windows):
    source = """
        import glob, os, sotlog
        assert not hasattr(os, "fork")
        sotlog.configure(enabled=True)
        for n in range(100):
            sotlog.get_logger().info("tick", n=n)
        (journal,) = glob.glob(".sotlog/*/journal/*.jsonl")
        with open(journal, "rb") as file:
            print(file.read().endswith(b'{"n":99},"tick"]\\n'))  # A window would end in zeros.
    """
    result = project.record(source, **like_windows)
    assert (result.stdout, result.stderr) == ("True\n", "")
    question = "SELECT status, (SELECT count(line) FROM logs) AS logs FROM runs"
    answer = project.cli("query", question, "--format", "json", **like_windows)
    assert json.loads(answer.stdout) == [{"status": "finished", "logs": 100}]
    assert project.journals() == []
    assert len(list(project.store.glob("*/tables/*/logs.parquet"))) == 1


def test_the_users_sitecustomize_runs_and_a_second_start_hooks_nothing_again(project):
    project.write("print('mine')", "site/sitecustomize.py")
    source = """
        import logging, site, sys, sysconfig
        hooks = sys.exit, logging.Logger.filter, list(sys.meta_path)
        site.addpackage(sysconfig.get_path("purelib"), "sotlog.pth", set())
        import sotlog.api
        sotlog.configure(level=1)
        print(hooks == (sys.exit, logging.Logger.filter, sys.meta_path))
        logging.warning("once")
    """
    assert project.record(source, PYTHONPATH="site").stdout == "mine\nTrue\n"
    assert project.column("SELECT message FROM logs") == ["once"]
    assert project.column("SELECT processes FROM runs") == [1]
