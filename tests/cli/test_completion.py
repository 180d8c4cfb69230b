import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import pexpect
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sotlog.analysis import phrases
from sotlog.cli import commands, completion
from sotlog.cli.options import RUN_HELP, Help
from tests.harness import TIMEOUT_S, Project, clean_environment

RUN = "import sotlog; sotlog.get_logger().info('hello')"
ODD_NAMES = [
    "my run",
    "it's",
    'say "hi"',
    "x$(touch made)`touch made`",
    "k=v:*",
    "wow!a\\b",
    "汉字",
]
ESCAPING = "red\x1b[31m\nline"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("completion"))
    for name in ("baseline", "'quoted'", *ODD_NAMES):
        project.record(RUN, SOTLOG_RUN=name)
    project.record(RUN, SOTLOG_RUN=ESCAPING, SOTLOG_RUN_ID="id7")
    project.record(RUN, SOTLOG_RUN="elsewhere", SOTLOG_DIR="other store")
    project.write("-- phrase: tiny graphs\nSELECT 1", "mine/tiny.sql")
    return project


@pytest.fixture
def offered(recorded, monkeypatch, capsys):
    """The words for a line, or the kind of path that is left to the shell."""
    monkeypatch.chdir(recorded.folder)

    def offered(line):
        completion.write_completions("fish", f"sotlog {line}")
        output = capsys.readouterr()
        assert output.err == ""
        paths, *choices = output.out.splitlines()
        return [choice.split("\t")[0] for choice in choices] if paths == "none" else paths

    return offered


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("sh", ["show", "shell"]),
        ("--completion z", ["zsh"]),
        ("query --sh", ["--show-sql"]),
        ("runs ", ["--store", "--format", "--help"]),
        ("runs --format js", ["json", "jsonl"]),
        ("runs --format=c", ["--format=csv"]),
        ("show la", ["latest", "latest~1"]),
        ("logs -f -n 5 b", ["baseline"]),
        ("diff baseline m", ["my run"]),
        ("history baseline latest b", ["baseline"]),
        ("shell --run latest --run b", ["baseline"]),
        ("ir b", ["baseline"]),
        ("ir baseline b", []),
        ("import --name b", []),
        ("show --store 'other store' e", ["elsewhere"]),
        ("show --store=other\\ store ", ["latest", "elsewhere"]),
        ("show --store ", "folders"),
        ("show ./", "folders"),
        ("import ", "files"),
        ("run python --", "files"),
        ("schema graph_", ["graph_breaks"]),
        ("export --table graph_", ["graph_breaks"]),
        ("export --query 'breaks by s", ["breaks by site"]),
        ("query 'breaks by s", ["breaks by site"]),
        ("query breaks by s", ["site"]),
        ("query top 5 subgraphs by opn", ["opnum"]),
        ("query count logs by lev", ["level"]),
        ("query --queries mine tin", ["tiny graphs"]),
        ("query --queries nowhere tin", []),
        ("show --store nowhere ", []),
        ("nonsense --", []),
    ],
)
def test_what_is_offered(offered, line, words):
    assert offered(line) == words


def test_a_new_command_needs_only_its_signature(offered, monkeypatch):
    def new(
        runs: Annotated[list[str], Help("Two.", "[RUN [RUN]]")],
        *,
        against: Annotated[str, Help(RUN_HELP)],
        output: Annotated[str, Help("Where.", "FILE", "-o")],
    ): ...

    monkeypatch.setitem(commands.MODULES, "new", "new")
    monkeypatch.setattr(commands, "load", lambda _: new)
    assert offered("new latest b") == offered("new --against b") == ["baseline"]
    assert offered("new -o ") == "files"


def test_every_phrase_on_offer_is_understood():
    stems = phrases.beginning_with("")
    found = {phrase for stem in stems for phrase in phrases.beginning_with(stem + " ")}
    whole = [phrase for phrase in {*stems, *found} if not phrase.endswith(" by")]
    assert len(whole) > 200
    assert all(map(phrases.resolve, whole))


@given(st.lists(st.text("ab '\"\\$=\n"), min_size=1))
def test_a_quoted_line_splits_into_its_words(words):
    assert completion.split_line(shlex.join(words)).words == words


@pytest.mark.parametrize("shell", list(completion.Shell))
def test_a_name_with_escapes_is_offered_as_its_id(recorded, shell):
    output = recorded.cli("__complete", shell, "sotlog show ").stdout
    assert "\nid7" in output
    assert "\x1b" not in output
    assert "\nline" not in output


def test_completing_seals_nothing_and_says_nothing_of_damage(project):
    project.record(f"{RUN}; import os; os._exit(0)", SOTLOG_RUN="crashed")
    project.write("{", ".sotlog/damaged/run.json")
    before = sorted(project.store.rglob("*"))
    assert project.journals()
    result = project.cli("__complete", "bash", "sotlog show c", "c", SOTLOG="1")
    assert (result.stdout, result.stderr) == ("none\ncrashed\n", "")
    assert sorted(project.store.rglob("*")) == before


@pytest.mark.parametrize("words", [["runs"], ["__complete", "bash", "sotlog show "]])
def test_start_up_loads_neither_typer_nor_the_prompt(recorded, words):
    imports = recorded.python("-X", "importtime", "-m", "sotlog", *words, SOTLOG=None).stderr
    assert "sotlog.cli.shortcut" in imports
    assert " typer" not in imports
    assert "prompt_toolkit" not in imports


@pytest.fixture(scope="module")
def bash(recorded):
    """Types a line into a real bash, and returns the arguments that it would give."""
    folder = Path(sys.executable).parent
    environment = clean_environment(TERM="dumb", LC_ALL="C.UTF-8", INPUTRC="/dev/null", HISTFILE="")
    environment["PATH"] = f"{folder}:{environment['PATH']}"
    child = pexpect.spawn(
        "bash --norc", cwd=recorded.folder, env=environment, encoding="utf-8", timeout=TIMEOUT_S
    )
    child.sendline('eval "$(sotlog --completion bash)"')
    printer = "import json, sys; print('WORDS', json.dumps(sys.argv[2:]))"
    child.sendline(f'words() {{ {shlex.join([sys.executable, "-c", printer])} "$@"; }}')

    def typed(keys):
        child.sendline("echo RE''ADY")
        child.expect("READY.*[$#] ")
        child.send(f"sotlog {keys}\x01words \r")
        child.expect(r"WORDS (\[.*\])\r")
        return json.loads(child.match[1])

    yield typed
    child.close(force=True)


@pytest.mark.parametrize("quote", ["", "'", '"'])
@pytest.mark.parametrize("name", ODD_NAMES)
def test_bash_gets_a_name_as_one_word_and_runs_none_of_it(recorded, bash, name, quote):
    assert bash(f"show {quote}{name[:2].rstrip('$=')}\t") == ["show", name]
    assert not (recorded.folder / "made").exists()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("sche\tgraph_\t", ["schema", "graph_breaks"]),
        ("show k=v:\t", ["show", "k=v:*"]),
        ("show \\'\t", ["show", "'quoted'"]),
        ("query --run=my\t'breaks by si\t", ["query", "--run=my run", "breaks by site"]),
        ("show --store oth\t els\t", ["show", "--store", "other store/", "elsewhere"]),
        ("import tra\t", ["import", "train.py"]),
    ],
)
def test_tab_in_bash(bash, keys, words):
    assert bash(keys) == words


def test_bash_is_silent_where_the_command_is_gone(recorded):
    script = recorded.cli("--completion", "bash").stdout + '_sotlog ./gone; echo "${#COMPREPLY[@]}"'
    result = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("0\n", "")
