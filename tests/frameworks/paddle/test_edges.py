"""Less usual programs on real Paddle."""

import textwrap

import pytest

from tests.harness import without_noise

# Ten lines long, so a test's own first line is line 11.
PRELUDE = """\
import logging, os, paddle
from paddle.jit import to_static
static = lambda function: to_static(function, full_graph=False)
def mix(x):
    for _ in range(3):
        x = paddle.tanh(x) * 1.5 + x
    return x
x = paddle.ones([4, 4])
paddle.seed(0)
logging.warning('SOT gives up on a logger whose level cache is still empty.')
"""


def record(project, source, *arguments, **options):
    result = project.record(PRELUDE + textwrap.dedent(source).lstrip("\n"), *arguments, **options)
    assert "sotlog:" not in result.stderr
    return result


@pytest.mark.core
def test_a_full_cache_is_one_fallback(project):
    record(
        project,
        """
        @static
        def f(x, name):
            return mix(x) if name == "a" else mix(-x)
        for n in range(25):
            f(x, str(n))
    """,
    )
    assert project.tuples("SELECT function, category FROM fallbacks") == [("f", "cache_full")]
    assert project.tuples("SELECT cause, count(*) FROM recompiles GROUP BY 1") == [("value", 19)]


@pytest.mark.core
def test_fingerprints(project):
    record(
        project,
        """
        def original(a, b): return mix(a - b) * 0.5
        def renamed(second, first): left = second; return mix(left - first) * 0.5
        def other_op(a, b): return mix(a + b) * 0.5
        def other_wiring(a, b): return mix(a - a) * 0.5
        def other_constant(a, b): return mix(a - b) * 0.25
        def close_constant(a, b): return mix(a - b) * 0.5000002
        for f in (original, renamed, other_op, other_wiring, other_constant, close_constant):
            static(f)(x, x + 1)
        static(original)(x.astype("float64"), x.astype("float64"))
    """,
    )
    original, renamed, *others = project.column("SELECT fingerprint FROM subgraphs")
    assert original == renamed
    assert len({original, *others}) == 6


def test_true_lines_after_many_breaks(project):
    record(
        project,
        """
        @static
        def f(x):
            x = mix(x)
            a = x.sum().item()

            if x.mean() > 0:
                x = mix(x)
                logging.warning("between")
            b = float(x.sum())
            for _ in range(2):
                x = mix(x)
            c = (
                x.max()
                .item()
            )
            return mix(x)
        f(x)
    """,
    )
    sites = "SELECT DISTINCT function, line FROM graph_breaks ORDER BY line"
    assert project.tuples(sites) == [("f", 14), ("f", 16), ("f", 18), ("f", 19), ("f", 24)]
    assert project.tuples("SELECT function, line FROM logs WHERE message = 'between'") == [
        ("f", 18)
    ]


@pytest.mark.core
def test_modes_and_nested_compiled_calls(project):
    record(
        project,
        """
        class Net(paddle.nn.Layer):
            def forward(self, x):
                return mix(x) * 2 if self.training else mix(x)
        net = static(Net())
        def eager_part(x):
            try:
                print(end="")
                return net(x)
            finally:
                pass
        outer = static(lambda x: eager_part(mix(x)))
        outer(x)
        net.eval()
        outer(x)
    """,
    )
    assert project.tuples("SELECT name, call, depth FROM spans") == [
        *[("Net.forward", 0, 1), ("<lambda>", 0, 0), ("Net.forward", 1, 1), ("<lambda>", 1, 0)]
    ]
    assert project.tuples("SELECT function, cause, subject FROM recompiles") == [
        ("Net.forward", "mode", "self.training")
    ]


def test_an_error_reads_the_same_and_fails_the_compile(project):
    source = """
        @static
        def f(x):
            return paddle.matmul(mix(x), paddle.ones([3, 3]))
        f(x)
    """
    on, off = record(project, source, status=1), record(project, source, status=1, SOTLOG=None)
    assert without_noise(on.stderr) == without_noise(off.stderr)
    assert [row["status"] for row in project.rows("failed compiles")] == ["failed"]
    assert project.rows("FROM fallbacks") == []


@pytest.mark.core
def test_a_crash_leaves_an_unfinished_compile(project):
    record(
        project,
        """
        import gc
        gc.collect = lambda: os.kill(os.getpid(), 9)  # Each translation ends with this call.
        static(mix)(x)
        """,
        status=-9,
    )
    assert project.tuples("SELECT function, status, duration_ms FROM compiles") == [
        ("mix", "unfinished", None)
    ]


