"""`SOTLOG=1` in real interpreters, and which processes share a run."""

import shutil
import subprocess

import pytest

from tests.harness import PATIENT

LOGS = "import sotlog; sotlog.get_logger().info('hello')"


@pytest.mark.parametrize("value", [None, "", "0", "Off"])
def test_off_imports_nothing(project, value):
    source = "import sys; print([name for name in sys.modules if 'sotlog' in name])"
    assert project.record(source, SOTLOG=value).stdout == "[]\n"


def test_off_stores_nothing(project):
    project.record(LOGS, SOTLOG=None)
    assert not project.store.exists()


def test_a_process_that_records_nothing_leaves_nothing(project):
    assert project.record("import logging, structlog, sotlog").stderr == ""
    assert not project.store.exists()


def test_a_bad_setting_gets_one_line_and_the_program_goes_on(project):
    (line,) = project.record(LOGS, SOTLOG_LEVEL="loud").stderr.splitlines()
    assert "SOTLOG_LEVEL" in line
    assert project.column("SELECT message FROM logs") == ["hello"]


def test_the_training_process_stays_light(project):
    result = project.record("""
        import signal, sys, threading, sotlog
        sotlog.get_logger().info("x")
        sotlog.emit("subgraph", name="g")
        print({"pyarrow", "duckdb", "typer", "numpy"} & set(sys.modules), threading.active_count())
        print(signal.getsignal(signal.SIGTERM) == signal.SIG_DFL)
    """)
    assert result.stdout == "set() 1\nTrue\n"


def test_a_run_is_parquet_at_exit_and_ignored_by_git(project):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, *arguments]
        return subprocess.check_output(command, cwd=project.folder, text=True).strip()

    project.write(f"{PATIENT}\n{LOGS}")
    for arguments in (("init", "-q"), ("add", "."), ("commit", "-qm", "first")):
        git(*arguments)
    project.python("train.py", "--lr", "a b", SOTLOG_RUN="loose")
    git("pack-refs", "--all")
    # Here only the program waits for its sealer.
    with project.start("train.py", SOTLOG_RUN="packed") as child:
        assert child.communicate() == ("", "")
    assert project.journals() == []
    assert len(list(project.store.glob("*/tables/*/logs.parquet"))) == 2
    assert git("status", "--porcelain") == ""
    first, second = project.rows("FROM runs")
    assert first["command"].endswith(" train.py --lr 'a b'")
    assert first["git_commit"] == second["git_commit"] == git("rev-parse", "HEAD")
    assert (first["status"], first["lost_events"]) == ("finished", 0)


def test_a_folder_of_the_users_is_not_hidden_from_git(project):
    project.record(LOGS, SOTLOG_DIR=".")
    assert not (project.folder / ".gitignore").exists()


@pytest.mark.parametrize(
    ("ending", "code", "status", "exit_code"),
    [
        ("sys.exit()", 0, "finished", 0),
        ("sys.exit(3)", 3, "failed", 3),
        ("sys.exit('message')", 1, "failed", 1),
        ("try: sys.exit(2)\nexcept SystemExit: pass", 0, "finished", None),
        (
            "t = threading.Thread(target=sys.exit, args=[2]); t.start(); t.join()",
            0,
            "finished",
            None,
        ),
        ("exit(4)", 4, "failed", 4),
        ("import asyncio\nasync def main(): sys.exit(2)\nasyncio.run(main())", 2, "failed", 2),
        ("1 / 0", 1, "failed", 1),
        ("os._exit(0)", 0, "killed", None),
        ("os.kill(os.getpid(), 15)", -15, "killed", None),
        ("import ctypes; ctypes.string_at(0)", -11, "killed", None),
    ],
)
def test_status(project, ending, code, status, exit_code):
    source = f"import os, sys, threading\n{LOGS}\n{ending}"
    recorded = project.record(source, status=code)
    assert recorded.stderr == project.record(source, status=code, SOTLOG=None).stderr
    assert project.tuples("SELECT status, exit_code FROM runs") == [(status, exit_code)]
    assert project.column("SELECT message FROM logs")[0] == "hello"


