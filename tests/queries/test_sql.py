import pytest

import sotlog


def test_sql_reads_all_runs_unless_told(recorded):
    runs = "SELECT DISTINCT run FROM subgraphs ORDER BY 1"
    assert recorded.column(runs) == ["ranks", "small"]
    assert recorded.column(runs, "ranks") == ["ranks"]
    assert recorded.column("SELECT count(*) FROM subgraphs", ["small", "latest"]) == [3]


def test_events_are_complete_and_in_order(recorded):
    (stored,) = recorded.column("SELECT events FROM runs", "small")
    assert recorded.column("SELECT seq FROM events", "small") == list(range(stored))
    assert recorded.rows("FROM events WHERE summary IS NULL") == []


@pytest.mark.parametrize(
    "sql",
    [
        "DROP VIEW logs",
        "COPY (SELECT 1) TO '{store}/x.csv'",
        "SELECT 1; COPY (SELECT 1) TO '{store}/x.csv'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO '{store}/x.csv'",
        "ATTACH '{store}/x.db'",
        "INSTALL httpfs",
        "SET enable_external_access = true",
        "SELECT * FROM read_text('{store}/.gitignore')",
        "SELECT * FROM sqlite_scan('{store}/x.db', 't')",
    ],
)
def test_sql_cannot_touch_files(recorded, sql):
    before = recorded.everything_stored()
    with pytest.raises(sotlog.SotlogError):
        recorded.rows(sql.format(store=recorded.store))
    assert recorded.everything_stored() == before


def test_no_extension_is_fetched(recorded):
    settings = (
        "SELECT DISTINCT value FROM duckdb_settings() WHERE name LIKE 'auto%known_extensions'"
    )
    assert recorded.column(settings) == ["false"]
