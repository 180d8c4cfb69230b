"""Unchanged scripts on real MindSpore, against its own counters, logs and IR files.

The graphs, break lines and recompiles in expected.json are model-labelled. The rest was taken from
runs without sotlog. A state is a name, the state, and the counts of compiles, breaks and calls.
"""

import collections
import json

import pytest

import sotlog
from tests.frameworks.mindspore.programs import SCRIPTS, console, with_scripts

pytestmark = pytest.mark.mindspore

EXPECTED = json.loads((SCRIPTS / "expected.json").read_text())
MODES = ("bytecode", "ast", "graph")
COMMANDS = {name: [f"{name}.py"] for name in EXPECTED} | {m: ["training.py", m] for m in MODES}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    project = with_scripts(tmp_path_factory)
    project.outputs = {
        name: project.python(*command, SOTLOG_RUN=name) for name, command in COMMANDS.items()
    }
    return project


def counts(project, run):
    primitives = collections.defaultdict(collections.Counter)
    ops = "SELECT subgraph, op FROM ops WHERE op NOT IN ('Parameter', 'Return')"
    for subgraph, op in project.tuples(ops, run):
        primitives[subgraph][op] += 1
    states = """SELECT name, state, compiles, breaks, calls FROM function_states
        QUALIFY seq = max(seq) OVER (PARTITION BY name)"""
    break_lines = project.column("SELECT line FROM graph_breaks", run)
    return {
        "graphs": len(project.rows("SELECT name FROM subgraphs", run)),
        "break_lines": sorted(set(break_lines)),
        "break_records": len(break_lines),
        "recompiles": len(project.rows("SELECT cause FROM recompiles", run)),
        "guard_sets": len(project.rows("SELECT DISTINCT compile_id FROM guards", run)),
        "states": sorted(map(list, project.tuples(states, run))),
        "primitives": list(primitives.values()),
    }


@pytest.mark.parametrize("name", EXPECTED)
def test_counts(samples, name):
    assert counts(samples, name) == EXPECTED[name]


def test_the_diff_names_the_line(samples):
    (finding,) = sotlog.open(samples.store).diff("baseline", "regressed")["findings"]
    assert [finding[key] for key in ("kind", "function", "line")] == ["graph_break", "clip", 8]
    assert finding["effects"][0] == "splits a subgraph of 7 ops into 2 + 2 + 1 + 2"


def test_nothing_is_missed(samples):
    assert samples.rows("SELECT * FROM ops WHERE op IS NULL") == []
    assert samples.rows("SELECT * FROM blind_spots") == []
    assert samples.rows("SELECT * FROM fallbacks") == []
    assert samples.rows("SELECT * FROM logs WHERE source = 'recorder'") == []


@pytest.mark.parametrize("name", ["nested_inline", "regressed", *MODES])
def test_recording_changes_nothing(samples, name):
    assert console(samples.outputs[name]) == console(samples.python(*COMMANDS[name], SOTLOG=None))


def test_helper_processes_leave_nothing(samples):
    assert samples.tuples("SELECT run, status FROM runs ORDER BY started") == [
        (name, "finished") for name in COMMANDS
    ]
    assert samples.column("SELECT count(*) FROM processes") == [len(COMMANDS)]
    files = {path.name for path in samples.folder.rglob("[!.]*.*") if ".sotlog" not in path.parts}
    # MindSpore writes that one whenever it cannot trace a call.
    assert files - {path.name for path in SCRIPTS.iterdir()} == {"analyze_fail.ir"}


def test_op_num_leaves_out_bookkeeping(samples):
    assert samples.column("SELECT op_num FROM subgraphs", "cache_train") == [23]
    assert samples.column("SELECT op_num FROM subgraphs", "graph_break") == [4, 2]


