"""IR stages, symbolic shapes, AST mode, inlines, guards, regions and blind spots on real Paddle."""

import shutil

import pytest

from tests.frameworks.paddle.test_edges import record
from tests.frameworks.paddle.test_samples import SCRIPTS
from tests.harness import Project, without_noise

EVERYTHING = "ir[passes,shapes],spans[2]"


@pytest.fixture(scope="module")
def detailed(tmp_path_factory):
    project = Project(shutil.copytree(SCRIPTS, tmp_path_factory.mktemp("paddle") / "scripts"))
    project.outputs = {}
    for script in ("clean_mlp", "control_flow", "branchy", "shapes"):
        for name, extras in ((script, EVERYTHING), (f"plain {script}", None)):
            project.outputs[name] = project.python(
                f"{script}.py", SOTLOG_RUN=name, SOTLOG_COLLECT=extras
            )
    return project


@pytest.mark.parametrize("script", ["clean_mlp", "control_flow", "branchy", "shapes"])
@pytest.mark.core
def test_extras_change_neither_output_nor_fingerprints(detailed, script):
    full, plain = detailed.outputs[script], detailed.outputs[f"plain {script}"]
    assert without_noise(full.stdout + full.stderr) == without_noise(plain.stdout + plain.stderr)
    graphs = "SELECT name, op_num, fingerprint FROM subgraphs"
    assert detailed.tuples(graphs, script) == detailed.tuples(graphs, f"plain {script}")
    assert detailed.rows("unparsed ir lines", script) == []


@pytest.mark.core
def test_ops_have_the_users_lines(detailed):
    ops = "SELECT list(op[7:] ORDER BY position) FROM ops WHERE line = {} AND file = 'clean_mlp.py'"
    assert [detailed.column(ops.format(line), "plain clean_mlp") for line in (15, 16)] == [
        [["matmul", "add", "relu"]],
        [["matmul", "add", "gelu", "add"]],
    ]
    lines = "SELECT DISTINCT line FROM ops WHERE subgraph = 'SIR_1' AND line NOT NULL ORDER BY 1"
    assert detailed.column(lines, "plain branchy") == [7, 25]


@pytest.mark.core
def test_regions_and_lines_in_ast_mode(detailed):
    rows = detailed.tuples(
        """SELECT o.op, o.depth, p.op AS parent, o.region, o.line, o.result_shapes
        FROM ops o LEFT JOIN ops p ON p.position = o.parent
        WHERE o.op IN ('pd_op.scale', 'pd_op.concat') ORDER BY o.position""",
        "plain control_flow",
    )
    assert rows == [
        ("pd_op.scale", 2, "pd_op.if", 0, 10, ["[-1, 8]"]),
        ("pd_op.scale", 2, "pd_op.if", 1, 12, ["[-1, 8]"]),
        ("pd_op.scale", 1, "pd_op.while", 0, 13, ["[1]"]),
        ("pd_op.concat", 0, None, 0, 14, ["[-1, 8]"]),
    ]


def test_symbolic_shapes(project):
    record(
        project,
        """
        import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        from paddle.static import InputSpec
        def join(a, b):
            both = paddle.concat([paddle.exp(a), b], axis=0)
            return both * 2 if both.mean() > 0 else both
        to_static(join, [InputSpec([None, 8])] * 2, full_graph=True)(*[paddle.ones([2, 8])] * 2)
    """,
        SOTLOG_COLLECT="ir[shapes]",
    )
    shapes = dict(project.tuples("SELECT op, symbolic_shape FROM ops"))
    assert shapes["pd_op.concat"] == shapes["pd_op.if"] == "shape[Add(S0, S1), 8], data[NULL]"
    assert project.rows("FROM ops WHERE len(results) > 0 AND symbolic_shape IS NULL") == []
    assert project.rows("dynamic dimensions")[0]["symbolic_shape"] == "shape[S0, 8], data[NULL]"


@pytest.mark.core
def test_stages_around_the_passes(detailed):
    assert detailed.column("SELECT stage FROM ir", "clean_mlp") == [
        *("traced", "captured", "forward_before_passes", "backward_before_passes"),
        *("forward_after_passes", "backward_after_passes"),
    ]
    grads = (
        "SELECT count(*) FROM ops WHERE stage = 'backward_after_passes' AND op LIKE '%matmul_grad'"
    )
    assert detailed.column(grads, "clean_mlp") == [3]
    # The same constant is made three times, and the passes keep one.
    changes = detailed.rows("what a pass changed", "branchy")
    assert ("SIR_5", "pd_op.full", 3, 1) in [
        (row["subgraph"], row["op"], row["ops_before"], row["ops_after"]) for row in changes
    ]


def test_the_ir_command(detailed):
    def ir(*arguments, **options):
        return detailed.cli("ir", *arguments, **options)

    lines = ir("control_flow", "ast_0", "--lines", "--shapes").stdout.splitlines()
    assert "    else" in lines
    scale = next(line for line in lines if "pd_op.scale" in line)
    assert scale.startswith("        %")
    assert scale.endswith("data[NULL]  control_flow.py:10")
    assert "While(" in ir("control_flow", "AST_0", "--stage", "transformed").stdout
    assert '"pd_op.while"' in ir("control_flow", "AST_0", "--raw").stdout
    stages = ("--stage", "forward_before_passes", "--diff", "forward_after_passes")
    changed = [
        line for line in ir("branchy", "SIR_5", *stages).stdout.splitlines()[2:] if line[0] != " "
    ]
    assert [line.split()[0] + line.split()[3][:10] for line in changed] == ["-pd_op.full"] * 2
    dot = ir("control_flow", "AST_0", "--graph").stdout
    assert (dot.count("subgraph cluster"), dot.count("{")) == (3, dot.count("}"))
    assert "ir[passes]" in ir("plain branchy", "SIR_5", *stages, status=2).stderr
    assert "SIR_0, SIR_1" in ir("branchy", "SIR_9", status=2).stderr


