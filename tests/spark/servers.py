"""Spark's servers as processes of their own, on 127.0.0.1."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from tests.harness import TIMEOUT_S, clean_environment, free_port

# The tables have a few rows, so the time goes into planning and compiling.
FOR_SMALL_TABLES = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": (
        "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m"
    ),
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.files.minPartitionNum": "1",
    "spark.sql.files.openCostInBytes": "1",
    "spark.sql.leafNodeDefaultParallelism": "1",
    "spark.sql.maxPlanStringLength": "1000",
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "1000",
}


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def _running(folder, port, *arguments):
    from pyspark.find_spark_home import _find_spark_home

    home = _find_spark_home()
    variables = {
        "SPARK_HOME": home,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
    log = Path(folder) / f"{port}.log"
    with log.open("w") as output:
        command = [os.path.join(home, "bin", "spark-class"), *map(str, arguments)]
        environment = clean_environment(**variables, SPARK_SCALA_VERSION="2.13")
        server = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + TIMEOUT_S
        while not _is_listening(port):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield
    finally:
        server.terminate()
        server.wait()


@contextlib.contextmanager
def connect_server(folder):
    port = free_port()
    settings = FOR_SMALL_TABLES | {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
    }
    options = [word for name, value in settings.items() for word in ("--conf", f"{name}={value}")]
    main = "org.apache.spark.sql.connect.service.SparkConnectServer"
    submit = "org.apache.spark.deploy.SparkSubmit", "--master", "local[2]", "--class", main
    with _running(folder, port, *submit, *options):
        yield f"sc://127.0.0.1:{port}"


@contextlib.contextmanager
def standalone_cluster(folder, workers):
    """Yields the master's address, and that of its status as JSON."""
    with contextlib.ExitStack() as stack:

        def start(main, *arguments):
            port, page = free_port(), free_port()
            where = "--host", "127.0.0.1", "--port", port, "--webui-port", page
            stack.enter_context(_running(folder, page, main, *where, *arguments))
            return f"spark://127.0.0.1:{port}", f"http://127.0.0.1:{page}/json/"

        master, status = start("org.apache.spark.deploy.master.Master")
        for index in range(workers):
            room = "--cores", 1, "--memory", "1g", "--work-dir", Path(folder) / f"worker{index}"
            start("org.apache.spark.deploy.worker.Worker", *room, master)
        yield master, status
