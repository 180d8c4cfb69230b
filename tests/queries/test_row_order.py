import duckdb
import pytest

from sotlog.analysis.row_order import ignores_order


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM events",
        "SELECT kind, COUNT(*), max(seq) + 1 FROM events WHERE summary LIKE '%x%' GROUP BY ALL",
        "SELECT date_trunc('minute', time), count(DISTINCT kind) FROM events GROUP BY 1",
        "FROM events ORDER BY time DESC LIMIT 10",
        "SELECT list(kind) FROM (FROM Events ORDER BY time) LIMIT 10",
    ],
)
def test_counting_and_sorting_need_no_order(sql):
    assert ignores_order(duckdb.connect(), sql, "events")


@pytest.mark.parametrize(
    "sql",
    [
        "FROM events LIMIT 10",
        "SELECT upper(kind) FROM events",
        "SELECT count(*), list(kind) FROM events",
        "SELECT first(kind) FROM events GROUP BY process ORDER BY 1",
        "SELECT count(*), json_group_array(kind) FROM events",
        "SELECT lag(kind) OVER () FROM events ORDER BY time",
        "SELECT count(*) OVER () FROM events",
        "SELECT DISTINCT ON (kind) * FROM events ORDER BY kind",
        "SELECT max(seq) FROM (FROM events LIMIT 3)",
        "WITH head AS (FROM events LIMIT 3) SELECT max(seq) FROM head",
        "FROM events WHERE seq = (SELECT max(seq) FROM events)",
        "SELECT count(*) FROM events POSITIONAL JOIN logs",
        "SUMMARIZE events",
        "SELECT (SELECT count(*) FROM events) FROM events",
        "FROM query_table('events'), (SELECT count(*) FROM events)",
    ],
)
def test_the_rest_keeps_it(sql):
    assert not ignores_order(duckdb.connect(), sql, "events")


def test_both_kinds_of_query_on_one_store(project):
    project.record("""
        import sotlog
        for _ in range(3):
            with sotlog.span("outer"):
                sotlog.get_logger().info("inside")
    """)
    mine = "FROM events WHERE kind IN ('log', 'span')"
    assert project.column(f"SELECT count(*) {mine}") == [6]
    assert project.column(f"SELECT list(kind) {mine}") == [["log", "span"] * 3]


def test_the_last_events_are_as_many_as_were_asked_for(project):
    project.record("""
        import sotlog
        for number in range(12_000):
            sotlog.get_logger().info(f"{number}")
    """)
    summaries = [row["summary"] for row in project.rows("last 11000 events")]
    logged = [summary for summary in summaries if summary.startswith("info: ")]
    assert len(summaries) == 11_000
    assert logged == [f"info: {11_999 - n}" for n in range(len(logged))]