def test_an_uncaught_exception_is_among_the_last_errors(project):
    project.record(f"{LOGS}\nraise KeyError('gone')", status=1)
    assert [row["message"] for row in project.rows("errors before the end")] == ["KeyError: 'gone'"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pool_workers_join_the_run(project, method):
    project.record(f"""
        import multiprocessing, os, sotlog
        log = sotlog.get_logger()
        def work(n):
            log.info("work", n=n)
        if __name__ == "__main__":
            work(-1)
            os.mkdir("elsewhere"); os.chdir("elsewhere")
            with multiprocessing.get_context({method!r}).Pool(2) as pool:
                pool.map(work, range(20))
    """)
    assert project.tuples("SELECT status, lost_events FROM runs") == [("finished", 0)]
    assert sorted(fields["n"] for fields in project.fields()) == list(range(-1, 20))
    assert project.column("SELECT count(DISTINCT pid) > 1 FROM logs") == [True]


def test_a_child_with_another_name_starts_a_new_run(project):
    project.record(
        f"""
        import os, subprocess, sys
        for name in ("sweep", "trial", "trial"):
            os.environ["SOTLOG_RUN"] = name
            subprocess.run([sys.executable, "-c", {LOGS!r}])
        """,
        SOTLOG_RUN="sweep",
    )
    runs = project.tuples("SELECT run, status, command LIKE '%train.py' FROM runs")
    assert runs == [("sweep", "finished", True), *[("trial", "finished", False)] * 2]


def test_a_forked_worker_ends_the_run_that_it_began(project):
    project.record("""
        import multiprocessing, os, sotlog
        def trial(name):
            os.chdir("..")
            sotlog.configure(run=name)
            sotlog.get_logger().info("hello")
            assert name == "good"
        for name in ("good", "bad"):
            worker = multiprocessing.get_context("fork").Process(target=trial, args=[name])
            worker.start()
            worker.join()
    """)
    assert project.tuples("SELECT run, status FROM runs") == [
        ("good", "finished"),
        ("bad", "failed"),
    ]


def test_a_given_id_joins_processes_and_stays_in_the_store(project):
    for rank in (0, 1):
        project.record(LOGS, SOTLOG_RUN_ID="../job 7", RANK=rank)
    assert project.tuples("SELECT run_id, rank FROM logs") == [("../job 7", 0), ("../job 7", 1)]
    assert sorted(path.name for path in project.folder.iterdir()) == [".sotlog", "train.py"]


TORCHRUN = {"MASTER_ADDR": "node0", "MASTER_PORT": 29500, "GROUP_WORLD_SIZE": 2}


@pytest.mark.parametrize(
    ("rank_variable", "launch"),
    [
        ("RANK", {"TORCHELASTIC_RUN_ID": "job", **TORCHRUN}),
        ("RANK", {"TORCHELASTIC_RUN_ID": "none", **TORCHRUN}),
        ("SLURM_PROCID", {"SLURM_JOB_ID": 5, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 2}),
        ("PADDLE_TRAINER_ID", {"PADDLE_TRAINERS_NUM": 2, "PADDLE_TRAINER_ENDPOINTS": "a:1,b:2"}),
        ("MS_NODE_ID", {"MS_ROLE": "MS_WORKER", "MS_SCHED_HOST": "node0", "MS_SCHED_PORT": 1}),
    ],
)
def test_each_launch_is_one_run_even_with_the_same_variables(project, rank_variable, launch):
    for rank in (0, 1, 1, 0):
        project.record(LOGS, **launch, **{rank_variable: rank})
    assert project.column("SELECT ranks FROM runs") == [2, 2]


def test_ranks_under_separate_python_launchers_make_one_run(project):
    for rank in (0, 1):
        variables = {key: str(value) for key, value in TORCHRUN.items()}
        variables |= {"TORCHELASTIC_RUN_ID": "job", "RANK": str(rank)}
        project.record(f"""
            import os, subprocess, sys
            subprocess.run([sys.executable, "-c", {LOGS!r}], env=os.environ | {variables!r})
        """)
    assert project.tuples("SELECT ranks, status FROM runs") == [(2, "finished")]


def test_commands_in_an_interactive_slurm_step_are_separate_runs(project):
    for _ in range(2):
        project.record(LOGS, SLURM_JOB_ID=5, SLURM_STEP_ID=0, SLURM_NTASKS=1)
    assert len(project.rows("FROM runs")) == 2


def test_a_copied_run_is_read_by_plain_duckdb(project):
    import duckdb

    project.record(LOGS, SOTLOG_RUN="kept")
    (folder,) = project.store.glob("[!.]*")
    copy = shutil.copytree(folder, project.folder / "artifact")
    rows = duckdb.sql(f"SELECT run, message FROM '{copy}/tables/*/logs.parquet'").fetchall()
    assert rows == [("kept", "hello")]
