"""Each file in queries/ against a table worked out from the run in conftest.py."""

import csv
from pathlib import Path

import pytest

from sotlog.analysis import phrases
from sotlog.analysis.catalog import load_catalog

CATALOG = load_catalog()
each_query = pytest.mark.parametrize("query", CATALOG, ids=lambda query: query.name)


def as_text(rows, leaving_out):
    return [
        {
            name: "" if value is None else str(value)
            for name, value in row.items()
            if name not in leaving_out
        }
        for row in rows
    ]


def expected_table(query):
    with (Path(__file__).parent / "expected" / f"{query.name}.csv").open() as file:
        return list(csv.DictReader(file))


@each_query
def test_expected_table(recorded, query):
    rows = recorded.rows(f"first 5 {query.name}")
    assert as_text(rows, ("run", "time", "fingerprint")) == expected_table(query)
    assert list(rows[0]) == ["run", *query.columns]
    assert rows[0]["run"] == "small"
    assert query.summary.endswith(".")


@each_query
def test_each_phrase_leads_to_its_query(query):
    for phrase in query.phrases:
        assert phrases.resolve(phrase).sql == query.sql


@pytest.mark.parametrize(
    "query",
    [q for q in CATALOG if not q.name.startswith(("breaks/", "runs/totals", "logs/last"))],
    ids=lambda query: query.name,
)
def test_ranks_that_are_alike_are_folded(recorded, query):
    rows = recorded.rows(f"first 5 {query.name}", "ranks")
    assert {(row.pop("ranks"), row.pop("first_rank")) for row in rows} == {(3, 0)}
    assert as_text(rows, ("run", "time", "fingerprint")) == expected_table(query)


def test_an_odd_rank_stands_out(recorded):
    rows = recorded.rows("breaks by site", "ranks")
    assert [(row["line"], row["breaks"], row["ranks"], row["first_rank"]) for row in rows] == [
        (21, 2, 3, 0),
        (5, 1, 3, 0),
        (1, 1, 1, 2),
    ]
