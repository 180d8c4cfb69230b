"""Graphs as `ops`, their fingerprints, and the stages of `ir[passes]`."""

import pytest

from tests.frameworks.mindspore.programs import console, program, record, with_scripts
from tests.harness import Project

pytestmark = pytest.mark.mindspore

VARIANTS = """
    class Settings:
        pass

    class Net(nn.Cell):
        def __init__(self):
            super().__init__()
            self.linear = nn.Dense(3, 3)

        def construct(self, x):
            hidden = self.linear(x)
            return ops.tanh(hidden)

    def base(x):
        hidden = ops.relu(x * 0.5)
        return ops.tanh(hidden) - x

    def added(x):
        hidden = ops.relu(x * 0.5)
        return ops.tanh(ops.neg(hidden)) - x

    def swapped(x):
        hidden = ops.tanh(x * 0.5)
        return ops.relu(hidden) - x

    def rewired(x):
        hidden = ops.relu(x * 0.5)
        return x - ops.tanh(hidden)

    def constant(x):
        hidden = ops.relu(x * 0.25)
        return ops.tanh(hidden) - x

    def half(x):
        hidden = ops.relu(x * 0.5)
        return ops.tanh(hidden) - x

    def table(x):
        return x * Tensor([1.0, 2.0, 3.0])

    def other_table(x):
        return x * Tensor([1.0, 2.0, 4.0])

    def loops(x):
        hidden = x + 1 if x.sum() > 0 else x - 2
        while hidden.sum() < 100:
            hidden = hidden * 2
        return hidden

    def returns_object(x):
        return [x + 1, SETTINGS]

    SETTINGS = Settings()
    functions = [base, added, swapped, rewired, constant, half, table, other_table, Net()]
    cases = [(function, mode) for function in functions for mode in ("ast", "bytecode")]
    cases += [(loops, "ast"), (returns_object, "ast")]
    for function, mode in cases[:: int(sys.argv[1])]:
        x = ones(2, 3, dtype="float16" if function is half else "float32")
        ms.jit(function, capture_mode=mode)(x)
"""
FINGERPRINTS = """SELECT g.function, mode, fingerprint
    FROM subgraphs AS g JOIN compiles USING (run_id, process, compile_id) ORDER BY ALL"""


@pytest.fixture(scope="module")
def variants(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("variants"))
    record(project, VARIANTS, "1", SOTLOG_RUN="first")
    return project


def test_fingerprints_survive_what_does_not_change_the_graph(variants, project):
    moved = "\n\n" + program(VARIANTS).replace("hidden", "inner").replace("linear", "dense")
    project.record(moved, "-1")
    first = variants.tuples(FINGERPRINTS)
    assert len(first) == 20
    assert project.tuples(FINGERPRINTS) == first


@pytest.mark.parametrize(("mode", "count"), [("ast", 11), ("bytecode", 9)])
def test_fingerprints_tell_graphs_apart(variants, mode, count):
    fingerprints = [row[2] for row in variants.tuples(FINGERPRINTS) if row[1] == mode]
    assert len(set(fingerprints)) == len(fingerprints) == count


def test_branches_and_loops_are_nested_graphs(variants):
    sql = """SELECT op, depth FROM ops JOIN subgraphs ON name = subgraph
        WHERE function = 'loops' AND op LIKE 'PrimFunc%' ORDER BY depth, op"""
    assert variants.tuples(sql) == [
        *((f"PrimFunc_{op}", 0) for op in ("Greater", "SumExt")),
        *((f"PrimFunc_{op}", 1) for op in ("Add", "LessScalar", "Muls", "Sub", "SumExt")),
    ]
    assert variants.column("SELECT op_num FROM subgraphs WHERE function = 'loops'") == [7]
    assert variants.column("SELECT DISTINCT stage FROM ir") == ["captured"]


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    project = with_scripts(tmp_path_factory)
    project.outputs = {
        run: project.python(*command, SOTLOG_RUN=run, SOTLOG_COLLECT="ir[passes]")
        for run, command in (("bytecode", ["graph_break.py"]), ("graph", ["training.py", "graph"]))
    }
    return project


def computing_ops(project, run, subgraph, stage):
    sql = f"""SELECT op, file, line FROM ops
        WHERE subgraph = '{subgraph}' AND stage = '{stage}' AND op LIKE 'PrimFunc%'"""
    return project.tuples(sql, run)


def test_each_back_end_graph_is_a_stage_of_its_front_end_graph(staged):
    def names(subgraph, stage):
        ops = computing_ops(staged, "bytecode", subgraph, stage)
        return [op.removeprefix("PrimFunc_") for op, *_ in ops]

    assert names("GRAPH_0", "validate") == ["Exp", "Mul", "SumExt", "Greater"]
    assert names("GRAPH_0", "backend") == ["Exp", "Mul", "ReduceSum", "Greater"]
    assert names("GRAPH_1", "backend") == ["Sqrt", "Sigmoid"]
    sql = "SELECT subgraph, native_name FROM ir WHERE stage = 'backend'"
    for run in ("bytecode", "graph"):
        assert staged.tuples(sql, run) == [
            ("GRAPH_0", "kernel_graph0"),
            ("GRAPH_1", "kernel_graph1"),
        ]
    assert staged.rows("SELECT attributes FROM ops WHERE op IS NULL") == []


def test_the_last_pass_leaves_the_captured_graph(staged):
    sql = """SELECT count(*), count(DISTINCT fingerprint) FROM ir
        WHERE stage IN ('captured', 'execute') GROUP BY run, subgraph"""
    assert staged.tuples(sql) == [(2, 1)] * 4


def test_ops_of_a_stage_have_the_users_line(staged):
    assert ("PrimFunc_Sqrt", "graph_break.py", 11) in computing_ops(
        staged, "bytecode", "GRAPH_1", "validate"
    )
    assert ("PrimFunc_ReLU", "training.py", 20) in computing_ops(
        staged, "graph", "GRAPH_0", "validate"
    )


@pytest.mark.parametrize("run", ["bytecode", "graph"])
def test_pass_times(staged, run):
    sql = """SELECT any_value(c.duration_ms), sum(p.duration_ms) FILTER (parent IS NULL),
            list(name), count(parent)
        FROM phases AS p JOIN compiles AS c USING (run_id, compile_id) GROUP BY compile_id"""
    compiles = staged.tuples(sql, run)
    assert len(compiles) == 2
    for whole, parts, names, nested in compiles:
        assert 0 < parts <= whole
        assert {"type_inference", "validate", "task_emit"} <= set(names)
        assert nested > 0


def test_collecting_stages_shows_nowhere_else(staged):
    assert console(staged.outputs["graph"]) == console(
        staged.python("training.py", "graph", SOTLOG=None)
    )
    assert list(staged.folder.rglob("*.ir")) == []


def test_the_users_own_saved_graphs_are_read_and_left_alone(tmp_path_factory):
    project = with_scripts(tmp_path_factory)
    outputs, files = [], []
    for folder, switch in (("on", 1), ("off", None)):
        saving = {"MS_DEV_SAVE_GRAPHS": 1, "MS_DEV_SAVE_GRAPHS_PATH": folder}
        result = project.python(
            "graph_break.py", SOTLOG=switch, SOTLOG_COLLECT="ir[passes]", **saving
        )
        outputs.append(console(result))
        files.append(sorted(path.name for path in (project.folder / folder).rglob("*")))
    assert outputs[0] == outputs[1]
    assert files[0] == files[1] != []
    assert project.column("SELECT subgraph FROM ir WHERE stage = 'backend'") == [
        "GRAPH_0",
        "GRAPH_1",
    ]
