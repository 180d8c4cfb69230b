"""sotlog's calls inside functions that MindSpore compiles."""

import json
import re

import pytest

from tests.frameworks.mindspore.programs import console, program, record

pytestmark = pytest.mark.mindspore

# Lines that end in `# log` are left out of the program that the graphs are compared with.
MODEL = """
    import sotlog
    log, mode = sotlog.get_logger("train"), sys.argv[1]

    def helper(x, name):
        log.info("helper %s", name, y=x, sizes=[x.shape[0], {"n": 3}], rate=0.1)  # log
        return ops.cos(x)

    class Block(nn.Cell):
        def __init__(self, name):
            super().__init__()
            self.linear = nn.Dense(4, 4, weight_init="ones", bias_init="zeros")
            self.label, self.log = name, log.bind(block=name)
        def construct(self, x):
            self.log.debug("block", none=None, yes=True)  # log
            sotlog.get_logger("inner").bind(k=1).info("made", total=x.sum())  # log
            return helper(self.linear(x), self.label)

    class Net(nn.Cell):
        def __init__(self):
            super().__init__()
            self.a, self.b = Block("a"), Block("b")
        def construct(self, x):
            sotlog.step(7)  # log
            h = self.b(self.a(x * 2))
            log.v(1, "verbose {}", 5)  # log
            log.warning("careful", rows=x.shape[0])  # log
            sotlog.emit("span", name="inside", duration_ms=1.5, fields={"k": [1]})  # log
            return h.sum()

    net = Net()
    if mode == "graph":
        ms.set_context(mode=ms.GRAPH_MODE)
    else:
        net = ms.jit(net, capture_mode=mode.removesuffix("-full"), fullgraph="full" in mode)
    for rows in (2, 2, 2, 3):
        print(net(ones(rows, 4)))
"""


def tensor(*shape):
    return {"shape": list(shape), "dtype": "float32"}


def calls_of_one_compile(rows):
    calls = [
        ("verbose 5", {}, "Net.construct", 26),
        ("careful", {"rows": rows}, "Net.construct", 27),
    ]
    for name in "ab":
        fields = {"y": tensor(rows, 4), "sizes": [rows, {"n": 3}], "rate": 0.1}
        calls += [
            ("block", {"block": name, "none": None, "yes": True}, "Block.construct", 15),
            ("made", {"k": 1, "total": tensor()}, "Block.construct", 16),
            (f"helper {name}", fields, "helper", 6),
        ]
    return sorted(calls, key=str)


def logged(project, where="true", run=()):
    sql = f"SELECT message, fields, function, line FROM logs WHERE source = 'sotlog' AND {where}"
    rows = project.tuples(sql, run)
    return [(message, json.loads(fields), *place) for message, fields, *place in rows]


@pytest.mark.parametrize("mode", ["bytecode", "bytecode-full", "ast-full", "graph"])
def test_each_compile_delivers_every_call_and_no_graph_changes(project, mode):
    on = record(project, MODEL, mode, SOTLOG_RUN="logs", SOTLOG_LEVEL=1)
    assert "[warning] train: careful rows=3" in on.stderr
    assert console(record(project, MODEL, mode, SOTLOG=None)) == console(on)
    plain = project.record(re.sub(r".*# log\n", "", program(MODEL)), mode, SOTLOG_RUN="plain")
    assert plain.stdout == on.stdout

    for sql in ("SELECT fingerprint FROM subgraphs", "SELECT subject FROM recompiles"):
        assert project.column(sql, "logs") == project.column(sql, "plain") != []
    assert project.rows("SELECT * FROM graph_breaks") == []
    for call, rows in ((0, 2), (3, 3)):
        where = f"call = {call} AND traced AND step = 7"
        assert sorted(logged(project, where, "logs"), key=str) == calls_of_one_compile(rows)
    assert len(logged(project, run="logs")) == 16
    emitted = project.tuples("SELECT duration_ms, fields, extra FROM spans WHERE name = 'inside'")
    assert emitted == [(1.5, '{"k":[1]}', '{"traced":true}')] * 2


def test_calls_around_breaks_and_fallbacks(project):
    source = """
        import sotlog
        log = sotlog.get_logger()

        class Net(nn.Cell):
            @ms.jit(capture_mode="bytecode")
            def construct(self, x):
                log.info(f"formats {x}")
                return x * 2

        @ms.jit(capture_mode="bytecode")
        def breaks(x):
            y = x + 1
            log.info("before")
            y.asnumpy()
            log.info("after")
            return y * 2

        @ms.jit(capture_mode="bytecode")
        def falls_back(x):
            for _ in range(1):
                if x.sum() > 0:
                    x = x + 1
                log.info("eager")
            return x

        for function in (Net(), breaks, falls_back):
            function(ones(1)), function(ones(1))
    """
    record(project, source)
    assert project.tuples(
        "SELECT message, function, line, traced FROM logs WHERE source = 'sotlog'"
    ) == [
        *[("formats [1.]", "Net.construct", 8, False)] * 2,
        ("before", "breaks", 14, True),
        ("after", "breaks", 16, True),
        *[("eager", "falls_back", 24, False)] * 2,
    ]
    assert project.tuples("SELECT function, line, category FROM fallbacks") == [
        ("falls_back", 22, "break_in_loop")
    ]


def test_ast_mode_with_branches_gradients_and_unknown_values(project):
    source = """
        import sotlog, structlog
        log = sotlog.get_logger()

        def shared(x):
            log.info("shared")
            return (x * x).sum()

        @ms.jit
        def branches(x):
            if x.sum() > 0:
                log.info("positive")
                x = x + 1
            else:
                log.info("negative")
            return shared(x)

        @ms.jit
        def derives(x, step):
            sotlog.step(step)
            log.info("unknown", step=step, huge=2**70)
            return ms.grad(shared)(x)

        structlog.contextvars.bind_contextvars(job="j")
        sotlog.step(1)
        branches(ones(2)), derives(ones(2), ms.mutable(5))
    """
    record(project, source)
    job, unknown = {"job": "j"}, "<unavailable in compiled code>"
    assert sorted(logged(project, "call = 0 AND step = 1"), key=str) == [
        ("negative", job, "branches", 15),
        ("positive", job, "branches", 12),
        ("shared", job, "shared", 6),
    ]
    # A step that is not known must not leave the old one in force.
    assert logged(project, "call = 1 AND step IS NULL") == [
        ("unknown", {**job, "step": unknown, "huge": unknown}, "derives", 21),
        ("shared", job, "shared", 6),
    ]


def test_arguments_are_the_programs_own_code(project):
    source = """
        import sotlog
        log = sotlog.get_logger()

        class Net(nn.Cell):
            @ms.jit(capture_mode="bytecode")
            def construct(self, x):
                log.info("counted", count=self.count)
                return x * 2

        net = Net()
        for net.count in range(5):
            net(ones(1))
    """
    record(project, source)
    # MindSpore guards an attribute when it is read, and stops doing so after two changes.
    assert project.column("SELECT subject FROM recompiles") == ["self.count"] * 2
    counts = [fields["count"] for _, fields, *_ in logged(project)]
    assert counts == [0, 1, "<unavailable in compiled code>"]
