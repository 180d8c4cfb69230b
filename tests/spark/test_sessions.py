"""Finding Spark, reading damaged stores with it, and leaving nothing behind."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pyarrow.parquet
import pytest

import sotlog
from sotlog.analysis.catalog import load_catalog
from sotlog.analysis.engines import open_on_engine
from tests.harness import TIMEOUT_S, clean_environment, free_port
from tests.spark import servers
from tests.spark.comparing import Engines, alike

pytestmark = pytest.mark.spark


def test_the_users_session_is_left_as_it_was(fleet, users_session):
    from pyspark.sql import SparkSession

    before = users_session.conf.getAll
    assert sotlog.open(fleet.store, engine="spark").query("count logs")["count"].to_pylist() == [5]
    assert users_session.conf.getAll == before
    assert users_session.catalog.listTables() == []
    assert SparkSession.active()._jsparkSession == users_session._jsparkSession
    with pytest.raises(sotlog.SotlogError, match=r"has a Spark session on local\[2\]"):
        sotlog.open(fleet.store, engine="local[3]").query("count logs")


def test_a_failure_on_an_executor_is_one_line(engines):
    with pytest.raises(sotlog.SotlogError, match=r"\ASpark failed: \[CAST_INVALID_INPUT\].*\Z"):
        engines("small").spark.rows("SELECT message::INT FROM logs")


def _flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 4] ^= 1
    path.write_bytes(content)


def test_damaged_files_are_left_out_or_derived_again(fleet, project, users_session):
    shutil.copytree(fleet.store / "ranks-id", project.store / "ranks-id")
    first, second, _ = sorted(project.store.glob("*/tables/*"))
    _flip_a_byte(first / "logs.parquet")
    _flip_a_byte(first / "ops.parquet")
    (second / "ops.parquet").unlink()
    sql = "SELECT (SELECT count(*) FROM logs), (SELECT count(*) FROM ops), len(damaged) FROM runs"
    (whole,) = fleet.tuples(sql, "ranks")
    (found,) = sotlog.open(project.store, engine="spark").query(sql).to_pylist()
    assert tuple(found.values()) == (whole[0] * 2 // 3, whole[1], 3)


def test_a_live_run_is_read(live, users_session):
    sotlog.get_logger().info("so far", loss=0.5)
    sql = "SELECT message, fields, time, status FROM logs JOIN runs USING (run_id)"
    rows = sotlog.open(live.store, engine="spark").query(sql).to_pylist()
    assert rows == live.rows(sql)
    assert [(row["message"], row["status"]) for row in rows] == [("so far", "running")]


@pytest.mark.parametrize("scheme", ["sc", "spark"])
def test_a_dead_address_is_named_without_its_token(fleet, scheme):
    address = f"{scheme}://127.0.0.1:{free_port()}"
    done = fleet.cli("query", "totals", "--engine", f"{address}/;token=secret", status=2)
    assert done.stderr == f"sotlog: nothing answers at {address}: Connection refused.\n"


def test_missing_java_is_named(fleet, tmp_path):
    done = fleet.cli("query", "totals", "--engine", "spark", status=2, JAVA_HOME=tmp_path)
    assert done.stderr.startswith("sotlog: Spark needs Java")


def _listening(pid):
    """The addresses on which a process listens, as Linux spells them."""
    opened = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            opened.add(os.readlink(link))
    tables = (path.read_text().splitlines()[1:] for path in Path("/proc/net").glob("tcp*"))
    rows = (line.split() for table in tables for line in table)
    return {r[1].split(":")[0] for r in rows if r[3] == "0A" and f"socket:[{r[9]}]" in opened}


def _has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except OSError:
        return True


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_local_master_stays_on_loopback_and_leaves_nothing(fleet, tmp_path):
    options = "--engine", "spark", "--store", fleet.store, "--format", "csv", "--run", "small"
    with subprocess.Popen(
        [sys.executable, "-m", "sotlog", "shell", *options],
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        cwd=tmp_path,
        env=clean_environment(SPARK_LOCAL_IP=None),
        text=True,
    ) as shell:
        print("count logs", file=shell.stdin, flush=True)
        assert [shell.stdout.readline() for _ in range(2)] == ["run,count\n", "small,5\n"]
        (java,) = Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text().split()
        assert {address[-8:] for address in _listening(java)} == {"0100007F"}
        assert shell.communicate(timeout=TIMEOUT_S) == ("", "")
    assert shell.returncode == 0
    deadline = time.monotonic() + TIMEOUT_S
    while not _has_ended(java):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert list(tmp_path.iterdir()) == []


def test_spark_connect(fleet, tmp_path):
    with servers.connect_server(tmp_path) as address:
        engine = "--engine", address
        diff = "diff", "small", "crashed", "--format", "json"
        expected, found = fleet.cli(*diff), fleet.cli(*diff, *engine)
        assert json.loads(expected.stdout)["findings"]
        assert json.loads(found.stdout) == alike(json.loads(expected.stdout))
        assert found.stderr == expected.stderr

        fleet.cli("export", "--query", "FROM logs", "-o", tmp_path / "logs.parquet", *engine)
        exported = pyarrow.parquet.read_table(tmp_path / "logs.parquet")
        assert exported.to_pylist() == fleet.rows("FROM logs")

        failed = fleet.cli("query", "SELECT message::INT FROM logs", *engine, status=2)
        assert failed.stdout == ""
        assert failed.stderr.startswith("sotlog: Spark failed: [CAST_INVALID_INPUT]")
        assert failed.stderr.count("\n") == 1


@pytest.mark.skipif("SPARK_TEST_WORKERS" not in os.environ, reason="see docs/spark.md")
def test_a_master_with_worker_processes(opened, tmp_path):
    from pyspark.sql import SparkSession

    workers = int(os.environ["SPARK_TEST_WORKERS"])
    with servers.standalone_cluster(tmp_path, workers) as (master, status):
        both = Engines(
            opened(lambda *given: open_on_engine("duckdb", *given)),
            opened(lambda *given: open_on_engine(master, *given)),
        )
        for query in load_catalog():
            both.compare_phrase(query.sql)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(status) as page:
            assert [worker["coresused"] for worker in json.load(page)["workers"]] == [1] * workers
        SparkSession.active().stop()
        logs = [path.read_text() for path in tmp_path.glob("worker*/*/*/stderr")]
    tasks = [log.count("Finished task") for log in logs]
    print(f"{len(load_catalog())} queries agree. Tasks of each worker: {tasks}")
    assert len(tasks) == workers
    assert all(tasks)
