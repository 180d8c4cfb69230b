import contextlib
import json
import re
import subprocess
import sys
import time

import pexpect
import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from sotlog.cli.shell.completer import StatementCompleter
from sotlog.cli.shell.sql_words import next_words
from sotlog.cli.shell.statements import read_script
from sotlog.core import schema
from tests.harness import TIMEOUT_S, Project, clean_environment, wait_until

RUN = """
    import sys, sotlog
    sotlog.get_logger().info("title \\x1b]0;taken\\x07 of " + sys.argv[1])
    sotlog.emit("subgraph", name="graph_" + sys.argv[1], op_num=12, function="f", file="m.py")
"""
ESCAPING = "odd\x1b]0;taken\x07"
ENDLESS = "FROM range(1000000000000) WHERE hash(range) = 1;\r"
# prompt_toolkit switches on bracketed paste when a prompt begins, and off when it ends.
PROMPT_BEGINS, PROMPT_ENDS = "\x1b[?2004h", "\x1b[?2004l"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shell"))
    project.record(RUN, "odd", SOTLOG_RUN=ESCAPING, SOTLOG_RUN_ID="id7")
    project.record(RUN, "old", SOTLOG_RUN="old run")
    project.record(RUN, "new", SOTLOG_RUN="new")
    project.write("-- phrase: call sites\nSELECT 77 AS sites", "mine/calls.sql")
    return project


def script(project, text, *arguments, status=0):
    result = subprocess.run(
        [sys.executable, "-m", "sotlog", "shell", *arguments],
        input=text,
        cwd=project.folder,
        env=clean_environment(),
        capture_output=True,
        text=True,
        errors="surrogateescape",
        timeout=TIMEOUT_S,
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


class Terminal:
    def __init__(self, project, arguments, variables):
        self.child = pexpect.spawn(
            sys.executable,
            ["-m", "sotlog", "shell", *arguments],
            cwd=project.folder,
            env=clean_environment(TERM="xterm", PROMPT_TOOLKIT_NO_CPR=1, **variables),
            encoding="utf-8",
            timeout=TIMEOUT_S,
            dimensions=(40, 160),
        )
        self.banner = self.until_prompt()

    def until_prompt(self):
        self.child.expect_exact(PROMPT_BEGINS)
        return self.child.before

    def enter(self, keys):
        """What is printed between this prompt and the next."""
        self.child.send(keys)
        self.child.expect_exact(PROMPT_ENDS)
        return self.until_prompt()

    def leave(self, keys="\x04"):
        self.child.send(keys)
        self.child.expect(pexpect.EOF)
        return self.child.wait()


@pytest.fixture
def terminal(recorded, tmp_path):
    (tmp_path / "temporary").mkdir()
    defaults = {"XDG_STATE_HOME": tmp_path / "state", "TMPDIR": tmp_path / "temporary"}
    with contextlib.ExitStack() as stack:

        def start(*arguments, project=recorded, **variables):
            started = Terminal(project, arguments, defaults | variables)
            stack.callback(started.child.close, force=True)
            return started

        yield start


@pytest.mark.parametrize("options", [(), ("--format", "json"), ("--run", "old run")])
@pytest.mark.parametrize("text", ["top subgraphs by opnum", "SELECT run, message FROM logs"])
def test_it_answers_as_query_does(recorded, text, options):
    answer, expected = script(recorded, text, *options), recorded.cli("query", text, *options)
    assert (answer.stdout, answer.stderr) == (expected.stdout, expected.stderr)


@pytest.mark.parametrize(
    ("text", "statements"),
    [
        ("totals\nerrors; logs -- why\n", ["totals", "errors", "logs"]),
        ("-- a; comment\n/* and;\nmore */\ntotals", ["totals"]),
        (
            "SELECT\n\n1; select 2;;\n.tables\nFROM logs",
            ["SELECT\n\n1", "select 2", ".tables", "FROM logs"],
        ),
        (
            "SELECT 'é;\n', \";\", $$;$$ -- ;\n; totals",
            ["SELECT 'é;\n', \";\", $$;$$ -- ;", "totals"],
        ),
        ("SELECT 1 +\n.5;", ["SELECT 1 +\n.5"]),
        ("describe\nlogs;what's this\nlogs", ["describe\nlogs", "what's this", "logs"]),
    ],
)
def test_where_statements_end(text, statements):
    found = read_script(text.splitlines(keepends=True), ())
    assert [statement.text.strip() for statement in found] == statements


def test_a_phrase_of_your_own_may_begin_like_sql(recorded):
    text = "call sites\nSELECT 1 AS one;"
    assert (
        script(recorded, text, "--queries", "mine", "--format", "csv").stdout
        == "sites\n77\none\n1\n"
    )


def test_choosing_runs_and_formats(recorded):
    ask = "SELECT list(name ORDER BY name) AS names FROM subgraphs;\n"
    text = f".format jsonl\n.run 'old run' new\n{ask}.run latest\n{ask}.run\n{ask}.quit\nnonsense"
    assert [json.loads(line)["names"] for line in script(recorded, text).stdout.splitlines()] == [
        ["graph_new", "graph_old"],
        ["graph_new"],
        ["graph_new", "graph_odd", "graph_old"],
    ]


@pytest.mark.parametrize(
    ("text", "command"),
    [
        (".tables;", ["schema"]),
        (".schema logs", ["schema", "logs"]),
        (".queries", ["queries"]),
        (".runs", ["runs"]),
        (".sql breaks by site", ["query", "breaks by site", "--show-sql"]),
        ("totals\n.sql", ["query", "totals", "--show-sql"]),
    ],
)
def test_dot_commands_print_what_the_commands_do(recorded, text, command):
    expected = recorded.cli(*command).stdout
    assert expected
    assert script(recorded, text).stdout.endswith(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("top subgraphs by colour", "did not understand 'colour'"),
        ("SELECT nope FROM logs;", "nope"),
        ("DROP TABLE logs;", "cannot change the store"),
        ("SELECT '\udcff';", "UTF-8"),
        (".nope", ".help"),
        (".run nwe", "Did you mean 'new'"),
        (".run 'open", "no closing quotation"),
        (".format xml", "The formats are"),
        (".limit 0", "from 1"),
        (".schema a b", "usage: .schema [TABLE]"),
        (".sql", "nothing has been asked"),
    ],
    ids=lambda value: ascii(value),
)
def test_a_script_goes_on_after_an_error_and_exits_2(recorded, text, message):
    result = script(recorded, f"{text}\nSELECT 6 * 7 AS n;", "--format", "csv", status=2)
    assert message in result.stderr
    assert result.stdout == "n\n42\n"


