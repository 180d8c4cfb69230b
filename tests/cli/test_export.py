"""`sotlog export`, `Store.export`, and the page about them."""

import os
import re
import shlex
import stat
import subprocess
import sys

import pyarrow.feather
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sotlog
from sotlog.analysis.catalog import shipped_query
from sotlog.export.lanes import Lanes
from tests.cli.traces import read_trace
from tests.harness import PADDLE_PYTHON, ROOT, Project, clean_environment
from tests.importing.logs import FIXTURES, imported

MARKS = shipped_query("_timeline/marks").sql
FAILS_LATE = "SELECT if(range = 900000, error('too late'), range) AS n FROM range(1000000)"


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("examples"))
    training = Project(project.folder, PADDLE_PYTHON)
    for name in ("baseline", "regressed"):
        training.python(str(ROOT / "examples" / name / "train.py"), SOTLOG_RUN=name)
    return project


@pytest.fixture
def store(examples):
    return sotlog.open(examples.store)


def trace_of(project):
    project.cli("export", "-o", "trace.json")
    return read_trace(project.folder / "trace.json")


def of_kind(events, kind):
    return [event for event in events if event["cat"] == kind]


def test_a_trace_of_the_regressed_example(examples):
    events = trace_of(examples)
    assert {event["track"] for event in events} == {"main thread"}
    (stop,) = of_kind(events, "graph_break")
    assert (stop["name"], stop["args"]["line"]) == ("graph break in Head.forward", 27)
    assert stop["parents"] == ["Head.forward", "compile Head.forward"]
    recompiles = of_kind(events, "recompile")
    assert [event["parents"] for event in recompiles] == [["Head.forward"]] * 4
    assert recompiles[0]["args"]["detail"].startswith("value of <result before the break> changed")
    durations = examples.column("SELECT duration_ms FROM subgraph_calls ORDER BY time", "latest")
    drawn = [event["dur"] / 1000 for event in of_kind(events, "subgraph")]
    assert drawn == pytest.approx(durations, abs=0.001)


def test_a_compressed_trace_is_the_same(store, tmp_path):
    written = store.export(tmp_path / "a.json"), store.export(tmp_path / "a.json.gz")
    events = read_trace(tmp_path / "a.json")
    assert read_trace(tmp_path / "a.json.gz") == events
    assert [item.rows for item in written] == [len(events)] * 2


def test_threads_and_tasks_keep_their_own_times(project):
    project.record("""
        import asyncio, threading, time, sotlog
        async def request(n):
            await asyncio.sleep(n / 200)
            with sotlog.span("request", n=n):
                await asyncio.sleep(0.3 - n % 3 / 50)
        async def serve():
            with sotlog.span("serve"):
                await asyncio.gather(*map(request, range(40)))
        def load():
            with sotlog.span("load"), sotlog.span('"é"\\n'):
                time.sleep(0.05)
        sotlog.get_logger().info("start")
        worker = threading.Thread(target=load)
        worker.start()
        asyncio.run(serve())
        worker.join()
    """)
    events = trace_of(project)
    requests = [event for event in events if event["name"] == "request"]
    assert len(requests) == 40
    assert {tuple(event["parents"]) for event in requests} == {(), ("serve",)}
    assert {event["args"]["fields"] for event in requests} == {f'{{"n":{n}}}' for n in range(40)}
    assert "main thread, lane 2" in {event["track"] for event in requests}
    assert [
        (event["name"], event["parents"]) for event in events if event["track"] == "thread 1"
    ] == [
        ("load", []),
        ('"é"\n', ["load"]),
    ]
    recorded = dict(project.tuples("SELECT seq, duration_ms * 1000 FROM spans"))
    assert {event["args"]["seq"]: event["dur"] for event in events} == pytest.approx(
        recorded, abs=201
    )


def test_tight_spans_stay_on_one_lane(project):
    project.record("""
        import sotlog
        sotlog.get_logger().info("start")
        for _ in range(3000):
            with sotlog.span("a"), sotlog.span("b"), sotlog.span("c"):
                pass
    """)
    events = trace_of(project)
    assert len(events) == 9000
    # The scheduler may stop a process between its two clocks.
    assert sum(event["track"] != "main thread" for event in events) < 90


@given(
    st.lists(
        st.tuples(st.integers(0, 2000), st.integers(0, 1000), st.none() | st.integers(0, 2)),
        max_size=80,
    )
)
def test_any_slices_nest_in_their_lanes(slices):
    lanes, placed = Lanes(), []
    for end, length, depth in sorted(slices, key=lambda item: item[:2], reverse=True):
        lane, new_start, new_end = lanes.place(end - length, end, depth)
        assert abs(new_start - (end - length)) <= 100
        assert new_start <= new_end
        assert 0 <= end - new_end <= 100
        for earlier_lane, earlier_start, earlier_end in placed:
            is_inside = earlier_start <= new_start and new_end <= earlier_end
            assert earlier_lane != lane or is_inside or new_end <= earlier_start
        placed.append((lane, new_start, new_end))


