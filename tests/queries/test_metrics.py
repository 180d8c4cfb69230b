"""The table `metrics`, which is derived at sealing or else by its first reader."""

import json
import math
from concurrent.futures import ThreadPoolExecutor

import pytest

import sotlog
from sotlog.storage import parts
from tests.process.journals import orphan

MANY = 20_001
TOTALS = "SELECT name, count(*), sum(value) FROM metrics GROUP BY name"
EXPECTED = [("n", MANY, sum(range(MANY)))]


@pytest.fixture
def segment(project):
    """It has too many log calls for sealing to derive their metrics."""
    orphan(project, MANY)
    sotlog.open(project.store).runs()
    (folder,) = project.store.glob("*/tables/*")
    assert not (folder / "metrics.parquet").exists()
    return folder


def test_only_numbers_are_metrics(project):
    project.record("""
        import sotlog
        sotlog.get_logger("train").info(
            "all", whole=-3, tiny=1e-300, low=float("-inf"), lost=float("nan"), flag=True,
            nothing=None, digits="12", inside='"a":1', shape=[1, 2],
            eval={"top": {"5": 0.75}, "name": "dev", "empty": {}}, **{"a/b.c'": 2},
        )
    """)
    found = dict(project.tuples("SELECT name, value FROM metrics"))
    assert math.isnan(found.pop("lost"))
    assert found == {"whole": -3, "tiny": 1e-300, "low": -math.inf, "eval.top.5": 0.75, "a/b.c'": 2}
    joined = (
        "SELECT DISTINCT m.logger, m.message, line FROM metrics m JOIN logs USING (process, seq)"
    )
    assert project.tuples(joined) == [("train", "all", 2)]
    assert len(list(project.store.glob("*/tables/*/metrics.parquet"))) == 1


def test_the_step_may_be_a_field(project):
    project.record("""
        import sotlog
        log = sotlog.get_logger()
        log.info("done", loss=0.5, step=7)
        sotlog.step(8)
        log.info("done", loss=0.25, step=0)
    """)
    assert project.tuples("SELECT step, value FROM metrics WHERE name = 'loss'") == [
        (7, 0.5),
        (8, 0.25),
    ]


def test_an_imported_log_has_metrics(project):
    lines = (json.dumps({"event": "done", "level": "info", "loss": n / 2}) for n in range(3))
    project.cli("import", project.write("\n".join(lines) + "\n", "log.jsonl"))
    assert project.column("SELECT value FROM metrics") == [0, 0.5, 1]


def test_the_first_reader_leaves_them_for_the_next(project, segment):
    assert project.tuples(TOTALS) == EXPECTED
    written = (segment / "metrics.parquet").stat()
    assert project.tuples(TOTALS) == EXPECTED
    assert (segment / "metrics.parquet").stat().st_ino == written.st_ino
    assert project.tuples("SELECT events, lost_events FROM runs") == project.tuples(
        "SELECT count(*), 0 FROM events"
    )


def test_listing_the_tables_derives_nothing(project, segment):
    assert "metrics" in project.column("SHOW TABLES")
    assert not (segment / "metrics.parquet").exists()


def test_first_readers_may_race(project, segment):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(project.tuples, [TOTALS] * 4)) == [EXPECTED] * 4
    assert sotlog.open(project.store).verify() == []


def test_a_store_that_cannot_be_written_has_them_too(project, segment, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(parts, "vouch_for", refuse)
    assert project.tuples(TOTALS) == EXPECTED
    assert sotlog.open(project.store).verify() == []


def test_damaged_metrics_lose_nothing(project, segment):
    store = sotlog.open(project.store)
    store.query(TOTALS)
    (segment / "metrics.parquet").write_bytes(b"spoilt")
    assert project.tuples(TOTALS) == EXPECTED
    assert "Nothing is lost" in store.verify()[0]["problem"]
    store.rebuild()
    assert store.verify() == []
