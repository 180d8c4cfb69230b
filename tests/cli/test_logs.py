"""`sotlog logs`, on finished, imported and live runs."""

import json
import re
import signal
import subprocess
import sys

import pytest

import sotlog
from sotlog.journal.format import Site
from sotlog.recording.recorder import recorder
from tests.harness import TIMEOUT_S, Project, clean_environment

PROGRAM = """
    import logging, os, sotlog
    log = sotlog.get_logger("train")
    for step in range(3):
        sotlog.step(step)
        log.info("step done", loss=step / 2, note="a b")
    with sotlog.span("eval"), sotlog.verbosity(3):
        log.v(3, "detail")
        logging.warning("two\\nlines \\x1b[31m")
    try:
        1 / 0
    except ZeroDivisionError:
        log.exception("it's over")
"""
WORKERS = """
    import multiprocessing, sys, threading, sotlog
    from sotlog.recording import output
    output.SEGMENT_BYTES = 100_000
    log = sotlog.get_logger()
    def burst(name):
        for n in range(1500):
            log.info(f"{name} {n}")
    log.info("ready")
    print(flush=True)
    for round in range(3):
        sys.stdin.readline()
        child = multiprocessing.get_context("fork").Process(target=burst, args=(f"child{round}",))
        threads = [threading.Thread(target=burst, args=(f"thread{round}{n}",)) for n in range(2)]
        for worker in (child, *threads):
            worker.start()
        for worker in (child, *threads):
            worker.join()
        log.info("round done")
"""


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("logs"))
    for rank in (0, 1):
        project.record(PROGRAM, SOTLOG_RUN_ID="job", RANK=rank, WORLD_SIZE=2)
    return project


def messages(project, *options):
    lines = project.cli("logs", *options, "--format", "jsonl").stdout.splitlines()
    return [json.loads(line)["message"] for line in lines]


def test_the_text_is_indented_by_span_and_stays_text(ranks):
    lines = ranks.cli("logs", "--rank", "1").stdout.splitlines()
    assert re.fullmatch(r"\d\d:\d\d:\d\d\.\d{3}", lines[0][:12])
    assert [line[13:] for line in lines[2:7]] == [
        'r1  info     sotlog    step done  loss=1.0 note="a b"',
        "r1  debug    sotlog      detail",
        "r1  warning  logging     two",
        "                         lines \\x1b[31m",
        "r1  error    sotlog    it's over",
    ]
    assert lines[-1] == " " * 36 + "ZeroDivisionError: division by zero"


@pytest.mark.parametrize(
    ("options", "first_words"),
    [
        (["--level", "WARNING"], ["two", "it's"]),
        (["--verbosity", "2", "--step", "2"], ["step", "two", "it's"]),
        (["--step", "0-1"], ["step", "step"]),
        (["--step=-0"], ["step"]),
        (["--source", "logging"], ["two"]),
        (["--source", "train", "--step", "2-"], ["step", "detail", "it's"]),
        (["--text", "IT'S"], ["it's"]),
        (["--text", "zerodivision"], ["it's"]),
        (["--text", "%"], []),
        (["-n", "2"], ["two", "it's"]),
        (["-f", "-n", "1"], ["it's"]),
    ],
)
def test_filters(ranks, options, first_words):
    assert [text.split()[0] for text in messages(ranks, "--rank", "0", *options)] == first_words


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--level", "loud"], "there is no level 'loud'"),
        (["--step", "1..2"], "is not a step or a range"),
        (["-n", "-1"], "cannot be negative"),
        (["nothing"], "there is no run 'nothing'"),
    ],
)
def test_errors_come_before_any_output(ranks, options, cause):
    done = ranks.cli("logs", *options, "--format", "csv", status=2)
    assert (cause in done.stderr, done.stdout) == (True, "")


def test_an_imported_log_keeps_its_order(project):
    project.write("first\nI0102 15:05:51.789670 1 a.cc:1] second\nthird\n", "job.log")
    project.cli("import", "job.log")
    assert messages(project) == ["first", "second", "third"]
    assert project.cli("logs", "-n", "1").stdout.split() == ["-", "console", "third"]


@pytest.mark.parametrize("ending", ["finishes", "is killed"])
def test_following_gives_each_row_once_until_the_run_ends(project, ending):
    options = {"cwd": project.folder, "text": True, "stdout": subprocess.PIPE}
    program = project.write(WORKERS)
    with subprocess.Popen(
        [sys.executable, program], env=clean_environment(SOTLOG=1), stdin=subprocess.PIPE, **options
    ) as job:
        job.stdout.readline()
        command = [sys.executable, "-m", "sotlog", "logs", "-f", "--format", "jsonl"]
        with subprocess.Popen(command, env=clean_environment(), **options) as follower:
            lines = (json.loads(line)["message"] for line in follower.stdout)
            seen = [next(lines)]
            for round in range(3 if ending == "finishes" else 2):
                job.stdin.write("\n")
                job.stdin.flush()
                while seen.count("round done") <= round:
                    seen.append(next(lines))
            if ending == "is killed":
                job.send_signal(signal.SIGKILL)
            seen += lines
            assert follower.wait(TIMEOUT_S) == 0
    assert len(seen) == 1 + 4501 * (3 if ending == "finishes" else 2)
    assert sorted(seen) == sorted(project.column("SELECT message FROM logs"))


def test_following_the_tail_passes_over_what_came_before(live):
    log = sotlog.get_logger()
    for n in range(5):
        log.info(f"old {n}")
    rows = sotlog.open(live.store).logs(tail=1, follow=True)
    assert next(rows)["message"] == "old 4"
    log.info("new")
    assert next(rows)["message"] == "new"
    rows.close()


def test_following_gives_a_row_that_was_written_after_later_ones(live):
    log = sotlog.get_logger()
    log.info("first")
    recording, late = recorder.current, next(recorder.current.counter)
    for _ in range(2_000):
        log.info("overtakes")
    rows = sotlog.open(live.store).logs(follow=True)
    assert [next(rows)["message"] for _ in range(2_001)][-1] == "overtakes"
    site = recording.site_number(Site("sotlog", None, "info", None, None, None, None))
    recording.store((late, 10**18, 1, None, None, 0, site, {}, "late"))
    assert next(rows)["message"] == "late"
    rows.close()
