import csv
import inspect
import io
import itertools
import json
import shutil
import signal
import time

import pytest
import typer

from sotlog.cli import commands
from sotlog.cli.app import build_app
from sotlog.cli.formats import Format, text_table, write_rows
from sotlog.cli.shortcut import bind_plainly
from tests.harness import TIMEOUT_S, Project, wait_until

MESSAGE = "=cmd() | <b>x</b> \x1b[31m 汉字\nsecond line " + "long " * 40
RUN = f"""
    import sys, sotlog
    sotlog.get_logger().info({MESSAGE!r})
    where = dict(function="f", file="m.py")
    sotlog.emit("subgraph", name="g", op_num=12, fingerprint="same", **where)
    if sys.argv[1:]:
        sotlog.emit("graph_break", line=3, source_line="x.item()", reason="Reads <x>.", **where)
"""
FORMATS = ("table", "json", "jsonl", "csv", "md")


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("cli"))
    project.record(RUN, SOTLOG_RUN="old", SOTLOG_RUN_ID="abc1")
    project.record(RUN, "break", SOTLOG_RUN="new", SOTLOG_RUN_ID="abd2")
    project.record("import logging; logging.warning('like pip')")
    return project


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (["runs"], "abd2"),
        (["show"], "x.item()"),
        (["show", "--tree"], "subgraph g: 12 ops"),
        (["queries"], "top subgraphs by opnum"),
        (["schema"], "graph_breaks"),
        (["schema", "subgraphs"], "fingerprint"),
        (["query", "top", "subgraphs", "by", "opnum"], "12"),
        (["diff"], "x.item()"),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_every_command_in_every_format(two_runs, command, shown, format):
    output = two_runs.cli(*command, "--format", format).stdout
    assert shown in output
    if format == "json":
        assert isinstance(json.loads(output), dict if command == ["diff"] else list)
    elif format == "jsonl":
        assert all(isinstance(json.loads(line), dict) for line in output.splitlines())
    elif format == "csv":
        assert len({len(row) for row in csv.reader(io.StringIO(output))}) == 1


def test_recorded_text_stays_text(two_runs):
    def printed(format):
        sql = "SELECT message, 'nan'::DOUBLE AS x, -1 AS x FROM logs"
        return two_runs.cli("query", sql, "--run", "old", "--format", format).stdout

    assert json.loads(printed("json")) == [{"message": MESSAGE, "x": "NaN", "x_": -1}]
    assert list(csv.reader(io.StringIO(printed("csv"))))[1] == ["'" + MESSAGE, "NaN", "-1"]
    assert r"=cmd() \| \<b\>x\</b\> \\x1b\[31m 汉字<br>second" in printed("md")
    table = printed("table")
    assert "\x1b" not in table
    assert "second line " + ("long " * 40).strip() in table


@pytest.mark.parametrize("columns", [3, 12])
def test_tables_fit_a_terminal_and_lose_nothing(columns):
    row = [12345, *(f"{n}汉字/some_long.name " * 6 for n in range(columns - 1))]
    lines = list(text_table([f"c{n}" for n in range(columns)], [row], 80))
    assert max(len(line) + line.count("汉") + line.count("字") for line in lines) <= 80
    assert "".join(lines).count("汉") == 6 * (columns - 1)


@pytest.mark.parametrize(
    ("selector", "run"),
    [
        ("old", "old"),
        ("abd", "new"),
        ("latest", "new"),
        ("latest~1", "old"),
        (".sotlog/abc1", "old"),
    ],
)
def test_selecting_a_run(two_runs, selector, run):
    assert json.loads(two_runs.cli("show", selector, "--format", "json").stdout)[0]["run"] == run


def test_a_carriage_return_stays_in_its_cell(capsys):
    write_rows(["message"], [["10%\r=1+1"]], Format.CSV)
    assert capsys.readouterr().out == 'message\n"10%\r=1+1"\n'


def test_a_diff_of_the_latest_run_alone_is_with_the_one_before(two_runs):
    assert two_runs.cli("diff", "new").stdout.startswith("old -> new")


def test_a_reused_name_selects_the_newest(project):
    for n in (1, 2):
        project.record(f"import sotlog; sotlog.get_logger().info('{n}')", SOTLOG_RUN="same")
    assert project.column("SELECT message FROM logs", "same") == ["2"]
    both = project.rows("count logs", ["latest", "latest~1"])
    assert len({row["run"] for row in both}) == 2


def test_the_store_is_found_upwards_and_folders_need_none(two_runs, project):
    (two_runs.folder / "deeper").mkdir()
    assert "abc1" in Project(two_runs.folder / "deeper").cli("runs").stdout
    assert "abc1" in project.cli("runs", SOTLOG_DIR=two_runs.store).stdout
    for name in ("abc1", "abd2"):
        shutil.copytree(two_runs.store / name, project.folder / f"artifact-{name}")
    assert (
        "New graph break in f, m.py:3"
        in project.cli("diff", "artifact-abc1", "artifact-abd2").stdout
    )