def test_a_failing_hook_is_one_line_and_the_others_carry_on(project):
    source = PRELUDE + textwrap.dedent("""
        from sotlog.adapters.paddle import guards
        guards.failures = None
        f = static(mix)
        print([float(f(paddle.ones(shape)).sum()) for shape in ([2], [2, 2], [2, 2, 2])])
    """)
    on, off = project.record(source), project.record(source, SOTLOG=None)
    assert on.stdout == off.stdout
    assert on.stderr.count("sotlog:") == 1
    assert len(project.rows("FROM logs WHERE source = 'recorder'")) == 1
    assert len(project.rows("FROM subgraphs")) == 3


@pytest.mark.core
def test_secrets_in_guards_and_source(project):
    record(
        project,
        """
        UNRELATED = "PLANTED-elsewhere"
        @static
        def f(x, name, api_key):
            password = "PLANTED-literal"
            return mix(x) if name == api_key == password else mix(-x)
        f(x, os.environ["HUB_TOKEN"], "PLANTED-first")
        f(x, os.environ["HUB_TOKEN"], "PLANTED-second")
        f(x, "other", "PLANTED-second")
        g = static(lambda x, config: mix(x) if config["password"] == "a" else x)
        g(x, {"password": "PLANTED-third"})
        g(x, {"password": "PLANTED-fourth"})
        """,
        HUB_TOKEN="PLANTED-variable",
        MIN_GRAPH_SIZE=5,
    )
    assert project.column("SELECT subject FROM recompiles") == [
        "api_key",
        "name",
        "config['password']",
    ]
    assert "PLANTED" not in project.everything_stored()
    assert project.column("SELECT value FROM settings WHERE key = 'MIN_GRAPH_SIZE'") == ["5"]


def test_source_edited_under_the_program_is_not_passed_off_as_compiled(project):
    record(
        project,
        """
        def f(x):
            return mix(x) * x.sum().item()
        text = open(__file__).read()
        open(__file__, "w").write(text.replace("mix(x) * x", "mix(x) + x"))
        static(f)(x)
    """,
    )
    assert project.column("SELECT function FROM sources") == ["mix"]
    assert project.tuples("SELECT line, source_line FROM graph_breaks") == [(12, None)]


@pytest.mark.core
def test_tensors_are_described_and_never_read(project):
    record(
        project,
        """
        import dataclasses, sotlog
        def refuse(*_):
            os._exit(7)
        for name in ("__repr__", "__str__", "__format__", "__float__", "numpy", "item"):
            setattr(paddle.Tensor, name, refuse)
        Batch = dataclasses.make_dataclass("Batch", ["data"])
        log = sotlog.get_logger()
        log.info("fields", t=x, nested={"a": [Batch(x)]}, p=paddle.nn.Linear(2, 3).bias)
        log.info("loss %.3f", x)
        log.v(0, "loss {:.3f}", x)
        logging.getLogger("quiet").addHandler(logging.NullHandler())
        logging.getLogger("quiet").propagate = False
        logging.getLogger("quiet").warning("loss %s", x)
    """,
    )
    described = {"shape": [4, 4], "dtype": "float32"}
    assert project.fields()[1] == {
        "t": described,
        "nested": {"a": [{"data": described}]},
        "p": {"shape": [3], "dtype": "float32"},
    }
    messages = project.column("SELECT message FROM logs")[2:]
    assert messages == ["loss Tensor(shape=[4, 4], dtype=float32)"] * 3


COMPILE_COUNT = """
        from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache
        print(OpcodeExecutorCache().translate_count)
"""


