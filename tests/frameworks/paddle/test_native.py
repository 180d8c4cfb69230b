"""Paddle's C++ log and its backward passes."""

from tests.frameworks.paddle.test_edges import record
from tests.frameworks.paddle.test_samples import SCRIPTS
from tests.harness import PATIENT, without_noise

MLP = str(SCRIPTS / "clean_mlp.py")
NATIVE = "FROM logs WHERE source = 'native'"


def console(result):
    """Native lines reach the console a moment later, so their place among Python's may differ."""
    return result.stdout, sorted(without_noise(result.stderr).splitlines())


def test_native_logs_are_stored_and_the_console_is_as_before(project):
    project.write(PATIENT, "site/sitecustomize.py")
    on = project.python(MLP, SOTLOG_COLLECT="native[3]", PYTHONPATH="site")
    assert console(on) == console(project.python(MLP, SOTLOG=None))
    assert project.journals() == []
    rows = project.rows(NATIVE)
    (pid,) = project.column("SELECT pid FROM processes")
    assert {(row["pid"], row["file"].rpartition(".")[2] in ("cc", "h")) for row in rows} == {
        (pid, True)
    }
    assert any(row["thread"] == pid and row["message"].count("\n") > 1 for row in rows)
    assert {row["call"] for row in rows} == {None, 0, 1, 2}
    assert {row["backward"] for row in rows if "Running_AD_API_GRAD" in row["message"]} == {True}
    assert {row["backward"] for row in rows if "Running_AD_API: mean" in row["message"]} == {False}
    assert project.column(f"SELECT file {NATIVE} AND level = 'warning'") == ["eager_utils.cc"]
    assert project.tuples("SELECT status, processes, lost_events FROM runs") == [("finished", 1, 0)]


def test_without_a_raised_level_every_info_record_is_shown(project):
    source = r"""
        import ctypes
        libc = ctypes.CDLL(None)
        stderr = ctypes.c_void_p.in_dll(libc, "stderr")
        libc.fputs(b"I0102 15:07:12.017385 17 tcp_utils.cc:1] Connected\n", stderr)
    """
    assert "Connected" in record(project, source, SOTLOG_COLLECT="native").stderr
    assert project.column(f"SELECT message {NATIVE}") == ["Connected"]


def test_the_users_own_level_is_shown_and_stored(project):
    source = "print(float(mix(x).sum()))"
    on = record(project, source, SOTLOG_COLLECT="native", GLOG_v=3)
    assert console(on) == console(record(project, source, SOTLOG=None, GLOG_v=3))
    assert len(project.rows(f"{NATIVE} AND message LIKE '%Running_AD_API: tanh%'")) == 3


def test_indentation_is_depth_and_the_last_lines_outlive_a_segfault(project):
    record(
        project,
        """
        class Twice(paddle.autograd.PyLayer):
            forward = staticmethod(lambda context, x: paddle.sin(x))
            backward = staticmethod(lambda context, grad: grad)
        Twice.apply(x)
        for _ in range(2000):
            paddle.tanh(x)
        paddle.cos(x)
        import ctypes; ctypes.string_at(0)
    """,
        SOTLOG_COLLECT="native[3]",
        status=-11,
    )
    finished = f"""
        SELECT regexp_extract(message, 'Finish_AD_API: (\\w+)', 1) AS op, depth, count(*)
        {NATIVE} AND op != '' GROUP BY ALL ORDER BY min(seq)"""
    assert project.tuples(finished)[-3:] == [("sin", 1, 1), ("tanh", 0, 2000), ("cos", 0, 1)]


def test_a_console_that_nobody_reads_does_not_hold_up_native_logs(project):
    script = project.write("""
        import paddle
        for _ in range(3000):
            paddle.tanh(paddle.ones([1]))
        print("trained", flush=True)
    """)
    with project.start(script, SOTLOG_COLLECT="native", GLOG_v=3) as child:
        assert child.stdout.readline() == "trained\n"
        assert len(child.stderr.read()) > 1_000_000


def test_sotlog_run_stores_each_native_line_once(project):
    for extras in (None, "native[1]"):
        project.cli(
            "run", "--name", str(extras), "--", project.interpreter, MLP, SOTLOG_COLLECT=extras
        )
        rows = project.tuples(
            f"SELECT file, level {NATIVE} AND message LIKE 'New Executor%'", str(extras)
        )
        assert rows == [("pir_interpreter.cc", "info")]
        assert project.column("SELECT op_num FROM subgraphs", str(extras)) == [12]


TRAINING = """
    import sotlog
    fc = paddle.nn.Linear(4, 4)
    compiled = static(lambda x: mix(fc(x)))
    for step, floor in enumerate([1.0, 1.0, 0.0]):
        sotlog.step(step)
        h = paddle.concat([fc(x), compiled(x)])
        h.register_hook(lambda grad: sotlog.get_logger().info("in a hook"))
        loss = paddle.sqrt(h * 0 + floor).mean()
        loss.backward()
        print(float(loss), fc.weight.grad.numpy().tolist())
        fc.clear_gradients()
"""