def test_a_break_has_its_root_cause_in_every_frame_above_it(samples):
    sql = "SELECT function, file, line, category, frame_function, frame_line FROM graph_breaks"
    cause = ("peek", "nested_inline.py", 15, "host_read")
    assert samples.tuples(sql, "nested_inline") == [
        (*cause, "forward", 25),
        (*cause, "block", 20),
        (*cause, "peek", 15),
    ]
    sql = "SELECT category, native_type, source_line FROM graph_breaks"
    assert samples.tuples(sql, "graph_break") == [
        ("control_flow", "StopTraceIf_Unsupported", "if energy.sum() > 0:  # BREAK")
    ]


def test_reasons_and_guards_hold_no_address(samples):
    texts = samples.column("SELECT reason FROM graph_breaks UNION SELECT expression FROM guards")
    assert len(texts) > 20
    assert [text for text in texts if "0x" in text] == []


def test_the_inline_tree(samples):
    sql = "SELECT function, callee, line, depth, inlined, reason FROM inlines WHERE compile_id = 0"
    assert samples.tuples(sql, "nested_inline") == [
        ("forward", "block", 25, 1, False, "Unsupported function"),
        ("block", "scale", 20, 2, True, None),
        ("block", "peek", 20, 2, False, "Unsupported function"),
    ]


def test_the_tree_of_pieces(samples):
    sql = """SELECT DISTINCT name, parent, function, subgraph FROM function_states
        WHERE state = 'GRAPH_CALLABLE' AND calls IS NOT NULL ORDER BY name"""
    assert samples.tuples(sql, "graph_break") == [
        ("0I.<compile[0]>gate", "gate", "gate", "GRAPH_0"),
        ("1I.48B.gate", "gate", "gate", "GRAPH_1"),
        ("gate", None, "gate", None),
    ]


def test_calls_of_a_bytecode_graph_are_known_only_for_the_version_in_use(samples):
    sql = "SELECT subgraph, calls FROM function_states WHERE calls IS NOT NULL"
    assert samples.tuples(sql, "recompile") == [("GRAPH_0", 3)]
    assert samples.column("SELECT count(*) FROM spans WHERE name = 'shift'", "recompile") == [5]


def test_recompiles_have_their_cause(samples):
    sql = "SELECT function, cause, subject, expected, actual FROM recompiles"
    assert samples.tuples(sql, "recompile") == [
        ("shift", "shape", "x.shape", "[2, 3]", "[5, 3]"),
        ("shift", "value", "offset", "1", "7"),
    ]
    assert [row[:2] for row in samples.tuples(sql, "regressed")] == [("clip", "value")] * 2


@pytest.mark.parametrize(
    ("mode", "function", "subject", "sources"),
    [
        ("bytecode", "forward", "x.shape", {"forward"}),
        ("ast", "step", "x.shape", {"forward", "step"}),
        ("graph", "TrainOneStepCell.construct", "args[0].shape", set()),
    ],
)
def test_training(samples, mode, function, subject, sources):
    assert samples.tuples("SELECT function, subject, expected, actual FROM recompiles", mode) == [
        (function, subject, "[4, 2, 4, 4]", "[3, 2, 4, 4]")
    ]
    stored = dict(samples.tuples("SELECT function, text FROM sources", mode))
    assert stored.keys() == {"Block.construct", "Net.construct", *sources}
    assert "x + ops.relu(self.norm(self.conv(x)))" in stored["Block.construct"]
    assert ("Net.construct", "Block.construct", 29) in samples.tuples(
        "SELECT function, callee, line FROM inlines", mode
    )
    assert samples.column(f"SELECT count(*) FROM spans WHERE name = '{function}'", mode) == [4]
    if mode != "bytecode":
        assert samples.column("SELECT calls FROM subgraphs", mode) == [3, 1]


def test_settings(samples):
    settings = dict(samples.tuples("SELECT key, value FROM settings", "graph"))
    assert (settings["mindspore"], settings["mindspore.mode"]) == ("2.10.0", "GRAPH_MODE")
