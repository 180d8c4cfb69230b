import duckdb
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import sotlog
from sotlog.analysis.catalog import load_catalog, shipped_query
from sotlog.analysis.phrases import beginning_with, resolve
from sotlog.core import schema
from tests.unit.fuzzing import hang_guard, mutations, stretched


@pytest.mark.parametrize(
    "text",
    [
        "TOP Subgraphs BY OpNum",
        "top subgraph by op num",
        "top subgraphs by op_num",
        "top sub-graphs by ops",
        "  top   subgraphs by number of ops?",
        "show me the largest subgraphs",
        "subgraphs by op count",
    ],
)
def test_spellings(text):
    assert resolve(text).sql == shipped_query("subgraphs/top_by_opnum").sql


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("top 2 subgraphs by ops", 2),
        ("top 0 subgraphs by ops", 0),
        ("2 slowest compiles", 2),
        ("top 1 graph breaks by site", 1),
        ("last 3 events", 3),
        ("last events", 20),
        ("top " + "9" * 5000 + " subgraphs by ops", 3),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_number_limits_the_rows(recorded, text, rows):
    assert len(recorded.rows(text)) == rows


@pytest.mark.parametrize(
    ("text", "word", "nearest"),
    [
        ("top subgraphs by opnum please quickly", "'quickly'", "top subgraphs by opnum"),
        ("top subgrafs by opnum", "'subgrafs'", "top subgraphs by opnum"),
        ("top -5 subgraphs by opnum", "'-5'", "top subgraphs by opnum"),
        ("top subgraphs by opnum > 10", "'>'", "top subgraphs by opnum"),
        ("top subgraphs by opnum 最小", "'最小'", "top subgraphs by opnum"),
        ("breaks by site 31", "31", "by"),
        ("not slowest compiles", "no query matches", "slowest compiles"),
        ("count logs by levle", "'levle'", "count logs by level"),
        ("top subgraphs by -opnum", "'-opnum'", "top subgraphs by opnum"),
        ("top 2 opnum per call", "no query matches", "opnum per call"),
        ("subgraph 3", "no query matches", "subgraphs"),
        ("count 3 subgraphs", "no query matches", "count subgraphs"),
        ("", "''", "nearest"),
    ],
)
def test_no_word_is_dropped(text, word, nearest):
    with pytest.raises(sotlog.SotlogError) as raised:
        resolve(text)
    assert word in str(raised.value)
    assert nearest in str(raised.value)


PHRASES = [phrase for query in load_catalog(()) for phrase in query.phrases]
PHRASES += ["top 3 spans by duration_ms", "how many logs per level are there", "count runs"]
WORDS = st.sampled_from(sorted({word for phrase in PHRASES for word in phrase.split()}))


@given(st.text() | mutations(PHRASES) | stretched(PHRASES, 20_000) | st.lists(WORDS).map(" ".join))
@example("top " + "1 " * 2000)
def test_any_text_is_a_query_or_an_error_that_offers_phrases(text):
    with hang_guard():
        assert all(phrase.lower().startswith(text.lower()) for phrase in beginning_with(text))
        try:
            question, problem = resolve(text), None
        except sotlog.SotlogError as error:
            question, problem = None, str(error)
    assert problem is None or "The nearest phrases are" in problem
    if question:
        assert [found.type.name for found in duckdb.extract_statements(question.sql)] == ["SELECT"]
        assert question.limit is None or 0 <= question.limit < 2**63


@given(
    st.sampled_from(PHRASES), st.sampled_from([str.upper, str.title]), st.text(" \t", min_size=1)
)
def test_case_spacing_and_politeness_change_nothing(phrase, case, gap):
    assert resolve(case(f"please {phrase}?").replace(" ", gap)) == resolve(phrase)


def test_phrases_about_any_table(recorded):
    assert recorded.tuples("count logs by level") == [
        ("small", "info", 3),
        ("small", "error", 1),
        ("small", "warning", 1),
    ]
    assert recorded.tuples("how many graph breaks are there?") == [("small", 3)]
    assert list(recorded.rows("count subgraphs by call")[0]) == ["run", "call", "count"]
    assert recorded.tuples("count unknown events") == [("small", 0)]
    assert recorded.tuples("count runs by status") == [("finished", 2)]
    assert [row["duration_ms"] for row in recorded.rows("top spans by time")] == [11, 5, 3]
    assert recorded.tuples("count breaks by rank", "ranks")[0][:3] == ("ranks", 2, 4)
    assert [row["ranks"] for row in recorded.rows("logs", "ranks")] == [3] * 5


@pytest.mark.parametrize("table", schema.public_tables(), ids=lambda table: table.name)
def test_every_column_can_be_asked_about(recorded, table):
    total = recorded.column(f"SELECT count(*) FROM {table.name}", "small")[0]
    for column in (table.own_columns[0], table.own_columns[-1], table.columns[1]):
        counts = recorded.rows(f"count {table.name} by {column.name}", "small")
        assert sum(row["count"] for row in counts) == total
    for column in table.columns:
        assert resolve(f"top {table.name} by {column.name}").limit == 20


@pytest.mark.parametrize("table", schema.public_tables(), ids=lambda table: table.name)
def test_tables_have_the_declared_columns(recorded, table):
    described = recorded.tuples(f"SELECT column_name, column_type FROM (DESCRIBE {table.name})")
    declared = [(column.name, column.sql_type) for column in table.columns]
    assert [
        (name, kind.replace("STAMP WITH TIME ZONE", "STAMPTZ")) for name, kind in described
    ] == declared


def test_a_folder_of_ones_own(recorded, tmp_path):
    (tmp_path / "big_graphs.sql").write_text("SELECT name FROM subgraphs WHERE op_num > 20;\n")
    saved_on_windows = "\ufeff-- Mine.\r\n-- phrase: totals\r\nSELECT 7 AS mine; -- last\r\n"
    (tmp_path / "other.sql").write_bytes(saved_on_windows.encode())
    store = sotlog.open(recorded.store, queries=[tmp_path])
    assert store.query("first 3 big graphs").to_pylist() == [{"name": "g0"}]
    assert store.query("3 totals").to_pylist() == [{"mine": 7}]


def test_own_queries_keep_what_differs_between_ranks(recorded, tmp_path):
    (tmp_path / "load_balance.sql").write_text(
        "SELECT rank, (rank = 2)::INT::DOUBLE AS share FROM runs r, subgraphs s "
        "WHERE r.run_id = s.run_id AND name = 'g0' ORDER BY rank"
    )
    store = sotlog.open(recorded.store, queries=str(tmp_path))
    assert store.query("load balance", run=None).num_rows == 1
    assert store.query("load balance", "ranks").to_pylist() == [
        {"share": 0, "ranks": 2, "first_rank": 0},
        {"share": 1, "ranks": 1, "first_rank": 2},
    ]
