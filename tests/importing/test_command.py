"""`sotlog import` as a process: what it says, what it refuses, and what it leaves."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from sotlog.importing.limits import LONGEST_LINE
from tests.harness import TIMEOUT_S, clean_environment, wait_until
from tests.importing.logs import FIXTURES, imported, text_of

TRACE = FIXTURES / "torch" / "baseline.trace.zst"


def start_import(project, *arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "sotlog", "import", *arguments],
        cwd=project.folder,
        env=clean_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A shell's background job inherits it as ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    )


def left_in(project):
    return sorted(p.name for p in project.store.glob("*") if p.name != ".gitignore")


def test_it_gives_an_account(project):
    done = project.cli("import", str(TRACE), "--name", "old")
    (run,) = project.rows("FROM runs")
    assert done.stdout.splitlines()[:2] == [
        f"Imported 2614 lines of 1 file as run old ({run['run_id']}).",
        "Found 3 compiles, 3 subgraphs, 1 graph break, 8 IR prints, 34 phases.",
    ]
    assert done.stderr == ""
    assert (run["status"], run["lost_events"], run["processes"]) == ("imported", 0, 1)
    assert 1 < run["duration_s"] < 60
    assert project.column("SELECT sum(count) FROM imports") == [text_of(TRACE).count("\n")]
    assert "Graph break in accuracy" in project.cli("show").stdout


def test_the_account_as_json_names_the_run(project):
    rows = json.loads(project.cli("import", str(TRACE), "--format", "json").stdout)
    assert rows == [{key: row[key] for key in rows[0]} for row in project.rows("FROM imports")]


def test_other_text_becomes_log_rows_with_a_note(project):
    project.write("one\n\n  two\n", "job.log")
    assert "no compiler events were found" in project.cli("import", "job.log").stderr
    rows = project.tuples("SELECT log_file, log_line, source, message FROM logs")
    assert rows == [("job.log", 1, "console", "one"), ("job.log", 3, "console", "  two")]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_stdin(project, pack):
    with start_import(project, "-") as child:
        child.communicate(pack(text_of(TRACE).encode()), TIMEOUT_S)
    assert child.returncode == 0
    assert project.column("SELECT DISTINCT log_file FROM subgraphs") == ["<stdin>"]


def test_a_dump_on_stdin(project):
    dump = next((FIXTURES / "mindspore/baseline/ir").glob("*validate*"))
    with start_import(project, "-") as child:
        child.communicate(dump.read_bytes(), TIMEOUT_S)
    project.cli("import", str(dump))
    piped, named = project.tuples("SELECT op_num, fingerprint FROM subgraphs")
    assert piped == named


def test_glogs_files_of_higher_levels_are_not_counted_again(project):
    text = text_of(FIXTURES / "mindspore/cache_warm/stderr.log.gz")
    for level in ("INFO", "WARNING"):
        project.write(text, f"logs/mindspore.host.me.log.{level}.20270102-145847.12674")
    assert "WARNING.20270102-145847.12674: left out" in project.cli("import", "logs").stderr
    assert project.column("SELECT hit FROM cache_lookups") == [True]


def test_ranks_come_from_the_names_of_files_and_folders(project):
    names = ["log/workerlog.10", "log/workerlog.2", "log/rank_3/out.txt", "log/worker_4.log"]
    names += ["log/none_x/attempt_0/5/stdout.log", "log/train.rank6.log", "log/lora_rank_7.log"]
    for name in names:
        project.write(f"in {name}", f"rank_9/{name}")
    (project.folder / "rank_9/log/model.bin").write_bytes(b"PK\3\4\0\0\x08\0\0\0" * 9)
    done = project.cli("import", "rank_9/log", "rank_9/log/workerlog.2")
    assert "model.bin: left out, since it is not text" in done.stderr
    ranks = dict(project.tuples("SELECT message[4:], rank FROM logs"))
    assert [ranks.pop(name) for name in names] == [10, 2, 3, 4, 5, 6, None]
    assert len(project.rows("FROM logs")) == len(names)


def test_a_folder_with_the_store_in_it(project):
    project.write("hello", "job.log")
    for _ in range(2):
        project.cli("import", ".", "--store", "runs")
    rows = project.cli("query", "SELECT message FROM logs", "--store", "runs", "--format", "csv")
    assert rows.stdout.split() == ["message", "hello", "hello"]


@pytest.mark.parametrize(("encoding", "hint"), [("utf-16", "--encoding utf-16"), ("gbk", None)])
def test_other_encodings(project, encoding, hint):
    (project.folder / "job.log").write_text("step 1 损失\r\n", encoding)
    if hint:
        assert hint in project.cli("import", "job.log", status=2).stderr
    project.cli("import", "job.log", "--encoding", encoding)
    assert project.column("SELECT message FROM logs") == ["step 1 损失"]


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (b"ok\n", ["nothing.log"], "there is no file or folder nothing.log"),
        (b"", [], "there is no text to import in job.log"),
        (b"ok\n", ["--name", "latest"], "cannot be named latest"),
        (b"ok\n", ["--encoding", "zip"], "there is no text encoding"),
        (b"ok\n", ["--store", "job.log"], "cannot write to"),
        (gzip.compress(os.urandom(1 << 21).hex().encode())[:-999], [], "job.log is cut short"),
        (b"ok\n" + b"x" * (LONGEST_LINE + 9), [], "line 2 of job.log is longer than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failed_import_says_why_and_leaves_nothing(project, content, arguments, message):
    (project.folder / "job.log").write_bytes(content)
    done = project.cli("import", "job.log", *arguments, status=2)
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert left_in(project) == []


def test_ir_past_the_nesting_limit_is_refused(project):
    header = "V0102 14:54:17.903000 1 torch/x.py:1] [0/0] [__graph_code] "
    lines = ["TRACED GRAPH", " ===== __compiled_fn_1 ====="]
    for depth in range(400):
        body = ["class b(M):", " def forward(self, x):", "  b = self.b", "  y = torch.wrap(b, x)"]
        lines += [" " * depth + line for line in body]
    project.write("".join(f"{header}{line}\n" for line in lines), "job.log")
    assert "line 1 of job.log is nested deeper" in project.cli("import", "job.log", status=2).stderr
    assert left_in(project) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("whole_group", [False, True])
def test_an_interrupted_import_leaves_no_run(project, ending, whole_group):
    project.write("fine", "job.log")
    with start_import(project, "-", start_new_session=True) as child:
        child.stdin.write(b"a line of a long log, which goes on and on\n" * 1_000_000)
        wait_until(lambda: any(project.store.glob(".import-*/*/tables/*/logs.parquet")))
        project.cli("import", "job.log")
        assert len(left_in(project)) == 2  # Another import leaves a live draft alone.
        (os.killpg if whole_group else os.kill)(child.pid, ending)
        assert b"Traceback" not in child.stderr.read()
    assert project.column("SELECT message FROM logs") == ["fine"]
    if whole_group and ending == signal.SIGKILL:
        project.cli("import", "job.log")
    assert [name for name in left_in(project) if name.startswith(".")] == []


def test_a_long_import_shows_progress(project):
    with start_import(project, "-") as child:
        os.set_blocking(child.stderr.fileno(), False)
        said = b""
        while b"importing: " not in said:
            child.stdin.write(b"a line\n" * 160_000)
            time.sleep(0.3)
            said += child.stderr.read() or b""
            assert child.poll() is None
        child.communicate(timeout=TIMEOUT_S)
    (run,) = project.rows("FROM runs")
    assert (run["events"] % 160_000, run["lost_events"]) == (0, 0)


def test_secrets_are_masked(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "hunter2 (of mine)")
    lines = ["export HF_TOKEN=hunter2a", "train --db-pass hunter2b", "https://me:hunter2c@host/x"]
    lines += [
        "key is hunter2 (of mine)",
        "{'apiKey': 'hunter2d'}",
        "Authorization: Bearer hunter2e",
    ]
    lines += ['{"event": "go", "argv": ["--wandb-key", "hunter2f0123456789"]}', "eos_token=2"]
    (tmp_path / "job.log").write_text("\n".join(lines))
    project = imported(tmp_path, tmp_path / "job.log")
    assert "hunter2" not in project.everything_stored()
    assert project.column("SELECT message FROM logs")[::7] == ["export HF_TOKEN=***", "eos_token=2"]


def test_secrets_that_span_lines_or_stand_in_a_table(project):
    key = "-----BEGIN RSA PRIVATE KEY-----\nhunter2a+/=\nhunter2b\n-----END RSA PRIVATE KEY-----"
    project.write(
        f'{key}\nafter\n  api_key ...... hunter2c\n[["Authorization", "hunter2d"]]', "job.log"
    )
    project.cli("import", "job.log")
    project.cli("run", "--", "cat", "job.log")
    assert "hunter2" not in project.everything_stored()
    assert project.column("SELECT count(*) FROM logs WHERE message = 'after'") == [2]


def test_a_launchers_environment_is_left_out_and_tells_the_secrets(project):
    project.write("HOME=/home/me\nDB_PASSWORD=hunter2 and more\n", "log/envlog.0")
    project.write('{"HF_TOKEN": "hunter2b"}', "log/backup_env.0.json")
    project.write("logging in with hunter2 and more, then hunter2b", "log/workerlog.0")
    assert "envlog.0: left out" in project.cli("import", "log").stderr.replace(
        "backup_env.0.json", "envlog.0"
    )
    assert project.column("SELECT message FROM logs") == ["logging in with ***, then ***"]


def test_links_and_copies_in_a_folder(project):
    project.write("real", "elsewhere/job.log")
    (project.folder / "elsewhere/job.log.gz").write_bytes(gzip.compress(b"real"))
    top = project.folder / "top"
    top.mkdir()
    for name, target in {"logs": "../elsewhere", "again": ".", "dead": "nowhere"}.items():
        (top / name).symlink_to(target)
    said = project.cli("import", "top").stderr
    assert "top/dead: left out" in said
    assert "job.log.gz: left out" in said
    assert project.column("SELECT message FROM logs") == ["real"]


def test_an_import_that_is_killed_while_its_last_rows_are_written(project):
    with start_import(project, "-") as child:
        child.stdin.write(b"".join(b"[default%d]:a line\n" % rank for rank in range(5_000)))
        child.stdin.close()
        wait_until(lambda: any(project.store.glob(".import-*/*/tables/*")))
        child.kill()
        child.stderr.read()  # The writer has it open too.
    assert left_in(project) == []


def test_the_last_events_are_the_last_lines(project):
    project.write("I0102 15:05:51.789670 1 a.cc:1] begin\nValueError: the end\n", "job.log")
    project.cli("import", "job.log")
    assert [row["summary"] for row in project.rows("last events")] == [
        "ValueError: the end",
        "info: begin",
    ]
