"""`sotlog run`."""

import os
import signal
import subprocess
import sys

import pytest

from tests.harness import clean_environment

PRINTS = r"""
    import os, sys, sotlog
    sotlog.get_logger().info("structured")
    os.write(1, b"plain \xff\n\x1b[31m10%\r100%\x1b[0m\r\n" + os.environ["HUB_TOKEN"].encode())
    os.write(2, b"\tW0102 15:07:12.017385 17 api.cc:18] kernel: {\n\t  a\n\t}\nmine\n")
    sys.exit(3)
"""


def test_output_is_passed_on_and_recorded(project):
    script = project.write(PRINTS)
    environment = clean_environment(HUB_TOKEN="PLANTED-variable")
    direct, wrapped = (
        subprocess.run(
            [*prefix, sys.executable, script, "--name", "its"],
            cwd=project.folder,
            env=environment,
            capture_output=True,
        )
        for prefix in ([], [sys.executable, "-m", "sotlog", "run", "--name", "job"])
    )
    assert (wrapped.returncode, wrapped.stdout, wrapped.stderr) == (3, direct.stdout, direct.stderr)
    (run,) = project.rows("FROM runs")
    assert (run["run"], run["status"], run["exit_code"]) == ("job", "failed", 3)
    assert run["command"] == f"{sys.executable} train.py --name its"
    assert project.tuples(
        "SELECT source, level, message, file, line, depth FROM logs ORDER BY source, seq"
    ) == [
        ("native", "warning", "kernel: {\n  a\n}", "api.cc", 18, 1),
        ("sotlog", "info", "structured", "train.py", 2, 0),
        ("stderr", None, "mine", None, None, 0),
        *[("stdout", None, text, None, None, 0) for text in ("plain \\udcff", "100%", "***")],
    ]


@pytest.mark.parametrize("name", ["SIGKILL", "SIGSEGV"])
def test_the_killing_signal(project, name):
    number = getattr(signal, name)
    project.cli("run", "--", "sh", "-c", f"echo last; kill -{number} $$", status=128 + number)
    assert project.tuples("SELECT status, signal FROM runs") == [("killed", name)]
    assert project.column("SELECT message FROM logs") == ["last"]


def test_sigterm_reaches_the_command(project):
    script = project.write("import time; print(flush=True); time.sleep(60)")
    with project.start("-m", "sotlog", "run", sys.executable, script, SOTLOG=None) as child:
        child.stdout.readline()
        child.terminate()
    assert project.tuples("SELECT status, signal FROM runs") == [("killed", "SIGTERM")]


def test_the_command_keeps_its_terminal(project):
    ours, theirs = os.openpty()
    script = project.write("import sys; print(sys.stdout.isatty(), sys.stderr.isatty())")
    command = [sys.executable, "-m", "sotlog", "run", sys.executable, script]
    subprocess.run(command, cwd=project.folder, stdout=theirs, stderr=subprocess.PIPE, check=True)
    assert os.read(ours, 100) == b"True False\r\n"
    os.close(ours)
    os.close(theirs)


def test_a_command_that_does_not_exist(project):
    assert "cannot run no-such-program" in project.cli("run", "no-such-program", status=2).stderr
    assert not project.store.exists()


def test_an_unnamed_command_is_the_latest_run(project):
    project.record("import sotlog; sotlog.get_logger().info('older')")
    project.cli("run", "echo", "newer")
    assert project.column("SELECT message FROM logs", "latest") == ["newer"]