def test_ranks_are_named_and_in_order(project):
    script = "import sotlog\nwith sotlog.span('work'): pass"
    for rank in (10, 0, 2):
        project.record(script, RANK=rank, WORLD_SIZE=11, SOTLOG_RUN_ID="job")
    names = [event["process"].partition(" (pid ")[0] for event in trace_of(project)]
    assert names == ["rank 0", "rank 2", "rank 10"]


def test_steps_cover_their_spans_and_may_come_back(project):
    project.record("""
        import time, sotlog
        sotlog.get_logger().info("start")
        with sotlog.span("train"):
            for n in (0, 1, 0, 1):
                sotlog.step(n)
                time.sleep(0.002)
                with sotlog.span("batch"):
                    time.sleep(0.01)
    """)
    events = trace_of(project)
    steps, batches = of_kind(events, "step"), [e for e in events if e["name"] == "batch"]
    assert [event["name"] for event in steps] == ["step 0", "step 1"] * 2
    assert [event["ts"] for event in steps] == [event["ts"] for event in batches]
    assert all(step["end"] >= batch["end"] for step, batch in zip(steps, batches, strict=True))


def test_a_killed_compile_lasts_to_the_last_event(project):
    script = """
        import os, time, sotlog
        sotlog.emit("compile", compile_id=0, function="f")
        sotlog.emit("fallback", function="f", category="too_small")
        sotlog.emit("fallback", function="f", category="other", reason="first\\nsecond")
        sotlog.emit("span", name="endless", duration_ms=float("inf"))
        time.sleep(0.05)
        sotlog.get_logger().info("calm")
        sotlog.get_logger().error("out of memory")
        os.kill(os.getpid(), 9)
    """
    project.record(script, status=-9)
    compile, fallback, error = trace_of(project)
    assert (compile["args"]["detail"], compile["end"]) == ("unfinished", error["ts"])
    assert (fallback["name"], fallback["args"]["detail"]) == ("fallback in f", "first")
    assert (error["name"], error["args"]["detail"]) == ("error", "out of memory")


@pytest.mark.parametrize("log", ["torch/breaks.trace.zst", "torch/ranks", "mindspore/every_mode"])
def test_imported_phases_and_breaks_lie_in_their_compiles(tmp_path, log):
    events = trace_of(imported(tmp_path, FIXTURES / log))
    compiles = {
        (event["pid"], event["args"]["compile_id"]): event
        for event in of_kind(events, "compile") + of_kind(events, "recompile")
    }
    parts = of_kind(events, "phase") + of_kind(events, "graph_break")
    assert {event["cat"] for event in parts} == {"phase", "graph_break"}
    for event in parts:
        around = compiles[event["pid"], event["args"]["compile_id"]]
        assert around["ts"] <= event["ts"] <= event["end"] <= around["end"]


def test_an_import_without_times_has_no_trace(tmp_path):
    project = imported(tmp_path, FIXTURES / "paddle" / "shapes.log2.txt.gz")
    assert project.rows("FROM compiles")
    assert project.rows(f"FROM ({MARKS}) WHERE kind <> 'log'") == []
    (tmp_path / "plain.log").write_text("no clock here\n")
    imported(tmp_path, tmp_path / "plain.log")
    assert "nothing with a time" in project.cli("export", "-o", "a.json", status=2).stderr
    assert not (tmp_path / "a.json").exists()


@pytest.mark.parametrize(
    ("name", "read"),
    [("a.parquet", pyarrow.parquet.read_table), ("a.ARROW", pyarrow.feather.read_table)],
)
def test_rows_are_those_of_a_query(store, tmp_path, name, read):
    def exported(*runs, **what):
        written = store.export(tmp_path / name, runs, **what)
        table = read(tmp_path / name)
        assert written.rows == table.num_rows
        return table

    assert exported(table="Compiles").equals(store.query("FROM compiles", "regressed"))
    assert (
        exported("baseline", table="ops").to_pylist()
        == store.query("FROM ops", "baseline").to_pylist()
    )
    assert exported(table="runs")["run"].to_pylist() == ["baseline", "regressed"]
    assert exported(query="breaks by site").equals(store.query("breaks by site"))
    assert exported(query="SELECT DISTINCT run FROM spans").num_rows == 2
    empty = exported(table="gradients")
    assert (empty.num_rows, empty.column_names) == (0, store.query("FROM gradients").column_names)


