"""sotlog's calls inside functions that torch.compile traces."""

import json
import re
import textwrap

import pytest

pytestmark = pytest.mark.torch

# Lines that end in `# log` are left out of the program that the graphs are compared with.
MODEL = """
    import dataclasses, sys, torch, sotlog
    from torch._dynamo.utils import counters
    log = sotlog.get_logger("train")

    @dataclasses.dataclass
    class Stats:
        first: object
        note: str

    def helper(x, step):
        log.info("helper %s", step, y=x, sizes=[x.shape[0], {"n": step}])  # log
        return x.cos(), x.sin()

    class Block(torch.nn.Module):
        def __init__(self, name):
            super().__init__()
            self.linear, self.log = torch.nn.Linear(4, 4), log.bind(block=name)
        def forward(self, x, step, tags):
            self.log.debug("block", **tags)  # log
            sotlog.get_logger("inner").bind(step=step).info("made", stats=Stats(x, "ok"))  # log
            a, b = helper(self.linear(x), step)
            return a + b

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b = Block("a"), Block("b")
        def forward(self, x, step, tags):
            sotlog.step(step)  # log
            h = self.b(self.a(x * 2, step, tags), step, tags)
            log.v(1, "verbose {}", step)  # log
            sotlog.emit("span", name="inside", duration_ms=1.5, fields=tags)  # log
            return h.sum(), h.mean()

    def backend(graph, inputs):
        print(graph.code)
        return graph.forward

    torch.manual_seed(0)
    net = torch.compile(Net(), backend=backend, fullgraph=sys.argv[1] == "full")
    for step, rows in enumerate((2, 2, 3, 5)):
        print(float(net(torch.ones(rows, 4), step, {"tag": f"t{step}"})[0].detach()))
    print(counters["frames"], len(counters["graph_break"]))
"""
PRELUDE = """\
import torch, sotlog
log = sotlog.get_logger()
x = torch.ones(2)
"""


def record(project, source, *arguments, **options):
    result = project.record(PRELUDE + textwrap.dedent(source).lstrip("\n"), *arguments, **options)
    assert "sotlog:" not in result.stderr
    return result


def logged(project, where="true"):
    rows = project.tuples(f"SELECT message, fields FROM logs WHERE source = 'sotlog' AND {where}")
    return [(message, json.loads(fields)) for message, fields in rows]


@pytest.mark.parametrize("mode", ["full", "partial"])
def test_every_call_is_delivered_and_no_graph_changes(project, mode):
    on = project.record(MODEL, mode, SOTLOG_LEVEL=1)
    assert "sotlog:" not in on.stderr
    assert project.record(MODEL, mode, SOTLOG=None).stdout == on.stdout
    assert project.record(re.sub(r".*# log\n", "", MODEL), mode, SOTLOG=None).stdout == on.stdout
    for step, rows in enumerate((2, 2, 3, 5)):
        tensor = {"shape": [rows, 4], "dtype": "float32"}
        inner = [
            ("made", {"step": step, "stats": {"first": tensor, "note": "ok"}}),
            (f"helper {step}", {"y": tensor, "sizes": [rows, {"n": step}]}),
        ]
        assert logged(project, f"step = {step} AND call = {step} AND NOT traced") == [
            *[("block", {"block": "a", "tag": f"t{step}"}), *inner],
            *[("block", {"block": "b", "tag": f"t{step}"}), *inner],
            (f"verbose {step}", {}),
        ]
    sql = "SELECT DISTINCT function, line FROM logs WHERE source = 'sotlog' ORDER BY line"
    assert project.tuples(sql) == [
        ("helper", 11),
        ("Block.forward", 19),
        ("Block.forward", 20),
        ("Net.forward", 31),
    ]
    assert project.column("SELECT fields ->> 'tag' FROM spans WHERE name = 'inside'") == [
        f"t{step}" for step in range(4)
    ]


