"""Ranks on several hosts, and jobs that start together or start again."""

import shutil
import subprocess
import sys

import pytest

from tests.harness import TIMEOUT_S, clean_environment

# A host of its own, on which the command has pid 1.
ON_HOST = ["unshare", "-Urpuf", "--kill-child", "sh", "-ec", 'hostname "$0"; exec "$@"']
# Says when it is ready, and begins when its input ends. Before that it has chosen no run.
RANK = """
    import os, sys, sotlog
    log = sotlog.get_logger()
    sys.executable = ""  # Starts no sealer, which would take long.
    print(flush=True)
    sys.stdin.read()
    sotlog.configure(enabled=True)
    log.info("hello", attempt=os.environ.get("SLURM_RESTART_COUNT"))
    if os.environ.get("PREEMPTED"):
        os._exit(0)
"""
STEP = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_NTASKS": 16, "SLURM_STEP_NUM_NODES": 16}


@pytest.fixture(autouse=True)
def _namespaces():
    probe = [*ON_HOST, "node", "true"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this machine allows no pid and UTS namespaces")


def start_together(project, hosts):
    """`hosts` has the variables of each one's process."""
    script = project.write(RANK)
    children = [
        subprocess.Popen(
            [*ON_HOST, host, sys.executable, script],
            cwd=project.folder,
            env=clean_environment(**variables),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        for host, variables in hosts.items()
    ]
    try:
        for child in children:
            assert child.stdout.readline() == b"\n"
        for child in children:
            child.stdin.close()
        for child in children:
            assert (child.wait(TIMEOUT_S), child.stdout.read()) == (0, b"")
    finally:
        for child in children:
            child.kill()
            child.stdout.close()


def ranks(count, first_host=0, **variables):
    return {
        f"node{first_host + rank}": STEP | {"SLURM_PROCID": rank} | variables
        for rank in range(count)
    }


def test_sixteen_ranks_with_one_pid_make_one_run(project):
    start_together(project, ranks(16))
    runs = project.tuples("SELECT status, processes, ranks, lost_events FROM runs")
    assert runs == [("finished", 16, 16, 0)]
    assert project.tuples("SELECT rank, pid FROM logs ORDER BY 1") == [(n, 1) for n in range(16)]
    assert project.column("SELECT count(DISTINCT host) FROM processes") == [16]


def test_jobs_that_start_at_the_same_instant_make_a_run_each(project):
    msrun = {"MS_ROLE": "MS_WORKER", "MS_SCHED_HOST": "127.0.0.1", "MS_SCHED_PORT": 8118}
    hosts = {
        **ranks(2),
        **ranks(2, first_host=2, SLURM_JOB_ID=8),
        "plain0": {},
        "plain1": {},
        **{f"msrun{n}": msrun | {"MS_NODE_ID": n} for n in range(2)},
    }
    start_together(project, hosts)
    assert sorted(project.column("SELECT processes FROM runs")) == [1, 1, 1, 1, 2, 2]


def test_a_requeued_job_overwrites_nothing(project):
    start_together(project, ranks(2, PREEMPTED=1, SLURM_RESTART_COUNT=0))
    assert project.column("SELECT status FROM runs") == ["killed"]
    start_together(project, ranks(2, first_host=1, SLURM_RESTART_COUNT=1))
    assert project.tuples("SELECT status, processes, lost_events FROM runs") == [("finished", 4, 0)]
    attempts = project.tuples("SELECT fields ->> 'attempt', rank FROM logs ORDER BY ALL")
    assert attempts == [("0", 0), ("0", 1), ("1", 0), ("1", 1)]


def test_a_damaged_run_of_an_earlier_launch_is_passed_over(project):
    start_together(project, ranks(1))
    (manifest,) = project.store.glob("*/run.json")
    manifest.write_text("")
    start_together(project, ranks(1))
    assert len(project.journals()) == len(list(project.store.glob("*/run.json"))) == 2


def test_a_child_on_another_host_with_its_parents_pid_does_not_end_the_run(project):
    child = "import sotlog; sotlog.get_logger().info('child'); raise SystemError"
    command = [*ON_HOST, "node1", sys.executable, "-c", child]
    parent = f"import subprocess, sys; sys.executable = ''; subprocess.run({command})"
    subprocess.run(
        [*ON_HOST, "node0", sys.executable, "-c", parent],
        cwd=project.folder,
        env=clean_environment(SOTLOG=1),
        capture_output=True,
        check=True,
    )
    assert project.tuples("SELECT host, pid, top FROM processes ORDER BY 1") == [
        ("node0", 1, True),
        ("node1", 1, False),
    ]
    assert project.column("SELECT status FROM runs") == ["finished"]
