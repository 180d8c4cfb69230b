"""What is whole is returned, what is not is named, and `sotlog verify` finds it."""

import json
import random
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sotlog
from sotlog.journal import reader
from sotlog.journal.writer import SegmentWriter
from tests.diff.runs import compiling, graph, graph_break, log, write
from tests.harness import Project
from tests.process.journals import NUMBERS, orphan

IR = '{\n(%0) = "pd_op.data" () {name:"x"} : () -> tensor<4xf32>\n(%1) = "pd_op.exp" (%0) {}\n}'
EVENTS = [
    compiling(graph("one"), graph_break("x.item()", line=3)),
    ("ir", {"subgraph": "g", "stage": "captured", "dialect": "pir", "text": IR}),
    log("second"),
]


def lines_of(content, scratch, *, live=False):
    """The records that the reader hands on, and whether it knows of more."""
    (scratch / "journal").write_bytes(content)
    snapshot = reader.snapshot(scratch / "journal", scratch, live=live)
    whole = []
    for line in filter(None, snapshot.lines.read_bytes().split(b"\n")):
        try:
            whole += [record] if isinstance(record := json.loads(line), list) else []
        except ValueError:
            continue
    return whole, snapshot.records > len(whole)


def records_of(journal):
    return re.sub(rb"\n+", b"\n", journal.read_bytes().rstrip(b"\0"))


def problems(project):
    return [Path(row["path"]).name for row in sotlog.open(project.store).verify()]


def test_a_journal_cut_at_every_byte(project, tmp_path_factory):
    content = records_of(orphan(project, 8))
    scratch, header = tmp_path_factory.mktemp("scratch"), content.index(b"\n")
    for size in range(len(content) + 1):
        kept, at_line_end = content[:size], b"\n" in content[max(size - 1, 0) : size + 1]
        lines = (content[: size + 1] if size > header else b"").split(b"\n")[1:-1]
        assert lines_of(kept, scratch) == (list(map(json.loads, lines)), not at_line_end), size


@pytest.mark.soaks
def test_a_cut_journal_through_sql(project, pytestconfig):
    journal = orphan(project, 3)
    content = records_of(journal)
    sizes = range(len(content))
    if not pytestconfig.getoption("--soak"):
        sizes = [0, *random.Random(0).sample(sizes, 6), *sizes[-3:]]
    for size in sizes:
        shutil.rmtree(journal.parent.parent / "tables", ignore_errors=True)
        journal.write_bytes(content[:size])
        ticks = content[:size].count(b'"tick"]')
        assert project.tuples(NUMBERS) == [(ticks, ticks, ticks or None)], size
        is_whole = b"\n" in content[max(size - 1, 0) : size + 1]
        assert problems(project) == ([] if is_whole else [journal.name]), size