def test_around_breaks_and_mutations(project):
    record(
        project,
        """
        class State:
            count = 0
        state, seen = State(), []
        def callee(x):
            log.info("before", count=state.count)
            state.count += 1
            seen.append(1)
            log.info("after", count=state.count, seen=seen)
            bound = log.bind(kept=True)
            torch._dynamo.graph_break()
            bound.info("resumed")
            return x + 1
        @torch.compile(backend="eager")
        def f(x):
            log.info("outer")
            return callee(x * 2)
        f(x), f(x)
    """,
    )
    assert logged(project) == [
        row
        for n in (0, 1)
        for row in (
            ("outer", {}),
            ("before", {"count": n}),
            ("after", {"count": n + 1, "seen": [1] * (n + 1)}),
            ("resumed", {"kept": True}),
        )
    ]
    assert project.column("SELECT DISTINCT line FROM graph_breaks") == [13]


def test_numbers_that_the_graph_computes(project):
    record(
        project,
        """
        @torch.compile(backend="aot_eager", fullgraph=True)
        def f(x, rate):
            y = x * rate
            log.info("loss", loss=y.sum().item(), rate=rate, text=f"{y}")
            log.info("later")
            return y
        for rate in (1.5, 2.5, 3.5):
            f(x, rate)
    """,
    )
    rows = logged(project)
    assert [message for message, _ in rows] == ["loss", "later"] * 3
    assert [(row["loss"], row["rate"]) for _, row in rows[::2]] == [(3, 1.5), (5, 2.5), (7, 3.5)]


def test_bodies_of_higher_order_ops(project):
    record(
        project,
        """
        def branch(t):
            log.info("branch")
            return t.sin()
        def saved(t):
            log.info("checkpointed")
            return t.cos()
        @torch.compile(backend="aot_eager", fullgraph=True)
        def f(x):
            x = torch.utils.checkpoint.checkpoint(saved, x, use_reentrant=False)
            return torch.cond(x.sum() > 0, branch, lambda t: t.cos(), (x,))
        f(x), f(x), f(x)
        class Exported(torch.nn.Module):
            def forward(self, x):
                log.info("exported", x=x)
                return x + 1
        torch.export.export(Exported(), (x,), strict=True)
    """,
    )
    sql = "SELECT message, traced, count(*) FROM logs WHERE source = 'sotlog' GROUP BY ALL"
    assert sorted(project.tuples(sql)) == [
        ("branch", True, 1),
        ("checkpointed", False, 3),
        ("exported", True, 1),
    ]


def test_the_first_use_of_sotlog_may_be_inside(project):
    source = """
        import torch, sotlog
        @torch.compile(backend="eager", fullgraph=True)
        def f(x, n):
            sotlog.step(n)
            if not sotlog.enabled(3):
                sotlog.get_logger().warning("hot", n=n)
            return x + 1
        for n in range(3):
            f(torch.ones(2), n)
    """
    shown = "".join(f"[warning] hot n={n}\n" for n in range(3))
    assert project.record(source, SOTLOG=None).stderr == shown
    assert project.record(source).stderr == shown
    assert project.column("SELECT step FROM logs") == [0, 1, 2]
    assert project.column("SELECT status FROM compiles") == ["compiled"]


def test_values_are_recorded_as_they_are_without_compiling(project):
    source = """
        import collections, dataclasses, sys, types
        Pair = collections.namedtuple("Pair", "left right")
        class Refused(Exception): pass
        class Listed(list): pass
        class Named(dict): pass
        @dataclasses.dataclass
        class State:
            count: int
            history: list
            hidden: str = dataclasses.field(default="h", repr=False)
        @dataclasses.dataclass(frozen=True)
        class Frozen:
            size: int
        def f(x, n, state, nested, space, counts):
            nested["lists"][0].append(n)
            state.history.append(n)
            log.info("inside", nested=nested, state=state)
            state.count, state.hidden = 5, "changed"
            space.items.append(n)
            counts["seen"] += 1
            log.info("changed", state=state, space=space, counts=counts)
            log.info("made", pair=Pair(n, x), state=State(n, []), frozen=Frozen(n), top=x.max(0))
            circle = [n]
            circle.append(circle)
            log.info("others", range=range(3), all=nested.values(), set={x}, circle=circle)
            log.info("subclasses", listed=Listed([n]), named=Named(n=n), frozen=frozenset([n]))
            log.info("collections", queue=collections.deque([n]), of=collections.OrderedDict(n=n))
            log.info("view", view=types.MappingProxyType({"n": n}))
            bound = log.bind(a=1, b=n, c=3)
            bound.unbind("a").try_unbind("c", "d").info("unbound", on=log.is_enabled_for(10))
            bound.new(d=4).info("new")
            try:
                raise Refused("twice", 2)
            except Refused as error:
                log.info("handled", error=error, built_in=OSError(2, "gone"))
            return x + 1
        if sys.argv[1] == "compiled":
            f = torch.compile(f, backend="eager", fullgraph=True)
        for n in range(3):
            space, counts = types.SimpleNamespace(items=[n]), collections.defaultdict(int, a=n)
            f(x, n, State(n, [9]), {"lists": ([0], [n])}, space, counts)
    """
    record(project, source, "eager")
    expected = logged(project)
    record(project, source, "compiled")
    assert logged(project, "call IS NOT NULL") == expected
    assert expected[0][1]["nested"] == {"lists": [[0, 0], [0]]}


