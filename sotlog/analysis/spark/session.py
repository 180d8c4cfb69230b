"""Finds or starts Spark, and gives sotlog a session of its own there."""

import atexit
import contextlib
import functools
import logging
import os
import re
import shutil
import socket
import tempfile
import threading
import warnings
from collections.abc import Iterator
from typing import Any

from py4j.protocol import Py4JError  # type: ignore[import-not-found, unused-ignore]
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException, PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

from sotlog.core.errors import SotlogError

Session = Any

# The translation counts on these, whatever the cluster's defaults are.
_SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
}
_DEFAULT_PORTS = {"sc": 15002, "spark": 7077}
_CONNECT_TIMEOUT_S = 5
_LOOPBACK = "127.0.0.1"
_JAVA_CLASS = re.compile(r"\(?(?:[a-z]\w*\.)+[A-Z][\w$]*(?:: |\) )")
_changing_sessions = threading.Lock()

# No row passes through pandas here.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")


def _gist(trace: str) -> str:
    """The first line of the deepest cause that Spark has a name for."""
    lines = [line for line in trace.splitlines() if line and not line[0].isspace()]
    named = [found[0] for line in lines if (found := re.search(r"\[[A-Z_.]{6,}\] .*", line))]
    causes = [line.removeprefix("Caused by: ") for line in lines if _JAVA_CLASS.search(line)]
    gist = (named or causes or lines[:1] or ["no reason was given."])[-1]
    return _JAVA_CLASS.sub("", gist).partition(" SQLSTATE")[0].removeprefix(": ")[:500]


@contextlib.contextmanager
def spark_errors() -> Iterator[None]:
    # pyspark logs a failed query, with its Java trace, before it raises.
    loggers = [
        PySparkLogger.getLogger(f"{kind}QueryContextLogger") for kind in ("SQL", "DataFrame")
    ]
    thread = threading.get_ident()

    def is_anothers(record: logging.LogRecord) -> bool:
        return record.thread != thread

    for logger in loggers:
        logger.addFilter(is_anothers)
    try:
        yield
    except (PySparkException, Py4JError) as error:
        raise SotlogError(f"Spark failed: {_gist(str(error))}") from None
    finally:
        for logger in loggers:
            logger.removeFilter(is_anothers)


def _check_listening(address: str) -> None:
    """Spark itself would try again for minutes."""
    scheme, _, rest = address.partition("://")
    places = rest.partition("/")[0]  # What follows may hold a token.
    for place in places.split(","):
        host, port = re.fullmatch(r"\[?(.*?)\]?(?::(\d{1,5}))?", place, re.DOTALL).groups()  # type: ignore[union-attr]
        try:
            where = host, int(port or _DEFAULT_PORTS[scheme])
            socket.create_connection(where, _CONNECT_TIMEOUT_S).close()
        except (OSError, OverflowError, UnicodeError) as error:
            problem = getattr(error, "strerror", None) or error
        else:
            return
    raise SotlogError(f"nothing answers at {scheme}://{places}: {problem}.")


@functools.cache
def _connected(address: str) -> Session:
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    _check_listening(address)
    session = ConnectSession(connection=address)  # Unlike the builder, this changes no default.
    session.client.set_retry_policies([DefaultPolicy(max_retries=4)])
    return _closed_at_exit(session)


def _closed_at_exit(session: Session) -> Session:
    """Left to `__del__`, a Connect client waits forever for a thread that Python has stopped."""
    if not isinstance(session, SparkSession):
        atexit.register(session.client.close)
    return session


@functools.cache
def _gateway(master: str | None) -> Any:
    """The JVM ends when its stdin closes, which it does however this process ends."""
    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which(os.path.join(java_home, "bin", "java") if java_home else "java"):
        raise SotlogError(
            "Spark needs Java 17 or newer, on PATH or in JAVA_HOME. Spark Connect does not."
        )
    conf = SparkConf(loadDefaults=False).setAll([("spark.master", master)] if master else [])
    with tempfile.TemporaryFile() as log:
        options = {"stdout": log, "stderr": log, "cwd": tempfile.gettempdir()}
        try:
            return launch_gateway(conf, options)
        except PySparkRuntimeError:
            log.seek(0)
            reason = _gist(log.read().decode(errors="replace"))
            raise SotlogError(f"Spark did not start: {reason}") from None


def _started(master: str | None) -> Session:
    if master and master.startswith("spark://"):
        _check_listening(master)
    gateway = SparkContext._gateway or _gateway(master)
    conf = SparkConf(_jvm=gateway.jvm)  # With spark-defaults.conf and PYSPARK_SUBMIT_ARGS.
    master = master or conf.get("spark.master", "local[*]")
    conf.setMaster(master).setAppName("sotlog")
    if master.startswith("spark://"):
        _check_listening(master)
    defaults = {"spark.ui.enabled": "false", "spark.sql.warehouse.dir": tempfile.gettempdir()}
    if master.startswith(("local", f"spark://{_LOOPBACK}:", "spark://localhost:")):
        defaults |= {"spark.driver.host": _LOOPBACK, "spark.driver.bindAddress": _LOOPBACK}
    if master.startswith("local"):
        defaults["spark.sql.shuffle.partitions"] = str(os.cpu_count())
    for name, value in defaults.items():
        conf.setIfMissing(name, value)
    return SparkSession(SparkContext(conf=conf, gateway=gateway))


@functools.lru_cache(maxsize=1)
def _beside(session: Session) -> Session:
    """It shares the cluster and the keys to file systems, but no other setting and no view."""
    own = _closed_at_exit(session.newSession())
    for name, value in session.conf.getAll.items():
        if name.startswith("fs."):
            own.conf.set(name, value)
    return own


def _on_cluster(master: str | None) -> Session:
    try:
        running = SparkSession.active()
    except PySparkRuntimeError:
        context = SparkContext._active_spark_context
        if not context and not master and (address := os.environ.get("SPARK_REMOTE")):
            return _connected(address)
        running = SparkSession(context) if context else _started(master)
    if master and master != (current := running.conf.get("spark.master", None)):
        raise SotlogError(f"this process has a Spark session on {current}, and can have only one.")
    return _beside(running)


def open_session(engine: str, time_zone: str) -> Session:
    """It lasts as long as the process, since starting one takes seconds."""
    with _changing_sessions, spark_errors():
        if engine.startswith("sc://"):
            session = _connected(engine)
        else:
            session = _on_cluster(None if engine == "spark" else engine)
        for name, value in (_SETTINGS | {"spark.sql.session.timeZone": time_zone}).items():
            if session.conf.get(name) != value:  # Setting a deprecated one prints a warning.
                session.conf.set(name, value)
    return session


def shipped(session: Session, rows: Any) -> Any:
    """An Arrow table as a DataFrame. pyspark would leave our session as the user's active one."""
    with _changing_sessions:
        before = SparkSession._activeSession
        try:
            return session.createDataFrame(rows)
        finally:
            if before and SparkSession._activeSession is not before:
                SparkSession._activeSession = before
                SparkSession._get_j_spark_session_class(before._jvm).setActiveSession(
                    before._jsparkSession
                )
