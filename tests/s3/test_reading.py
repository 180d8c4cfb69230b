import json
import shutil
import socket
import zlib

import pytest

import sotlog
from sotlog.cli.completion import run_choices
from sotlog.core import layout
from tests.s3.buckets import STORED, Prefix, add_segment, push, rows, small_run
from tests.s3.servers import SECRET, variables

LOGS = "SELECT count(*) FROM logs"


@pytest.fixture(scope="module")
def both(moto, tmp_path_factory):
    """A local store and the URL that it was pushed to."""
    local, prefix = shutil.copytree(STORED, tmp_path_factory.mktemp("local") / "runs"), Prefix(moto)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables(moto.endpoint).items():
            patch.setenv(name, value)
        patch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
        push(local, prefix)
    return str(local), prefix.url


@pytest.fixture
def dead_endpoint():
    """A port of ours that nothing listens on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize(
    "command",
    [
        "runs --format json",
        "show sealed --format json",
        "show sealed --tree",
        "query top subgraphs by opnum --run sealed",
        "diff sealed crashed --format json",
        "history --format json",
        "logs sealed --follow",
        "ir sealed SIR_0",
        "verify",
    ],
)
def test_commands_print_the_same_as_from_the_local_store(project, both, command):
    local, url = both
    expected, found = (project.cli(*command.split(), "--store", store) for store in both)
    assert expected.stdout
    assert (found.stdout, found.stderr) == (expected.stdout.replace(local, url), expected.stderr)
    assert list(project.folder.iterdir()) == []


def test_reports_exports_the_shell_and_completion(project, both):
    written = []
    for store in both:
        sotlog.open(store).report(page := project.folder / "page.html", "sealed")
        sotlog.open(store).export(trace := project.folder / "trace.json", "sealed")
        written.append((page.read_text("utf-8").replace(store, ""), trace.read_text()))
    assert written[0] == written[1]
    local, url = both
    assert run_choices(url) == run_choices(local)
    typed = project.cli("__complete", "bash", f"sotlog show --store {url} sea", "sea")
    assert typed.stdout.split() == ["none", "sealed"]
    assert project.cli("shell", "--store", url, "--run", "nope", status=2).stderr.startswith(
        f"sotlog: there is no run 'nope' in {url}."
    )


def test_a_pushed_baseline_is_compared_with_a_local_run(both, project):
    local, url = both
    store = sotlog.open(local)
    assert store.diff(f"{url}/sealed", "crashed") == store.diff("sealed", "crashed")
    assert rows(local, "SELECT folder FROM runs", [f"{url}/sealed/", "crashed"]) == [
        (f"{url}/sealed",),
        (f"{local}/crashed",),
    ]
    assert "sealed" in project.cli("show", f"{url}/sealed").stdout  # With no local store.
    with pytest.raises(sotlog.SotlogError, match=f"such as {url}/latest"):
        store.show(url)
    with pytest.raises(sotlog.SotlogError, match="no run has been pushed to"):
        store.show(f"{url}-typo/sealed")


def test_one_run_costs_a_listing_a_record_and_the_files_that_are_asked_for(project, prefix):
    small_run(project.store, "wanted", "ci/main", 99, range(1, 6), ("logs", "spans"))
    for number in range(5):
        small_run(project.store, f"other{number}", f"name{number}", number)
    push(project.store, prefix)
    for selector in ("ci/main", "want", "latest", f"{prefix.url}/latest"):
        with prefix.server.requests() as requests:
            assert rows(prefix.url, LOGS, selector) == [(95,)]
        fetched = [path for method, path in requests if method == "GET"]
        assert len(fetched) == 1 + 1 + 5
        assert not [path for _, path in requests if "other" in path or "spans" in path]
    assert rows(project.store, LOGS, f"{prefix.url}/ci/main") == [(95,)]
    with sotlog.open(prefix.url)._reading() as (selection, _):
        run = selection.one("wanted")
        with prefix.server.requests() as requests:
            url, crc32 = run.locations("logs")[0]
    assert requests == []
    assert crc32 == zlib.crc32(prefix.get(url.removeprefix(f"{prefix.url}/")))


@pytest.mark.parametrize("harm", [Prefix.flip_a_bit, Prefix.delete])
def test_damage_in_the_bucket_is_named_by_its_url_and_mended(project, prefix, harm, capsys):
    small_run(project.store, "a", pids=(1, 2))
    push(project.store, prefix)
    table, *others = paths = [
        prefix.path("a/tables/1-", "logs.parquet"),
        prefix.path("a/tables/2-", "_summary.json"),
        "a/run.json",
    ]
    for path in (table, *others):
        harm(prefix, path)
    assert rows(prefix.url, LOGS) == [(19,)]
    assert capsys.readouterr().err.startswith(f"sotlog: {prefix.url}/{table} ")
    found = json.loads(
        project.cli("verify", "--store", prefix.url, "--format", "json", status=1).stdout
    )
    assert [row["path"] for row in found] == [f"{prefix.url}/{path}" for path in (*paths, "a")]
    assert push(project.store, prefix, check=True) == [("updated", 3)]
    assert sotlog.open(prefix.url).verify() == []


def test_a_damaged_record_is_reported_and_only_a_whole_copy_mends_it(project, prefix):
    small_run(project.store, "a", pids=(1, 2))
    small_run(older := project.folder / "older", "a")
    push(project.store, prefix)
    prefix.flip_a_bit(record := prefix.path("_runs/", ""))
    assert rows(prefix.url, "SELECT damaged FROM runs") == [([f"../{record}"],)]
    assert push(older, prefix) == [("damaged", None)]
    assert push(project.store, prefix) == [("updated", 0)]
    assert (rows(prefix.url, LOGS), sotlog.open(prefix.url).verify()) == ([(38,)], [])


def test_a_newer_format_is_passed_over_and_not_replaced(project, prefix):
    for run_id in "ab":
        small_run(project.store, run_id)
    push(project.store, prefix)
    prefix.put(prefix.path("_runs/a", ""), layout.signed({"format": 2}).encode())
    assert rows(prefix.url, "SELECT run_id FROM runs") == [("b",)]
    for attempt in (lambda: rows(prefix.url, LOGS, "a"), lambda: push(project.store, prefix)):
        with pytest.raises(sotlog.SotlogError, match="Upgrade sotlog"):
            attempt()


def test_a_reader_follows_an_update_and_fails_on_a_deletion(project, prefix):
    folder = small_run(project.store, "a")
    push(project.store, prefix)
    with sotlog.open(prefix.url)._reading() as (selection, database):
        (listed,) = selection.stored(())
        add_segment(folder, 2)
        push(project.store, prefix)
        run = selection.open(listed)
        assert len(run.parts) == 2
        sotlog.open(prefix.url).remove("a")
        with pytest.raises(sotlog.SotlogError, match="has been deleted meanwhile"):
            database([run]).rows(LOGS)


def test_a_lost_connection_is_an_error_and_no_damage(project, prefix, monkeypatch, dead_endpoint):
    small_run(project.store, "a")
    push(project.store, prefix)
    with sotlog.open(prefix.url)._reading() as (selection, database):
        opened = database([run := selection.one("a")])
        with monkeypatch.context() as patch:
            patch.setenv("AWS_ENDPOINT_URL", dead_endpoint)
            with pytest.raises(sotlog.SotlogError, match=f"connection to {dead_endpoint} failed"):
                opened.rows(LOGS)
        assert (opened.select(LOGS).fetchall(), run.damage) == ([(19,)], [])


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("s3://nowhere/runs", "there is no such bucket"),
        ("s3://", "named as s3://bucket/prefix"),
        ("s3://runs/a/../b", "named as s3://bucket/prefix"),
        ("gs://runs/a", "named as s3://bucket/prefix"),
        (f"s3://key:{SECRET}@runs/a", "named as s3://bucket/prefix"),
        (f"s3://runs/a?secret_key={SECRET}", "named as s3://bucket/prefix"),
    ],
)
def test_a_wrong_url_is_a_clear_error(project, url, message):
    small_run(project.store, "a")
    for attempt in (lambda: rows(url), lambda: sotlog.open(project.store).push(url)):
        with pytest.raises(sotlog.SotlogError, match=message) as raised:
            attempt()
        assert SECRET not in str(raised.value)


def test_keys_in_the_endpoint_are_not_printed(prefix, monkeypatch):
    endpoint = prefix.server.endpoint.replace("//", f"//key:{SECRET}@")
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    with pytest.raises(sotlog.SotlogError, match="with no keys in it") as raised:
        rows(prefix.url)
    assert SECRET not in str(raised.value)


def test_nothing_is_recorded_imported_or_rebuilt_into_a_bucket(project, both):
    _, url = both
    script = project.write("import sotlog; sotlog.get_logger().info('x'); print('done')")
    for words in (["import", script], ["run", "--", "true"]):
        refused = project.cli(words[0], "--store", url, *words[1:], status=2)
        assert "`sotlog push` copies them to S3" in refused.stderr
    assert "Rebuild a local copy" in project.cli("rebuild", "--store", url, status=2).stderr
    done = project.python(script, SOTLOG_DIR=url)
    assert done.stdout == "done\n"
    assert "`sotlog push` copies them to S3" in done.stderr
    assert {path.name for path in project.folder.iterdir()} == {script, ".sotlog"}
    assert project.column("SELECT status FROM runs") == ["finished"]


def test_local_commands_load_no_pyarrow(project):
    small_run(project.store, "a")
    for words in (["query", LOGS], ["verify"], ["rm", "a"]):
        done = project.python("-X", "importtime", "-m", "sotlog", *words, SOTLOG=None)
        assert "duckdb" in done.stderr
        assert " pyarrow" not in done.stderr
        assert words[0] != "query" or "storage.s3" not in done.stderr
