"""What a release stored opens whole in every later one. The stores here are never written again.

`v1` has two runs like examples/regressed on Paddle, one sealed and one killed while it compiled,
and an imported log. `v1.json.gz` has the rows that they gave when they were written.
"""

import gzip
import json
import shutil
from pathlib import Path

import duckdb
import pytest

import sotlog
from sotlog.analysis.catalog import load_catalog
from sotlog.analysis.cells import json_value
from sotlog.core import layout
from sotlog.storage.summary import describe_tables, read_summary, write_summary
from tests.diff.runs import compiling, graph, write
from tests.process.journals import NUMBERS, orphan

HERE = Path(__file__).parent
VERSIONS = range(1, layout.FORMAT_VERSION + 1)


def stored(project, version):
    shutil.copytree(HERE / f"v{version}", project.store)
    return sotlog.open(project.store)


@pytest.mark.parametrize("version", VERSIONS)
def test_every_row_comes_back(project, version):
    store = stored(project, version)
    for table, rows in json.loads(
        gzip.decompress((HERE / f"v{version}.json.gz").read_bytes())
    ).items():
        for row in rows:  # It is not stored but inferred, and was wrong for namesakes.
            row.pop("version_for", None)
        columns = (
            f"epoch_us({n}) AS {n}" if n in ("time", "started") else f'"{n}"' for n in rows[0]
        )
        found = json_value(project.rows(f"SELECT {', '.join(columns)} FROM {table}"))
        assert sorted(found, key=str) == sorted(rows, key=str), table
    assert project.column("SELECT status FROM runs") == ["finished", "killed", "imported"]
    assert store.verify() == []
    assert store.show("sealed")["problems"][0]["line"] == 27


@pytest.mark.parametrize("version", VERSIONS)
def test_old_and_new_runs_answer_together(project, version):
    store = stored(project, version)
    write(project, "today", [compiling(graph("one"))])
    everything = ["sealed", "crashed", "imported", "today"]
    answers = {query.name: store.query(query.name, everything) for query in load_catalog()}
    assert set(answers["runs/totals"]["run"].to_pylist()) == set(everything)
    assert store.diff("sealed", "today")["totals"]["subgraphs"] == [7, 1]


def test_new_columns_and_tables_disturb_nothing(project):
    store = stored(project, 1)
    questions = ("FROM events", "FROM subgraphs", "FROM compiles", "totals")
    before = [store.query(text, ["sealed", "crashed"]) for text in questions]
    (segment,) = (project.store / "sealed" / "tables").iterdir()
    summary = read_summary(segment)
    # The names are those that views make or join on.
    for table, column in (("subgraphs", "first_call_ms"), ("compiles", "version_for")):
        path = segment / f"{table}.parquet"
        duckdb.sql(f"SELECT *, 'new' AS {column} FROM '{path}'").to_parquet(f"{path}.new")
        Path(f"{path}.new").replace(path)
    duckdb.sql("SELECT 1 AS novelty").to_parquet(str(segment / "novelties.parquet"))
    events = {table: about["events"] for table, about in summary["tables"].items()}
    tables = describe_tables(segment, events | {"novelties": 0})
    write_summary(segment, summary | {"tables": tables, "novelty": 1})
    assert [store.query(text, ["sealed", "crashed"]) for text in questions] == before
    assert store.verify() == []


def test_a_journal_with_a_new_kind_keeps_it(project):
    journal = orphan(project, 2)
    header, rest = journal.read_bytes().rstrip(b"\0").split(b"\n", 1)
    header = json.dumps(json.loads(header) | {"novelty": 1}).encode()
    journal.write_bytes(b'%s\n%s[99,1,0,null,null,0,"novelty",{"a":1}]\n' % (header, rest))
    assert project.tuples("SELECT name, extra FROM unknown_events") == [("novelty", '{"a":1}')]
    assert project.tuples(NUMBERS) == [(2, 2, 2)]
    assert project.tuples("SELECT status, damaged FROM runs") == [("killed", None)]


def test_a_newer_format_is_refused_by_name_and_left_alone(project):
    stored(project, 1)
    folder = project.store / "crashed"
    manifest = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(manifest | {"format": 99}))
    for words in (["show", str(folder)], ["rm", str(folder)]):
        assert "format version 99" in project.cli(*words, status=2).stderr
    listed = project.cli("query", "SELECT run FROM runs", "--format", "csv")
    assert (listed.stdout.split(), "format version 99" in listed.stderr) == (
        ["run", "sealed", "imported"],
        True,
    )
    assert len(project.journals()) == 1