@pytest.mark.soaks
def test_a_flipped_bit_in_a_journal_spoils_no_other_line(project, pytestconfig):
    journal = orphan(project, 3)
    content = records_of(journal)
    count = 1500 if pytestconfig.getoption("--soak") else 12
    for bit in random.Random(0).sample(range(8 * len(content)), count):
        shutil.rmtree(journal.parent.parent / "tables", ignore_errors=True)
        flipped = bytearray(content)
        flipped[bit // 8] ^= 1 << bit % 8
        journal.write_bytes(flipped)
        untouched = [line for line in flipped.split(b"\n") if bytes(line) in content.split(b"\n")]
        expected = {json.loads(line)[7]["n"] for line in untouched if line.endswith(b'"tick"]')}
        found = project.tuples("SELECT fields ->> 'n', status FROM logs, runs")
        assert {n for n, _ in found} >= set(map(str, expected)), bit


@given(
    sizes=st.lists(st.integers(0, 40) | st.sampled_from([5_000, 70_000]), max_size=12),
    is_mapped=st.booleans(),
    is_closed=st.booleans(),
    hole=st.tuples(st.floats(0, 1), st.integers(1, 300) | st.just(4096)),
)
def test_any_lines_come_back_but_those_that_were_zeroed(sizes, is_mapped, is_closed, hole):
    records = [[n, "x" * size] for n, size in enumerate(sizes)]
    lines = [json.dumps(record).encode() + b"\n" for record in records]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        writer = SegmentWriter(folder / "segment", may_map=is_mapped)
        for line in lines:
            writer.append(line)
        writer.close() if is_closed else writer.abandon()
        content = (folder / "segment").read_bytes()
        assert lines_of(content, folder, live=not is_closed) == (records, False)

        start = int(hole[0] * len(content.rstrip(b"\0")))
        end = min(start + hole[1], len(content))
        found, is_damaged = lines_of(content[:start] + bytes(end - start) + content[end:], folder)
        places = [(at := content.index(line), at + len(line)) for line in lines]
        spared = [r for r, (a, b) in zip(records, places, strict=True) if b <= start or a >= end]
        assert [record for record in found if record in spared] == spared
        assert all(record in records for record in found)
        # Zeros at the very end of a local journal look like space that was never filled.
        if places and end <= places[-1][0] and start < end:
            assert is_damaged


def test_a_zeroed_block_is_counted_and_read_when_it_arrives(project):
    journal = orphan(project)
    whole = journal.read_bytes()
    start, end = whole.index(b'{"n":5}'), whole.index(b'{"n":9}')
    journal.write_bytes(whole[:start] + bytes(end - start) + whole[end:])
    answer = project.cli("query", NUMBERS, "--format", "csv")
    assert (answer.stdout.split()[-1], journal.name in answer.stderr) == ("15,15,20", True)
    assert project.tuples("SELECT lost_events, damaged FROM runs") == [
        (5, [f"journal/{journal.name}"])
    ]
    assert "lacks 5 events" in project.cli("verify", status=1).stdout
    journal.write_bytes(whole)
    assert project.tuples(NUMBERS) == [(20, 20, 20)]
    assert project.cli("verify").stdout == "No damage found.\n"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sound"))
    for name in ("bad", "good"):
        write(project, name, EVENTS, run_id=name)
    assert problems(project) == []
    return project


def flip(path, choose):
    content = bytearray(path.read_bytes())
    content[choose.randrange(len(content) - 1)] ^= 1 << choose.randrange(8)
    path.write_bytes(content)


def zero(path, choose):
    content = path.read_bytes()
    start = choose.randrange(len(content) - 40)
    path.write_bytes(content[:start] + bytes(40) + content[start + 40 :])


def cut_footer(path, _):
    path.write_bytes(path.read_bytes()[:-8])


def delete(path, _):
    path.unlink()


@pytest.mark.parametrize("harm", [flip, zero, cut_footer, delete])
def test_each_file_of_a_sealed_run(sound, tmp_path, harm, capsys):
    everything = "SELECT run_id, run, seq, kind, summary FROM events UNION ALL BY NAME FROM ops"
    expected = sound.rows(everything)
    files = sorted(path for path in (sound.store / "bad").rglob("*") if path.is_file())
    assert len(files) > 10
    for number, original in enumerate(files):
        project = Project(shutil.copytree(sound.folder, tmp_path / str(number)))
        harm(project.store / original.relative_to(sound.store), random.Random(number))
        assert original.name in problems(project)
        table = sotlog.core.schema.kinds()
        gone = {kind for kind in table if table[kind].name == original.stem}
        gone |= {None} if "ir" in gone else set()  # Its ops go with it.
        rest = [row for row in expected if row["run_id"] == "good" or row["kind"] not in gone]
        assert sorted(project.rows(everything), key=str) == sorted(rest, key=str), original.name
        is_unread = original.stem in ("fingerprints", "metrics")
        assert original.name in capsys.readouterr().err or is_unread
        assert project.column("SELECT status FROM runs") == ["finished"] * 2


def test_a_damaged_run_does_not_pass_a_gate(sound, tmp_path):
    project = Project(shutil.copytree(sound.folder, tmp_path / "copy"))
    flip(*project.store.glob("bad/tables/*/graph_breaks.parquet"), random.Random(0))
    done = project.cli("diff", "good", "bad", "--fail-on", "break_sites", status=1)
    assert "graph_breaks.parquet is not as it was written" in done.stderr
    assert "Removed" not in done.stdout
    (row, _) = json.loads(project.cli("verify", "--format", "json", status=1).stdout)
    assert (row["run"], Path(row["path"]).name) == ("bad", "graph_breaks.parquet")
    project.cli("verify", "good")


def test_rebuild_mends_what_is_derived(sound, tmp_path):
    project = Project(shutil.copytree(sound.folder, tmp_path / "copy"))
    flip(*project.store.glob("bad/tables/*/ops.parquet"), random.Random(0))
    assert "sotlog rebuild" in project.cli("verify", status=1).stdout
    project.cli("rebuild")
    assert problems(project) == []


def test_a_lost_segment_is_missed(project):
    project.record("""
        import sotlog
        from sotlog.recording import output
        output.SEGMENT_BYTES = 1
        for n in range(5):
            sotlog.get_logger().info("tick", n=n, padding="x" * 70_000)
    """)
    assert project.tuples(NUMBERS) == [(5, 5, 5)]
    shutil.rmtree(sorted(path.parent for path in project.store.glob("*/tables/*/logs.parquet"))[2])
    assert "lacks 1 event." in project.cli("verify", status=1).stdout


def test_a_manifest_that_is_unreadable_for_a_while_costs_no_name(project):
    project.record("import os, sotlog; sotlog.get_logger().info('x'); os._exit(0)", SOTLOG_RUN="a")
    (manifest,) = project.store.glob("*/run.json")
    content = manifest.read_bytes()
    manifest.write_bytes(bytes(len(content)))
    assert project.tuples("SELECT run, message FROM logs") == [(None, "x")]
    manifest.write_bytes(content)
    assert project.tuples("SELECT run, message FROM logs") == [("a", "x")]
