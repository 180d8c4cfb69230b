import contextlib
import functools

import pytest

from sotlog.analysis.engines import open_on_engine
from sotlog.storage.selection import Selection
from tests.spark import stores
from tests.spark.comparing import Engines
from tests.spark.servers import FOR_SMALL_TABLES


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    # Spark would take this name for a pattern, a partition and an escape.
    return stores.build(tmp_path_factory.mktemp("spark") / "exp[1] {a,b} lr=5%20")


@pytest.fixture(scope="session")
def users_session(tmp_path_factory):
    """As a user's program has it, with settings that would change answers."""
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config(map=FOR_SMALL_TABLES)
    builder.config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
    builder.config("spark.sql.ansi.enabled", "false")
    session = builder.config("spark.sql.session.timeZone", "Asia/Tokyo").getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def opened(fleet, tmp_path_factory):
    """Opens some runs, by default all, on an engine that a function makes."""
    with contextlib.ExitStack() as stack:

        def opened(make, *selectors):
            scratch = tmp_path_factory.mktemp("scratch")
            runs = Selection(fleet.store, scratch).several(list(selectors))
            return stack.enter_context(contextlib.closing(make(runs, scratch)))

        yield opened


@pytest.fixture(scope="session")
def engines(opened, users_session):
    @functools.cache
    def engines(*selectors):
        makers = (functools.partial(open_on_engine, name) for name in ("duckdb", "spark"))
        return Engines(*(opened(make, *selectors) for make in makers))

    return engines