def test_rebuild_derives_the_same_again(detailed, project):
    (folder,) = detailed.column("SELECT folder FROM runs", "control_flow")
    copy = shutil.copytree(folder, project.store / "copy")
    (ops,), (fingerprints,) = (
        copy.glob("tables/*/ops.parquet"),
        copy.glob("tables/*/fingerprints.parquet"),
    )
    for spoilt in (ops, fingerprints):
        spoilt.write_bytes(b"spoilt")
    project.cli("rebuild")
    for table in ("ops", "subgraphs"):
        assert project.rows(f"FROM {table}") == detailed.rows(f"FROM {table}", "control_flow")


@pytest.mark.core
def test_ast_mode(project):
    source = """
        import sotlog
        log = sotlog.get_logger()
        class Net(paddle.nn.Layer):
            def forward(self, x, factor):
                log.info("inside", x=x)
                return mix(x) * factor
        net = to_static(Net(), full_graph=True)
        print([float(net(*arguments).sum()) for arguments in (
            (x, 2), (x, 2), (x[:2], 2), (x, 3), (x.astype("float64"), 3))])
        net.eval()
        net(x, 2)
    """
    assert record(project, source).stdout == record(project, source, SOTLOG=None).stdout
    compiles = "SELECT DISTINCT function, line, mode, status, amp_level FROM compiles"
    assert project.tuples(compiles) == [("Net.forward", 14, "ast", "compiled", "O0")]
    assert project.tuples("SELECT op_num, calls FROM subgraphs") == [(14, 2), *[(14, 1)] * 4]
    assert project.tuples("SELECT cause, subject, expected, actual FROM recompiles") == [
        ("shape", "x.shape", "[4, 4]", "[2, 4]"),
        ("value", "factor", "2", "3"),
        ("dtype", "x.dtype", "float32", "float64"),
        ("mode", "training", "True", "False"),
    ]
    assert sorted(project.column("SELECT function FROM sources")) == ["Net.forward", "mix"]
    logs = "SELECT function, file, line, traced, fields ->> '$.x.shape' FROM logs OFFSET 1"
    assert project.tuples(logs)[:2] == [
        ("Net.forward", "train.py", 15, True, shape) for shape in ("[4,4]", "[2,4]")
    ]


@pytest.mark.core
def test_inlines(detailed):
    inlines = "SELECT function, callee, line, depth, inlined FROM inlines WHERE compile_id = 1"
    assert detailed.tuples(inlines, "plain branchy") == [
        ("forward", "mix", 25, 1, True),
        ("forward", "tail", 28, 1, False),
        ("tail", "clip_if_large", 18, 2, False),
    ]
    assert detailed.rows("what was not inlined", "plain branchy")[0]["reason"].startswith(
        "Branches"
    )


def test_all_guards_of_a_compile(detailed):
    guards = detailed.column("SELECT expression FROM guards WHERE compile_id = 0", "plain shapes")
    assert "frame.f_locals['x'].shape[1] == 8" in guards
    assert guards[-1].endswith("frame.f_locals['mode'] == 'sum'")
    strays = """SELECT * FROM guards f WHERE failed AND NOT EXISTS (
        FROM guards g WHERE NOT g.failed AND g.version = f.version
        AND contains(g.expression, f.expression))"""
    assert detailed.rows(strays, "plain shapes") == []


def test_regions_by_level(detailed, project):
    project.python(str(SCRIPTS / "clean_mlp.py"), SOTLOG_COLLECT="spans[1]")
    regions = "SELECT DISTINCT name, verbosity FROM spans WHERE category = 'framework'"
    first, both = set(project.tuples(regions)), set(detailed.tuples(regions, "clean_mlp"))
    assert {("make_guard", 1), ("lookup", 1), ("FallbackWrapper: SIR_0", 1)} < first < both
    assert {level for _, level in both - first} == {2}
    assert detailed.rows(regions, "plain clean_mlp") == []


def test_data_flow(detailed):
    flow = detailed.rows("subgraph data flow", "plain branchy")
    assert [(row["source"], row["target"], row["calls"]) for row in flow][:1] == [
        ("SIR_0", "SIR_1", 2)
    ]


@pytest.mark.core
def test_blind_spots(project):
    record(
        project,
        """
        import sotlog
        @static
        def timed(x):
            with sotlog.span("inside"):
                return mix(x) + 1
        for _ in range(2):
            timed(x)
        static(mix)(x)
        static(paddle.vision.models.LeNet())(paddle.ones([1, 1, 28, 28]))
        paddle.jit.enable_to_static(False)
        static(lambda x: x)(x)
    """,
    )
    assert project.tuples("SELECT function, category FROM blind_spots") == [
        ("timed", "try_or_with"),
        ("LeNet.forward", "partial"),
        ("<lambda>", "disabled"),
    ]
    assert "Try: move the `try` or `with` to the caller." in project.cli("show").stdout
