"""Unusual uses of `mindspore.jit`."""

import pytest

from tests.frameworks.mindspore.programs import record

pytestmark = pytest.mark.mindspore


def test_what_the_compiler_never_sees_is_a_blind_spot(project):
    source = """
        def generates(x):
            yield x * 2

        def traced(x):
            return x * 2

        def switched_off(x):
            return x * 2

        list(ms.jit(generates, capture_mode="bytecode")(ones(2)))
        ms.jit(ops.relu, capture_mode="bytecode")(ones(2))
        ms.jit(traced, capture_mode="trace")(ones(2))
        os.environ["MS_JIT"] = "0"
        ms.jit(switched_off)(ones(2))
    """
    record(project, source)
    assert project.tuples("SELECT function, category FROM blind_spots") == [
        ("generates", "generator"),
        ("relu", "partial"),
        ("traced", "other"),
        ("switched_off", "disabled"),
    ]


def test_breaks_before_any_op_at_a_foreign_call_and_that_the_tracer_runs_past(project):
    source = """
        import functools
        from layers.helpers import clip

        def last(x):
            return x + 1

        class Net(nn.Cell):
            @ms.jit(capture_mode="bytecode")
            def construct(self, x):
                size = x.asnumpy().size
                y = clip(x * size)
                say("clipped")
                return last(y)

        say = functools.partial(print, file=sys.stderr)
        Net()(ones(2))
    """
    project.write("def clip(x):\n    return x / 2\n", "layers/helpers.py")
    record(project, source)
    foreign = "Unsupported function: clip is in the module layers, which MindSpore does not trace"
    assert project.tuples("SELECT line, reason FROM graph_breaks") == [
        (11, "Unsupported function"),
        (12, foreign),
        (13, "Trace function call failed: Got an unexpected keyword argument 'file'"),
    ]
    assert project.tuples("SELECT callee, line, inlined FROM inlines") == [("last", 14, True)]
    assert project.column("SELECT DISTINCT function FROM compiles") == ["Net.construct"]
    assert project.column("SELECT function FROM sources ORDER BY 1") == ["Net.construct", "last"]


def test_ast_functions_inside_bytecode_capture(project):
    source = """
        import sotlog
        log = sotlog.get_logger()

        def deep(x):
            log.info("deep")
            return x * 5

        @ms.jit
        def inner(x):
            return deep(x) + 1

        class Jitted(nn.Cell):
            @ms.jit
            def construct(self, x):
                return x * 8

        def unused(x):
            return x

        @ms.jit(capture_mode="bytecode")
        def outer(x):
            y, _ = inner(x), unused
            return cell(y)

        cell = Jitted()
        outer(ones(2))
    """
    record(project, source)
    assert project.tuples("SELECT function, callee, line, depth, inlined FROM inlines") == [
        ("outer", "inner", 23, 1, True),
        ("inner", "deep", 11, 2, True),
        ("outer", "Jitted.construct", 24, 1, True),
    ]
    sources = {"outer", "inner", "deep", "Jitted.construct"}
    assert set(project.column("SELECT function FROM sources")) == sources
    sql = "SELECT DISTINCT message, function, line FROM logs WHERE source = 'sotlog'"
    assert project.tuples(sql) == [("deep", "deep", 6)]


def test_recompiles_of_ast_mode_that_no_argument_explains(project):
    source = """
        @ms.jit(dynamic=1)
        def dynamic(x):
            return x * 2

        @ms.jit
        def loss(x):
            return (x * x).sum()

        def fresh(x):
            return x * 3

        for rows in range(1, 6):
            dynamic(ones(rows))
        loss(ones(2)), ms.grad(loss)(ones(2)), ms.grad(loss)(ones(2))
        ms.jit(fresh)(ones(2)), ms.jit(fresh)(ones(2))
    """
    record(project, source)
    assert project.tuples("SELECT function, cause, subject, actual FROM recompiles") == [
        ("dynamic", "shape", "x.shape", "[2]"),
        ("dynamic", "shape", "x.shape", "[-1]"),
        ("loss", "mode", "<recording gradients>", "True"),
        ("fresh", "object", "<the jitted function>", None),
    ]
    assert project.column("SELECT calls FROM subgraphs") == [1, 1, 3, 1, 2, 1, 1]


def test_recording_that_starts_and_stops_from_code(project):
    source = """
        import sotlog

        @ms.jit(capture_mode="bytecode")
        def scaled(x):
            return x * 2

        scaled(ones(1))
        sotlog.configure(enabled=True, run="first")
        scaled(ones(2))
        sotlog.configure(run="second")
        scaled(ones(2)), scaled(ones(3))
        sotlog.configure(enabled=False)
        print(scaled(ones(4)))
    """
    result = record(project, source, SOTLOG=None)
    assert result.stdout == "[2. 2. 2. 2.]\n"
    assert "[DEBUG]" not in result.stderr
    sql = "SELECT expected, actual FROM recompiles"
    assert [project.tuples(sql, run) for run in ("first", "second")] == [
        [("[1]", "[2]")],
        [("[2]", "[3]")],
    ]
    assert project.tuples("SELECT run, count(*) FROM spans GROUP BY 1 ORDER BY 1") == [
        ("first", 1),
        ("second", 2),
    ]
    assert project.column("SELECT run FROM sources ORDER BY 1") == ["first", "second"]