@pytest.mark.core
def test_sotlog_calls_in_a_compiled_function_change_nothing(project):
    source = (
        """
        import sotlog
        log = sotlog.get_logger("model").bind(a=1)
        def callee(h, n):
            log.debug("callee", items=[n, h], options={"n": n})
            return mix(h)
        @static
        def f(x, n):
            sotlog.step(n)
            h = mix(x)
            log.info("inside", h=h, n=n)
            log.bind(next=n + 1).info(f"step {n:02}")
            if sotlog.enabled(3):
                log.v(3, "verbose")
            sotlog.emit("cache_lookup", hit=True)
            return callee(h, n)
        print([float(f(x, n).sum()) for n in range(3)])
    """
        + COMPILE_COUNT
    )
    on, off = record(project, source), record(project, source, SOTLOG=None)
    assert on.stdout == off.stdout
    assert on.stdout.endswith("\n1\n")
    assert project.tuples("SELECT op_num, calls FROM subgraphs") == [(24, 3)]
    assert project.column("SELECT step FROM cache_lookups") == [0, 1, 2]
    logs = "SELECT message, function, line, step, traced, fields FROM logs WHERE source = 'sotlog'"
    h = '{"shape":[4,4],"dtype":"float32"}'
    assert project.tuples(logs) == [
        row
        for n in range(3)
        for row in (
            ("inside", "f", 20, n, False, f'{{"a":1,"h":{h},"n":{n}}}'),
            (f"step 0{n}", "f", 21, n, False, f'{{"a":1,"next":{n + 1}}}'),
            (
                "callee",
                "callee",
                14,
                n,
                False,
                f'{{"a":1,"items":[{n},{h}],"options":{{"n":{n}}}}}',
            ),
        )
    ]


def test_arguments_that_change_their_structure_between_calls(project):
    source = (
        """
        import math, sotlog
        log = sotlog.get_logger()
        @static
        def f(x, metrics, thing, n):
            h = mix(x)
            log.info("spread", **metrics)
            log.info("gone", tag=getattr(thing, "tag", None))
            sotlog.get_logger("inner").info("size %s", n + 1, shape=h.shape)
            log.info("stale", root=math.sqrt(n))
            log.v(0, "lambda {}", lambda: 1)
            return mix(h)
        Tagged = type("Tagged", (), {})
        tagged = Tagged(); tagged.tag = 1
        f(x, {"loss": 1}, tagged, 4)
        f(x, {"loss": 2}, Tagged(), 9)
        f(x, {"acc": 3, "b": 4}, tagged, 4)
    """
        + COMPILE_COUNT
    )
    assert record(project, source).stdout == record(project, source, SOTLOG=None).stdout == "1\n"
    made = "lambda <UserDefinedFunction made while compiling>"
    rows = project.tuples("SELECT message, fields, traced FROM logs WHERE source = 'sotlog'")
    assert rows[:10] == [
        ("spread", '{"loss":1}', False),
        ("gone", '{"tag":1}', False),
        ("size 5", '{"shape":[4,4]}', False),
        ("stale", '{"root":2.0}', True),
        (made, "{}", False),
        ("spread", '{"loss":2}', False),
        ("gone", '{"tag":"<unavailable in compiled code>"}', False),
        ("size 10", '{"shape":[4,4]}', False),
        (made, "{}", False),
        ("spread", '{"acc":3,"b":4}', False),
    ]


def test_a_logger_and_a_dynamic_size_across_a_break(project):
    source = (
        """
        import sotlog
        log = sotlog.get_logger()
        @static
        def f(x, n):
            bound = log.bind(n=n)
            h = mix(x)
            bound.info("before", shape=h.shape)
            print(end="")
            bound.info("after")
            return mix(h)
        for n in range(2, 6):
            f(paddle.ones([n, 4]), n)
    """
        + COMPILE_COUNT
    )
    assert record(project, source).stdout == record(project, source, SOTLOG=None).stdout
    assert project.column("SELECT DISTINCT line FROM graph_breaks") == [18]
    rows = project.tuples("SELECT message, (fields ->> 'n')::INT FROM logs WHERE source = 'sotlog'")
    assert rows == [(message, n) for n in range(2, 6) for message in ("before", "after")]


def test_other_loggers_in_a_compiled_function_compile_as_without_sotlog(project):
    source = (
        """
        import structlog
        structlog.configure(processors=[structlog.processors.KeyValueRenderer()])
        class Thing:
            def __repr__(self):
                return "thing"
        @static
        def f(x):
            h = mix(x)
            logging.warning("by logging")
            return mix(h)
        @static
        def g(x, log=structlog.get_logger().bind()):
            h = mix(x)
            log.bind(a=1).info("by structlog", thing=Thing())
            return mix(h)
        print([float(f(g(x)).sum()) for _ in range(3)])
    """
        + COMPILE_COUNT
    )
    on, off = record(project, source), record(project, source, SOTLOG=None)
    assert on.stdout == off.stdout
    messages = project.tuples("SELECT message, function, line FROM logs WHERE message LIKE 'by %'")
    assert messages == [("by structlog", "g", 24), ("by logging", "f", 19)] * 3


