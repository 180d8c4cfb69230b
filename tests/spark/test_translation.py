"""What is translated and what is refused. This needs no Spark."""

import pytest

import sotlog
from sotlog.analysis.catalog import load_catalog
from sotlog.analysis.database import sql_errors
from sotlog.analysis.folding import finished_sql
from sotlog.analysis.spark.binding import BindingDatabase
from tests.spark.shipped import private_sql


@pytest.fixture(scope="module")
def binding(opened):
    return opened(BindingDatabase, "ranks")


@pytest.mark.parametrize("query", load_catalog(), ids=lambda query: query.name)
def test_every_named_query_has_a_translation(binding, query):
    fields = binding.translate(finished_sql(binding, query.sql, 5)).relation.fields
    assert [field.name for field in fields] == ["run", *query.columns, "ranks", "first_rank"]


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("SELECT reverse(message) FROM logs", "reverse"),
        ("SELECT random() FROM logs", "random"),
        ("SELECT mode(line) FROM logs", "mode"),
        ("SELECT time - time FROM logs", "TIMESTAMP"),
        ("SELECT [line]::VARCHAR FROM logs", "as text"),
        ("SELECT message::DATE FROM logs", "cast"),
        ("SELECT fields ->> '$.*' FROM logs", "JSON path"),
        ("SELECT regexp_matches(message, file) FROM logs", "not a constant"),
        ("SELECT regexp_matches(message, '(?m)^a') FROM logs", "regular expression"),
        ("SELECT regexp_replace(message, 'a*', '', 'g') FROM logs", "may match nothing"),
        ("SELECT lag(line IGNORE NULLS) OVER () FROM logs", "line"),
        ("SELECT sum(line) OVER (ROWS 1 PRECEDING EXCLUDE CURRENT ROW) FROM logs", "CURRENT"),
        ("SELECT COLUMNS('l.*') FROM logs", "COLUMNS"),
        ("SELECT line FROM logs GROUP BY ROLLUP (line)", "GROUPING SETS"),
        ("FROM logs LIMIT 10%", "PERCENT"),
        ("FROM logs USING SAMPLE 2", "SAMPLE|syntax"),
        ("FROM logs a ASOF JOIN spans b ON a.seq >= b.seq", "ASOF"),
        ("FROM logs POSITIONAL JOIN spans", "POSITIONAL"),
        ("FROM logs PIVOT (count(*) FOR level IN ('info'))", "PIVOT|syntax"),
        ("SUMMARIZE logs", "SUMMARIZE"),
        ("WITH RECURSIVE t AS (SELECT seq FROM logs UNION FROM t) FROM t", "RECURSIVE"),
    ],
)
def test_what_spark_would_answer_differently_is_refused(binding, sql, named):
    with pytest.raises(sotlog.SotlogError, match=rf"(?i)({named}).* no exact translation"):
        binding.translate(sql)


@pytest.mark.parametrize(
    "sql", ["SELECT count(*) FROM query('FROM logs')", "FROM query_table('logs') WHERE line = 9"]
)
def test_a_table_that_the_translation_cannot_see_does_not_look_empty(binding, sql):
    assert binding.translate(sql) is None
    with pytest.raises(sotlog.SotlogError, match="no exact translation"):
        binding.rows(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "DROP VIEW logs",
        "FROM logs; FROM logs",
        "COPY logs TO '{store}/x.csv'",
        "FROM logs, read_text('{store}/.gitignore')",
        'FROM logs, text."{store}/.gitignore"',
        "SELECT reflect('java.lang.Math', 'abs', line) FROM logs",
    ],
)
def test_sql_reaches_neither_files_nor_sparks_own_functions(binding, fleet, sql):
    with pytest.raises(sotlog.SotlogError), sql_errors():
        binding.translate(sql.replace("{store}", str(fleet.store)))


@pytest.mark.parametrize("sql", ["FROM runs", "DESCRIBE logs", "SHOW TABLES", "SELECT 1"])
def test_what_needs_no_stored_row_is_answered_here(binding, sql):
    assert binding.translate(sql) is None
    assert binding.rows(sql)


def test_a_query_that_spark_would_plan_for_minutes_is_refused(binding):
    with pytest.raises(sotlog.SotlogError, match=r"reads a table \d+ times"):
        binding.translate(private_sql("_timeline/trace", binding))


def test_an_unknown_engine_is_named(fleet):
    said = fleet.cli("query", "totals", "--engine", "sparc", status=2).stderr
    assert "there is no engine 'sparc'" in said


def test_a_missing_extra_is_named(fleet):
    program = "import sys; sys.modules['pyspark'] = None; from sotlog.cli.main import main; main()"
    done = fleet.python("-c", program, "query", "totals", "--engine=spark", status=2, SOTLOG=None)
    assert done.stderr.startswith("sotlog: Spark needs `pip install 'sotlog[spark]'`")