def test_arithmetic_in_arguments_adds_no_recompile(project):
    record(
        project,
        """
        @torch.compile(backend="eager", fullgraph=True)
        def f(x, n, name):
            log.info("next", n=(n + 1) * 2, name=name + "!")
            return x + 1
        for n in range(3):
            f(x, n, str(n))
    """,
    )
    assert logged(project) == [("next", {"n": (n + 1) * 2, "name": f"{n}!"}) for n in range(3)]
    assert project.rows("FROM recompiles") == []


def test_a_method_that_was_bound_outside(project):
    record(
        project,
        """
        @torch.compile(backend="eager", fullgraph=True)
        def f(x, say):
            say("said")
            return x + 1
        f(x, log.info), f(x, log.bind(a=1).info), f(x, log.debug)
    """,
    )
    assert logged(project) == [("said", {}), ("said", {"a": 1}), ("said", {})]
    assert project.column("SELECT level FROM logs") == ["info", "info", "debug"]
    assert len(project.rows("FROM recompiles")) == 1


def test_the_exception_that_is_being_handled(project):
    record(
        project,
        """
        @torch.compile(backend="eager", fullgraph=True)
        def f(x):
            try:
                raise KeyError("k")
            except KeyError:
                log.exception("caught")
                log.info("caught", exc_info=True)
            return x + 1
        f(x), f(x)
    """,
    )
    assert logged(project) == [("caught", {"exception": "KeyError: 'k'"})] * 4


def test_enabled_with_a_level_that_changes(project):
    record(
        project,
        """
        @torch.compile(backend="eager", fullgraph=True)
        def f(x, level):
            if sotlog.enabled(level):
                log.info("enabled", asked=level)
            return x + 1
        for level in (4, 3, 2, 1):
            f(x, level)
    """,
        SOTLOG_LEVEL=2,
    )
    assert [fields["asked"] for _, fields in logged(project)] == [2, 1]


def test_an_autograd_function_and_numbers_of_nested_graphs(project):
    record(
        project,
        """
        class Double(torch.autograd.Function):
            @staticmethod
            def forward(context, t):
                log.info("forward")
                return t * 2
            @staticmethod
            def backward(context, grad):
                log.info("backward")
                return grad * 2
        def saved(t):
            log.info("saved", total=t.sum().item())
            return t.cos()
        @torch.compile(backend="aot_eager", fullgraph=True)
        def f(x):
            return torch.utils.checkpoint.checkpoint(saved, Double.apply(x), use_reentrant=False)
        for _ in range(3):
            f(x.clone().requires_grad_()).sum().backward()
    """,
    )
    sql = "SELECT message, traced, count(*) FROM logs WHERE source = 'sotlog' GROUP BY ALL"
    assert sorted(project.tuples(sql)) == [
        ("backward", True, 1),
        ("forward", False, 3),
        ("saved", False, 3),
    ]


def test_code_that_is_saved_for_another_process(project):
    source = """
        import sys
        def ahead(x):
            log.info("ahead")
            return x + 1
        def cached(x):
            log.info("cached")
            return x.view(1, 2)
        if sys.argv[1] == "save":
            with torch._dynamo.config.patch(enable_aot_compile=True):
                compiled = torch.compile(ahead, backend="aot_eager", fullgraph=True)
                compiled.aot_compile(((x,), {})).save_compiled_function("ahead.bin")
        else:
            with open("ahead.bin", "rb") as file:
                print(torch.compiler.load_compiled_function(file)(x).tolist())
        torch._dynamo.config.caching_precompile = True
        print(torch.compile(cached)(x).tolist())
    """
    cache = project.folder / "cache"
    record(project, source, "save", TORCHINDUCTOR_CACHE_DIR=cache)
    loaded = record(project, source, "load", TORCHINDUCTOR_CACHE_DIR=cache)
    assert loaded.stdout == "[2.0, 2.0]\n[[1.0, 1.0]]\n"
    sql = "SELECT message, traced FROM logs WHERE source = 'sotlog'"
    assert sorted(project.tuples(sql)) == [("ahead", True), ("cached", False), ("cached", False)]