@pytest.mark.parametrize("options", [("--run", "nope"), ("--queries", "nope")])
def test_bad_options_fail_at_once(recorded, options):
    result = script(recorded, "SELECT 1;", *options, status=2)
    assert "nope" in result.stderr
    assert result.stdout == ""


def test_a_script_prints_every_row_unless_limited(recorded):
    text = "FROM range(500);\n.limit 2\nSELECT range AS n, -range AS n FROM range(9) ORDER BY 2;"
    lines = script(recorded, text, "--format", "csv").stdout.splitlines()
    assert lines[500:] == ["499", "n,n", "8,-8", "7,-7"]


def test_a_reader_that_stops_early_is_no_error(recorded):
    line = f"echo 'FROM range(1000000); totals' | '{sys.executable}' -m sotlog shell --format csv"
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", f"{line} | head -1"],
        cwd=recorded.folder,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "range\n", "")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sel|", ["select"]),
        ("breaks by s|", ["breaks by site"]),
        ("totals; count logs by lev|", ["count logs by level"]),
        ("tot|", ["totals"]),
        ("SELECT * FROM graph|", ["graph_breaks"]),
        ("SELECT * FROM logs l, graph|", ["graph_breaks"]),
        ("WITH mine AS (FROM logs) FROM mi|", ["mine"]),
        ("SELECT op_| FROM subgraphs", ["op_num"]),
        ("SELECT op_| FROM logs; FROM subgraphs", []),
        ("SELECT op_n|", ["op_num"]),
        (
            "FROM logs l JOIN subgraphs AS s ON s.f|",
            ["function", "file", "fingerprint", "first_call_ms"],
        ),
        ("FROM subgraphs JOIN logs l ON l.fi|", ["fields", "file"]),
        ("FROM subgraphs, logs WHERE logs.mes|", ["message"]),
        ("FROM logs\nGROU|", ["GROUP BY"]),
        ("FROM logs WHERE message = 'mes|", []),
        (".sch|", [".schema"]),
        (".schema graph|", ["graph_breaks"]),
        (".format c|", ["csv"]),
        (".sql breaks by s|", ["breaks by site"]),
        (".run new 'old |", ["'old run'"]),
        (".run |", ["latest", "'latest~1'", "new", "'old run'", "id7"]),
    ],
)
def test_what_tab_offers(recorded, text, words):
    document = Document(text.replace("|", ""), text.index("|"))
    completer = StatementCompleter(str(recorded.store), ())
    assert [it.text for it in completer.get_completions(document, CompleteEvent())] == words