def test_paddles_variables_can_still_change_while_it_runs(project):
    result = record(
        project,
        """
        from paddle.jit.sot.utils import ENV_MIN_GRAPH_SIZE as size
        print(size.get(), size.get())
        os.environ["MIN_GRAPH_SIZE"] = "20"
        print(size.get())
        static(mix)(x)
        del os.environ["MIN_GRAPH_SIZE"]
        print(size.get(), size.get())
    """,
    )
    assert result.stdout.split() == ["10", "10", "20", "10", "10"]
    assert project.tuples("SELECT category, op_num FROM fallbacks") == [("too_small", 12)]


@pytest.mark.core
def test_recording_in_an_eager_part_neither_is_traced_nor_stops_the_tracing(project):
    source = (
        """
        import sotlog
        log = sotlog.get_logger()
        class Thing:
            def __repr__(self):
                return "thing"
        def eager_part(x):
            try:
                for n in range(30):
                    log.info("value", thing=Thing())
                    logging.warning("%s", n)
                    log.v(0, "verbose")
                return mix(x)
            finally:
                pass
        static(eager_part)(x)
    """
        + COMPILE_COUNT
    )
    assert record(project, source).stdout == record(project, source, SOTLOG=None).stdout
    assert "mix" in project.column("SELECT function FROM subgraphs")


def test_a_long_secret_is_masked_before_a_recompile_shortens_it(project):
    source = """
        def f(x, name):
            return mix(x) if name == "a" else x
        for full_graph in (False, True):
            compiled = to_static(f, full_graph=full_graph)
            for name in ("a" * 300, os.environ["HUB_TOKEN"]):
                compiled(x, name)
    """
    record(project, source, HUB_TOKEN="PLANTED" + "x" * 300)
    rows = project.tuples("SELECT length(expected), actual FROM recompiles")
    assert rows == [(200, "'***'")] * 2
    assert "PLANTED" not in project.everything_stored()


def test_a_break_at_a_method_lookup_has_its_line(project):
    record(
        project,
        """
        def inner(x):
            values = x.numpy()
            return values.tolist()
        @static
        def f(x):
            y = mix(x)
            first = y.numpy().tolist()
            return first, inner(mix(y))
        f(x)
    """,
    )
    sites = set(project.tuples("SELECT function, line FROM graph_breaks"))
    assert sites == {("f", 17), ("inner", 12), ("inner", 13)}


def test_a_break_that_python_compiles_as_a_return(project):
    record(
        project,
        """
        @static
        def f(x, sizes):
            for size in sizes:
                x = mix(x)
                if size > 5:
                    break
            return x
        f(x, [1, 2])
    """,
    )
    ((line, reason),) = project.tuples("SELECT line, reason FROM fallbacks")
    assert line == 13
    assert "compiles a `break` as the short `return`" in reason


def test_a_comprehension_is_named_as_the_cause(project):
    record(
        project,
        """
        def listed(x):
            return [mix(x) for _ in range(2)]
        def tried(x):
            with paddle.no_grad():
                return [mix(x) for _ in range(2)]
        def caller(x):
            return listed(mix(x))
        for f in (listed, tried, caller):
            static(f)(x)
    """,
    )
    spots = project.tuples("SELECT function, category FROM blind_spots")
    assert spots == [("listed", "comprehension"), ("tried", "try_or_with")]
    ((line, reason),) = project.tuples("SELECT line, reason FROM graph_breaks")
    assert line == 12
    assert "comprehension" in reason


def test_membership_tests_and_a_partial_in_log_calls(project):
    record(
        project,
        """
        import functools, sotlog
        log = sotlog.get_logger()
        @static
        def f(x, name):
            log.info("known", yes=name in ("a", "c"), no=name not in "ac")
            functools.partial(log.info, "partial")()
            return mix(x)
        f(x, "a"), f(x, "b")
    """,
    )
    assert project.tuples("SELECT message, fields, traced FROM logs WHERE source = 'sotlog'") == [
        ("known", '{"yes":true,"no":false}', False),
        ("partial", "{}", True),
        ("known", '{"yes":false,"no":true}', False),
    ]


def test_a_branch_on_a_computed_number_recompiles_for_its_value(project):
    record(
        project,
        """
        @static
        def f(x, n):
            return mix(x) if n % 2 else mix(-x)
        for n in (1, 2, 3):
            f(x, n)
    """,
    )
    assert project.column("SELECT cause FROM recompiles") == ["value", "value"]