def test_a_computed_number_before_a_nested_break(project):
    record(
        project,
        """
        torch._dynamo.config.nested_graph_breaks = True
        torch._dynamo.config.capture_scalar_outputs = True
        def callee(x):
            log.info("inner", total=x.sum().item())
            torch._dynamo.graph_break()
            return x + 1
        @torch.compile(backend="eager")
        def f(x):
            log.info("outer", total=x.sum().item())
            return callee(x * 2) + 1
        f(x), f(x)
    """,
    )
    assert logged(project) == [("outer", {"total": 2}), ("inner", {"total": 4})] * 2


def test_t_strings_cause_no_break_or_guard(project):
    source = """
        info = log.info
        def f(x, n, name, password):
            log.info(t"{n + 1:03d} {name!r:>5} {password}", rows=t"{x.shape[0]}")
            info(t"plain")
            return x + 1
        f = torch.compile(f, backend="eager", fullgraph=True)
        for n, name in enumerate("ab"):
            f(x, n, name, "hunter2")
    """
    record(project, source)
    assert logged(project) == [
        ("001   'a' ***", {"rows": "2"}),
        ("plain", {}),
        ("002   'b' ***", {"rows": "2"}),
        ("plain", {}),
    ]
    assert project.column("SELECT status FROM compiles") == ["compiled"]


def test_a_t_string_that_is_not_only_logged(project):
    source = """
        @torch.compile(backend="eager")
        def f(x, n):
            log.info(kept := t"{n} {x * 2}", total=x.sum().item(), text=repr(t"a"))
            return kept.values[1]
        @torch.compile(backend="eager")
        def unrelated(x):
            return t"{x + 2}".values[0]
        print(f(x, 1).tolist(), unrelated(x).tolist())
    """
    assert record(project, source).stdout == "[2.0, 2.0] [3.0, 3.0]\n"
    fields = {"total": 2, "text": "Template(strings=('a',), interpolations=())"}
    assert logged(project) == [("1 Tensor(shape=[2], dtype=float32)", fields)]
    assert project.column("SELECT function FROM fallbacks") == ["unrelated"]


def test_a_logger_made_in_the_call_whose_argument_breaks(project):
    source = """
        @torch.compile(backend="eager")
        def f(x, n):
            log.bind(n=n).info("sum", total=(x + 1).sum().item())
            return x * 2
        f(x, 1), f(x, 2)
    """
    record(project, source)
    assert logged(project) == [("sum", {"n": n, "total": 4}) for n in (1, 2)]
    assert project.column("SELECT DISTINCT category FROM graph_breaks") == ["host_read"]
    assert project.rows("FROM fallbacks") == []


def test_a_call_in_a_comprehension_that_breaks_has_its_function(project):
    source = """
        class Net(torch.nn.Module):
            def forward(self, x):
                y = x + 1
                done = [
                    log.info("item", value=y.tolist())
                    for _ in range(2)
                ]
                return y * len(done)
        torch.compile(Net(), backend="eager")(x)
    """
    record(project, source)
    sql = "SELECT function, line FROM logs WHERE source = 'sotlog'"
    assert project.tuples(sql) == [("Net.forward", 8)] * 2


def test_a_tensor_in_a_message_reads_as_it_does_uncompiled(project):
    source = """
        def f(x):
            log.info(t"{x.sum():.2f}")
            log.info("%s", x + 1)
            return x * 2
        f(x), torch.compile(f, backend="eager", fullgraph=True)(x)
    """
    record(project, source)
    texts = ["Tensor(shape=[], dtype=float32)", "Tensor(shape=[2], dtype=float32)"]
    assert logged(project) == [(text, {}) for text in texts] * 2