def test_every_column_on_offer_can_be_selected(recorded):
    for table in schema.public_tables():
        columns = next_words("SELECT ", "", f" FROM {table.name}")
        assert len(columns) == len(table.columns)
        assert recorded.rows(f"SELECT {', '.join(columns)} FROM {table.name} LIMIT 0") == []


def test_a_conversation(terminal):
    shell = terminal()
    assert "graph_new" in shell.enter("top subgraphs by opnum\r")
    assert "did not understand" in shell.enter("nonsense\r")
    assert "graph_old" in shell.enter("SELECT name\rFROM subgraphs\rWHERE run = 'old run';\r")
    assert "sotlog:" not in shell.enter("SELECT 'left\r\x03")
    pasted = shell.enter("\x1b[200~SELECT 6 * 7;\ntotals\x1b[201~\r")
    assert re.search("42.*run new", pasted, re.DOTALL)
    assert ".schema [TABLE]" in shell.enter("help\r")
    shell.child.send("top subgraphs by opn\t")
    shell.child.expect_exact("um")
    assert "graph_new" in shell.enter("\r")
    assert shell.leave() == 0


def test_ctrl_c_ends_a_query_and_not_the_session(terminal, tmp_path):
    shell = terminal()
    shell.child.send(ENDLESS)
    wait_until(lambda: any((tmp_path / "temporary").iterdir()))
    time.sleep(1)
    shell.child.sendintr()
    shell.child.expect_exact("Cancelled.")
    shell.until_prompt()
    assert list((tmp_path / "temporary").iterdir()) == []
    assert "42" in shell.enter("SELECT 6 * 7;\r")
    assert shell.leave(".quit\r") == 0


def test_a_huge_result_does_not_flood_the_screen(terminal):
    shell = terminal()
    rows = shell.enter("FROM range(1000000000000);\r")
    assert "the rows after the first 100" in rows
    assert rows.count("\n") < 110
    value = shell.enter("SELECT repeat('word ', 1000000) AS text;\r")
    assert "the ends of long values" in value
    assert len(value) < 20_000
    shell.enter(".limit off\r")
    assert "499" in shell.enter("FROM range(500);\r")


def test_it_sees_a_store_and_runs_that_come_later(terminal, project):
    shell = terminal(project=project)
    assert "no .sotlog store" in shell.banner
    for name in ("one", "two"):
        project.record(RUN, name, SOTLOG_RUN=name)
        assert f"graph_{name}" in shell.enter("subgraphs\r")


def test_recorded_text_stays_text(terminal, tmp_path):
    shell = terminal("--run", ESCAPING)
    with (tmp_path / "screen").open("w") as shell.child.logfile_read:
        shell.child.expect_exact(r"sotlog (odd\x1b]0;taken\x07)>")
        assert r"title \x1b]0;taken\x07 of odd" in shell.enter("logs\r")
        assert r"odd\x1b]0;taken" in shell.enter(".runs\r")
        shell.child.send(".run \t")
        shell.child.expect(r"id7.*odd\\x1b")
        shell.enter("\x03")
        assert shell.leave() == 0
    assert "\x1b]0;taken" not in (tmp_path / "screen").read_text()


def test_the_history_is_private_and_lasts(terminal, recorded, tmp_path):
    before = sorted(recorded.store.iterdir())
    first = terminal(XDG_STATE_HOME=None, HOME=tmp_path)
    first.enter("SELECT 6\r* 7;\r")
    first.leave()
    history = tmp_path / ".local/state/sotlog/history"
    assert (history.stat().st_mode & 0o777, history.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert sorted(recorded.store.iterdir()) == before
    second = terminal(XDG_STATE_HOME=tmp_path / ".local/state")
    second.child.expect_exact("sotlog>")
    assert "42" in second.enter("\x1b[A\r")


def test_an_unwritable_home_costs_only_the_history(terminal, tmp_path):
    (tmp_path / "file").touch()  # Permissions would not stop root.
    shell = terminal(XDG_STATE_HOME=None, HOME=tmp_path / "file")
    assert "the history is not saved" in shell.banner
    assert "42" in shell.enter("SELECT 6 * 7;\r")
    assert shell.leave() == 0
