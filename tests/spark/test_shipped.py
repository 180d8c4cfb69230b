"""Everything that sotlog ships gives the same rows, in the same order, on both engines."""

import pytest

import sotlog
from sotlog.analysis import phrases
from sotlog.analysis.catalog import load_catalog
from sotlog.core import schema
from tests.spark.comparing import alike
from tests.spark.shipped import PRIVATE, TABLE_PHRASES, TIMELINES, private_sql

pytestmark = pytest.mark.spark
each_query = pytest.mark.parametrize("query", load_catalog(), ids=lambda query: query.name)


@each_query
def test_named_query_of_one_run(engines, query):
    engines("small").compare_phrase(query.sql, query.limit)


@each_query
def test_named_query_folded_over_ranks_and_runs(engines, query):
    rows = engines().compare_phrase(query.sql)
    assert len({row[0] for row in rows}) > 1
    assert 0 in {row[-1] for row in rows}, "the first of the ranks that were folded"


@pytest.mark.parametrize("table", [table.name for table in schema.public_tables()])
def test_table(engines, table):
    engines().compare(f"FROM {table}")


@pytest.mark.parametrize("phrase", TABLE_PHRASES)
def test_phrase_for_any_table(engines, phrase):
    question = phrases.resolve(phrase)
    engines().compare_phrase(question.sql, question.limit)


@pytest.mark.parametrize("name", [name for name in PRIVATE if name not in TIMELINES])
def test_private_query(engines, name):
    both = engines()
    both.compare(private_sql(name, both.duckdb))


@pytest.mark.parametrize(
    "ask",
    [
        pytest.param(lambda store: store.diff("small", "sealed", ir=True), id="diff"),
        pytest.param(lambda store: store.diff_ranks("ranks")["groups"][1:], id="diff_ranks"),
        pytest.param(lambda store: store.show("ranks"), id="show"),
        pytest.param(lambda store: store.history(["crashed", "small"]), id="history"),
    ],
)
def test_command(fleet, users_session, ask):
    expected = ask(sotlog.open(fleet.store))
    assert expected
    assert ask(sotlog.open(fleet.store, engine="spark")) == alike(expected)