def test_a_phrase_that_stops_early_says_so(examples, tmp_path):
    said = examples.cli(
        "export",
        "--query",
        "top spans by duration",
        "baseline",
        "--run",
        "regressed",
        "-o",
        tmp_path / "a.arrow",
    )
    assert "the first 20 rows" in said.stderr


def test_a_large_result_is_not_held_in_memory(examples):
    script = """
import sotlog
sql = "SELECT repeat('x', 500) || range AS text FROM range(2000000)"
print(sotlog.open().export("/dev/null", query=sql, format="arrow").rows)
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""
    *_, rows, peak_kib = examples.python("-c", script, SOTLOG=None).stdout.split()
    assert int(rows) == 2_000_000
    assert int(peak_kib) < 500_000  # The result is a gigabyte.


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o a.csv --table logs", "cannot tell a format"),
        ("-o a.parquet", "with --table or --query"),
        ("-o a.json --table logs", "not as a trace"),
        ("-o a.arrow --table logs --query logs", "not both"),
        ("-o a.arrow --table compile_ends", "there is no table"),
        ("-o a.json baseline regressed", "one run"),
        ("-o a.json nowhere", "there is no run"),
        ("-o a.arrow --query 'DROP TABLE logs'", "one SELECT"),
        ("-o a.arrow --query 'SELECT 1 AS a, 2 AS a'", "2 columns named 'a'"),
        ("-o a.parquet --query 'SELECT INTERVAL 1 DAY'", "cast it"),
        ("-o missing/a.json", "there is no folder"),
        ("-o . --format perfetto", "is a folder"),
    ],
)
def test_nonsense_gets_one_clear_error(examples, project, words, message):
    said = project.cli("export", "--store", examples.store, *shlex.split(words), status=2)
    assert message in said.stderr
    assert said.stderr.count("\n") == 1
    assert list(project.folder.iterdir()) == []


def test_an_unknown_format_from_python(store, tmp_path):
    with pytest.raises(sotlog.SotlogError, match="The formats are perfetto, parquet, arrow"):
        store.export(tmp_path / "a", format="csv")


def test_an_earlier_file_survives_a_failure(store, tmp_path):
    file = tmp_path / "a.parquet"
    file.write_text("earlier")
    with pytest.raises(sotlog.SotlogError, match="too late"):
        store.export(file, query=FAILS_LATE)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "earlier")


def test_a_link_and_the_mode_of_its_file_are_kept(store, tmp_path):
    file, link = tmp_path / "real.json", tmp_path / "link.json"
    file.touch(mode=0o600)
    link.symlink_to(file)
    store.export(link)
    assert link.is_symlink()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert read_trace(file)


def test_nothing_is_written_into_a_run(examples, store, tmp_path):
    stored = next(examples.store.glob("*/tables/*/spans.parquet"))
    (tmp_path / "link.parquet").symlink_to(stored)
    before = examples.everything_stored()
    for path in (stored, stored.parents[2] / "new.parquet", tmp_path / "link.parquet"):
        with pytest.raises(sotlog.SotlogError, match="is inside the run"):
            store.export(path, table="logs")
    assert examples.everything_stored() == before


def test_stdout_may_be_a_pipe_or_a_file(examples, store, tmp_path):
    words = [
        sys.executable,
        "-m",
        "sotlog",
        "export",
        "--table",
        "spans",
        "--format",
        "parquet",
        "-o",
    ]
    options = {"cwd": examples.folder, "env": clean_environment(), "check": True}
    piped = subprocess.run([*words, "-"], capture_output=True, **options).stdout
    assert pyarrow.parquet.read_table(pyarrow.BufferReader(piped)).num_rows == 10
    with open(tmp_path / "out", "wb+") as file:
        subprocess.run([*words, "/dev/stdout"], stdout=file, **options)
        assert os.pread(file.fileno(), len(piped) + 1, 0) == piped


def test_the_page_s_snippets_run(examples, monkeypatch):
    page = (ROOT / "docs" / "export.md").read_text("utf-8")
    for line in re.findall(r"^sotlog (export .*)", page, re.MULTILINE):
        words = shlex.split(line)
        examples.cli(*words)
        assert (examples.folder / words[-1]).stat().st_size
    monkeypatch.chdir(examples.folder)
    made = {}
    for snippet in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(snippet, made)
    sql = "SELECT run, sum(duration_ms) FROM compiles GROUP BY run"
    assert made["compile_ms"].to_dict() == pytest.approx(dict(examples.tuples(sql)))
    sql = "SELECT function, sum(op_num) FROM subgraphs GROUP BY function"
    assert dict(made["ops_by_function"].rows()) == dict(examples.tuples(sql, "regressed"))
    assert made["calls"]["len"].sum() == len(made["spans"]) == len(examples.rows("FROM spans"))
    assert made["breaks"]["line"].tolist() == [27]
    assert made["causes"].rows() == [("regressed", "value", 4)]
