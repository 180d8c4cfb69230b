"""Made-up tokens, which must be found nowhere afterwards, and names that lead out of the store."""

import base64
import gzip
import re
import sys

import pyarrow.parquet
import pytest

import sotlog

_PACK = re.compile(r"<script[^>]*>\s*([A-Za-z0-9+/=]+)\s*</script>")


def everything_kept(project):
    """The names and contents of all files in the store."""
    texts = []
    for path in project.store.rglob("*"):
        texts.append(str(path.relative_to(project.store)))
        if path.suffix == ".parquet":
            texts.append(str(pyarrow.parquet.ParquetFile(path).read().to_pylist()))
        if path.is_file():
            texts.append(path.read_bytes().decode("latin-1"))
    return "\n".join(texts)


def everything_shared(project):
    project.cli("report", "-o", "page.html")
    project.cli("export", "-o", "trace.json")
    project.cli("export", "--table", "events", "-o", "events.parquet")
    page = (project.folder / "page.html").read_text()
    packs = [gzip.decompress(base64.b64decode(pack)).decode() for pack in _PACK.findall(page)]
    assert any('"rows"' in pack for pack in packs)
    events = pyarrow.parquet.ParquetFile(project.folder / "events.parquet").read().to_pylist()
    return "\n".join([page, *packs, (project.folder / "trace.json").read_text(), str(events)])


def leaks(project):
    """Before and after the commands that seal what a killed process has left."""
    text = everything_kept(project) + everything_shared(project) + everything_kept(project)
    assert "***" in text
    places = [found.start() for found in re.finditer("PLANTED", text)]
    return "\n".join(sorted({ascii(text[max(at - 70, 0) : at + 30]) for at in places}))


def test_console_output(project):
    script = project.write(
        r"""
        import os, sys, time, urllib.parse
        import sotlog
        os.environ["LATE_TOKEN"] = "PLANTED-late"
        sotlog.get_logger().warning("something for the trace")
        print(os.environ["LATE_TOKEN"])
        print("db:\n  password:\n    PLANTED-below\n  port: 5432")
        print(sys.argv[2], os.environ["SERVICE_SECRET"], sep="\n")
        print("GET /" + urllib.parse.quote(os.environ["HUB_TOKEN"], safe=""))
        print("denied:", urllib.parse.urlparse(os.environ["DATABASE"]).password, flush=True)
        for piece in (b"api_k", b"ey=P", b"LANTED-split\n"):
            os.write(1, piece)
            time.sleep(0.1)
        os.kill(os.getpid(), 9)
        """
    )
    shown = project.cli(
        *("run", "--name", "try PLANTED/variable", "--", "sh", "-c"),
        f"exec {sys.executable} {script} --api-key 'PLANTED-argument'",
        status=137,
        HUB_TOKEN="PLANTED/variable",
        SERVICE_SECRET="first-PLANTED-1\nsecond-PLANTED-2",
        DATABASE="postgres://me:PLANTED-url-1@host/db",
    ).stdout
    assert shown.count("PLANTED") == 8
    assert not (found := leaks(project)), found
    assert "  port: 5432" in project.column("SELECT message FROM logs")
    assert project.column("SELECT run FROM runs") == ["try ***"]


def test_the_name_of_a_run_and_the_locals_of_a_traceback(project):
    project.record(
        """
        import logging, structlog, sotlog
        from structlog.processors import ExceptionRenderer, JSONRenderer
        from structlog.tracebacks import ExceptionDictTransformer
        with_locals = ExceptionRenderer(ExceptionDictTransformer(show_locals=True))
        structlog.configure([with_locals, JSONRenderer()])
        def connect():
            word = "planted-local".upper()
            raise OSError("refused")
        try:
            connect()
        except OSError:
            for logger in (structlog.get_logger(), sotlog.get_logger(), logging):
                logger.exception("failed")
        connect()
        """,
        status=1,
        HUB_TOKEN="PLANTED-variable",
        SOTLOG_RUN="sweep-PLANTED-variable",
        SOTLOG_RUN_ID="job-PLANTED-variable",
    )
    assert not (found := leaks(project)), found
    assert ["connect" in str(fields) for fields in project.fields()] == [True] * 4


def test_an_import(project):
    project.write("db:\n  password:\n    PLANTED-below\n  port: 5432\n", "job.log")
    project.cli("import", "job.log", "--name", "PLANTED-variable", HUB_TOKEN="PLANTED-variable")
    assert "PLANTED" not in everything_kept(project)
    assert project.column("SELECT message FROM logs")[2:] == ["    ***", "  port: 5432"]


NAMES = ["../x", "{}/x", ".", "..", "CON", "journal", ".gitignore", "a/../../x", "x" * 5000]


@pytest.mark.parametrize("name", NAMES, ids=lambda name: name[:12])
def test_no_name_or_id_leads_out_of_the_store(project, name):
    name, store = name.format(project.folder), project.folder / "inner" / "store"
    sotlog.configure(enabled=True, dir=store, run=name, run_id=name)
    try:
        sotlog.get_logger().info("here")
    finally:
        sotlog.configure()
    assert [*project.folder.iterdir(), *store.parent.iterdir()] == [store.parent, store]
    assert [path.parent.parent for path in store.rglob("run.json")] == [store]
    rows = sotlog.open(store).query("SELECT run, run_id, message FROM logs").to_pylist()
    assert rows == [{"run": name, "run_id": name, "message": "here"}]