def test_shown_sql_gives_the_same_rows(two_runs):
    sql = two_runs.cli("query", "breaks by site", "--show-sql").stdout
    assert two_runs.rows(sql, "new") == two_runs.rows("breaks by site") != []


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["runs", "--store", "nowhere"], "there is no store"),
        (["show", "nwe"], "no run 'nwe'"),
        (["show", "ab"], "2 runs"),
        (["show", "x" * 5000], "no run"),
        (["diff", "latest~2", "latest"], "needs 3 runs"),
        (["show", "latest~" + "9" * 25], "runs"),
        (["query", "SELECT FROM WHERE"], "Parser Error"),
        (["query", "SELECT nope FROM logs"], "nope"),
        (["query", "SELECT * FROM nope"], "sotlog schema"),
        (["query", "SELECT message::INT FROM logs", "--format", "json"], "Conversion Error"),
        (["query", "SELECT '\udcff'"], "UTF-8"),
        (["query", "DELETE FROM logs"], "cannot change the store"),
        (["query", "top subgraphs by colour"], "top subgraphs by"),
        (["query", "totals", "--queries", "nowhere"], "no folder of queries"),
        (["schema", "nope"], "The tables are"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_is_one_message_and_exit_2(two_runs, command, message):
    result = two_runs.cli(*command, status=2)
    assert result.stdout == ""
    assert result.stderr.startswith("sotlog: ")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_without_a_store(project):
    assert "SOTLOG=1" in project.cli("query", "totals", status=2).stderr


def test_the_command_never_records_itself(two_runs):
    before = sorted(two_runs.store.iterdir())
    two_runs.cli("show", SOTLOG="1", SOTLOG_RUN_ID="abc1")
    assert sorted(two_runs.store.iterdir()) == before
    assert two_runs.column("SELECT processes FROM runs", "old") == [1]


def test_a_reader_that_stops_early_is_no_error(two_runs):
    query = ("query", "SELECT * FROM range(1000000)", "--format", "csv")
    with two_runs.start("-m", "sotlog", *query, SOTLOG=None) as child:
        assert child.stdout.readline() == "range\n"
        child.stdout.close()
        assert child.stderr.read() == ""
    assert child.returncode == 0


@pytest.mark.parametrize("name", ["runs", "show", "query", "queries", "schema", "diff", "rebuild"])
def test_the_shortcut_binds_a_line_as_typer_does(name):
    typer_command = typer.main.get_command(build_app()).commands[name]
    command = commands.load(name)
    words = ["a", "b=c", "", "--store", "--store=", "--run", "--format", "--format=md", "csv"]
    words += ["--show-sql", "--show-sql=1", "--queries", "--", "-", "--nope"]
    bound = 0
    for line in itertools.chain(*(itertools.product(words, repeat=n) for n in range(4))):
        if (arguments := bind_plainly(command, list(line))) is not None:
            parsed = typer_command.make_context(name, list(line)).params
            defaults = {key: p.default for key, p in inspect.signature(command).parameters.items()}
            assert {key: value or None for key, value in (defaults | arguments).items()} == {
                key: list(value) or None if isinstance(value, tuple) else value or None
                for key, value in parsed.items()
            }
            bound += 1
    assert bound > 10


def test_help_and_usage_errors(two_runs):
    assert "top subgraphs by opnum" in two_runs.cli("query", "--help").stdout
    assert "'xml'" in two_runs.cli("runs", "--format", "xml", status=2).stderr
    assert "12" in two_runs.cli("query", "--", "-- a comment\nSELECT 12").stdout


def test_ctrl_c_stops_a_query_that_duckdb_would_not_give_up(project):
    project.record("""
        import sotlog
        for n in range(200_000):
            sotlog.get_logger().info("tick", n=n)
    """)
    project.cli("runs")
    endless = (
        "SELECT count(*) FROM logs AS a, logs AS b WHERE contains(a.fields, b.fields || a.seq)"
    )
    scratch = project.folder / "scratch"
    scratch.mkdir()
    # A shell's background job inherits the signal as ignored.
    listening = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    main = f"{listening}; from sotlog.cli.main import main; main()"
    with project.start("-c", main, "query", endless, SOTLOG=None, TMPDIR=scratch) as child:
        try:
            wait_until(lambda: any(scratch.iterdir()))
            time.sleep(1)
            child.send_signal(signal.SIGINT)
            assert (child.communicate(timeout=TIMEOUT_S), child.returncode) == (("", ""), 130)
        finally:
            child.kill()
    assert list(scratch.iterdir()) == []