def test_backward_graph_and_the_first_nan(project):
    on = record(project, TRAINING, SOTLOG_COLLECT="backward[grads]")
    off = record(project, TRAINING, SOTLOG=None)
    assert console(on) == console(off)
    nodes = project.tuples("SELECT op, line, next_nodes FROM grad_nodes")
    assert nodes[:2] == [("mean", 18, ["SqrtGradNode"]), ("sqrt", 18, ["ScaleGradNode"])]
    assert ("concat", 16, ["AddGradNode", "Dy2StGradNode"]) in nodes
    assert project.column("SELECT DISTINCT step FROM grad_nodes") == [0]
    (first,) = project.tuples("first nan gradient")
    assert first[1:] == (2, "SqrtGradNode", "train.py", 18, 0, 32, True)
    mean = (
        "SELECT shape, dtype, round(norm * norm * 32, 3) FROM gradients WHERE node = 0 AND step = 0"
    )
    assert project.tuples(mean) == [([8, 4], "float32", 1.0)]
    # A pass ends before its gradients are stored, however long that takes.
    assert (
        project.column("""
        SELECT spans.time <= min(gradients.time) FROM spans JOIN gradients USING (step)
        WHERE category = 'backward' GROUP BY spans.time
    """)
        == [True] * 3
    )
    weight = "SELECT nan_count FROM gradients WHERE parameter = 'linear_0.w_0'"
    assert project.column(weight) == [0, 0, 16]


def test_events_in_a_backward_pass_are_marked_by_default(project):
    record(project, TRAINING)
    assert project.tuples(
        "SELECT DISTINCT message, backward, depth FROM logs WHERE source = 'sotlog'"
    ) == [("in a hook", True, 0)]
    assert project.column("SELECT DISTINCT backward FROM compiles") == [False]
    assert project.rows("FROM grad_nodes") == []


def test_unique_names_do_not_make_each_step_a_new_graph(project):
    record(project, TRAINING, SOTLOG_COLLECT="backward", FLAGS_enable_unique_name=1)
    assert project.tuples("SELECT name, op FROM grad_nodes WHERE node = 1") == [
        ("sqrt1GradNode", "sqrt")
    ]


def test_a_block_restricts_the_graph_and_the_verbosity(project):
    source = """
        import sotlog, traceback
        def state():
            return paddle.get_flags("FLAGS_call_stack_level"), traceback.format_stack
        before = state()
        x.stop_gradient = False
        for step in range(2):
            h = paddle.sin(x)
            with sotlog.backward(verbosity=3):
                h = paddle.exp(h)
                print(len(traceback.format_stack()))
            import paddle.jit.sot
            paddle.tanh(h).sum().backward()
        del h
        for step in range(5):
            paddle.cos(paddle.cos(x)).sum().backward()
        print(state() == before)
    """
    assert console(record(project, source)) == console(record(project, source, SOTLOG=None))
    assert project.tuples("SELECT op, line FROM grad_nodes") == [("exp", 19)]
    op = r"regexp_extract(message, 'Running_AD_API\w*: (\w+)', 1)"
    ran = f"SELECT {op} AS op {NATIVE} AND op != ''"
    assert project.column(ran) == ["exp_grad"] * 2


def test_graphs_of_one_shape_keep_their_own_lines(project):
    source = """
        x.stop_gradient = False
        (x + 1).sqrt().sum().backward()
        (x - 1).sqrt().sum().backward()
        try:
            paddle.grad(paddle.cumprod(x * 2, 0).erf().sum(), x, create_graph=True)
        except RuntimeError:
            print(paddle.grad((x * x).sum(), x)[0].sum().item())
        table = paddle.nn.Embedding(5, 2, sparse=True)
        (table(paddle.to_tensor([1])) * float("nan")).sum().backward()
    """
    assert record(project, source, SOTLOG_COLLECT="backward[grads]").stdout == "32.0\n"
    assert project.rows("first nan gradient")[0]["line"] == 13
    assert project.column("SELECT nan_count FROM gradients WHERE parameter NOT NULL") == [2]


def test_blocks_with_several_losses_convolutions_and_compiled_regions(project):
    source = """
        import sotlog
        x.stop_gradient = False
        conv, compiled = paddle.nn.Conv2D(1, 1, 2), to_static(mix, full_graph=True)
        paddle.set_flags({"FLAGS_call_stack_level": 2})
        with sotlog.backward():
            first = conv(x.detach().reshape([1, 1, 4, 4]))
            second = compiled(x)
        for loss in (x.sin(), first, second, compiled(x)):
            loss.sum().backward()
        print(paddle.get_flags("FLAGS_call_stack_level"))
    """
    assert record(project, source, SOTLOG_COLLECT="backward").stdout.endswith(": 2}\n")
    nodes = project.tuples("SELECT name, line FROM grad_nodes")
    assert ("Conv2dGradNodeFinal", 16) in nodes
    assert [node for node in nodes if node[1] != 16] == [("Dy2StGradNode", 17)]
