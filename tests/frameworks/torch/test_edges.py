"""Less usual programs on real torch."""

import re
import textwrap

import pytest

from tests.harness import without_noise

pytestmark = pytest.mark.torch

# Four lines long, so a test's own first line is line 5.
PRELUDE = """\
import functools, logging, os, torch
fast = functools.partial(torch.compile, backend="eager")
x = torch.ones(4, 4)
torch.manual_seed(0)
"""


def record(project, source, *arguments, **options):
    result = project.record(PRELUDE + textwrap.dedent(source).lstrip("\n"), *arguments, **options)
    assert "sotlog:" not in result.stderr
    return result


def test_the_users_own_trace_and_logs_stay_the_same(project):
    source = """
        def callee(x):
            print("here")
            return x + 1
        f = fast(lambda x: callee(x * 2) if x.shape[0] > 2 else x - 1)
        f(x), f(x[:3])
    """
    outputs, traces = [], []
    for switch in ("1", None):
        folder = project.folder / f"trace-{switch}"
        logs = "graph_breaks,recompiles"
        outputs.append(record(project, source, SOTLOG=switch, TORCH_TRACE=folder, TORCH_LOGS=logs))
        (text,) = [path.read_text() for path in folder.iterdir()]
        assert "sotlog/adapters" not in text
        traces.append(re.findall(r"^V\S+ \S+ \d+ (\S+\] \{\"\w+)", text, re.MULTILINE))
    assert without_noise(outputs[0].stderr) == without_noise(outputs[1].stderr)
    assert traces[0] == traces[1] != []
    assert len(project.rows("FROM recompiles")) == 2
    assert project.rows("FROM logs WHERE logger = 'torch.__trace'") == []


def test_logging_configuration_neither_stops_nor_shows_the_trace(project):
    result = record(
        project,
        """
        import logging.config, torch._dynamo
        logging.config.dictConfig({"version": 1})
        fast(lambda x: x + 1)(x)
        console = {"console": {"class": "logging.StreamHandler", "formatter": "named"}}
        logging.config.dictConfig({
            "version": 1, "handlers": console, "formatters": {"named": {"format": "%(name)s"}},
            "loggers": {"torch": {"handlers": ["console"], "level": "INFO"}},
        })
        fast(lambda x: x + 2)(x)
        logging.disable()
        fast(lambda x: x + 3)(x)
    """,
    )
    assert "__trace" not in result.stderr
    assert project.column("SELECT op_num FROM subgraphs") == [1, 1, 1]


def test_fingerprints(project):
    record(
        project,
        """
        def original(a, b): return (a - b).relu() * 0.5
        def renamed(second, first): left = second; return (left - first).relu() * 0.5
        def other_op(a, b): return (a + b).relu() * 0.5
        def other_wiring(a, b): return (a - a).relu() * 0.5
        def other_constant(a, b): return (a - b).relu() * 0.5000002
        for f in (original, renamed, other_op, other_wiring, other_constant):
            fast(f)(x, x + 1)
        fast(original)(x.double(), x.double() + 1)
        torch.compiler.reset()
        for f in (original, renamed):
            fast(lambda *_: None), fast(f, dynamic=True)(torch.ones(3, 5), torch.ones(3, 5))
    """,
    )
    names, prints = zip(*project.tuples("SELECT name, fingerprint FROM subgraphs"), strict=True)
    assert len(set(names)) == 8
    assert (prints[0], prints[6]) == (prints[1], prints[7])
    assert len(set(prints)) == 6


def test_backward_and_checkpointed_ops_have_their_line(project):
    record(
        project,
        """
        def saved(t):
            return t.sin()
        @torch.compile(backend="aot_eager")
        def f(x):
            return torch.utils.checkpoint.checkpoint(saved, x, use_reentrant=False).tanh()
        f(x.requires_grad_()).sum().backward()
    """,
    )
    sql = "SELECT op, file, line FROM ops WHERE stage = 'joint' AND op ~ '.*(sin|cos|tanh).*'"
    assert project.tuples(sql) == [
        ("aten.sin.default", "train.py", 6),
        ("aten.tanh.default", "train.py", 9),
        ("aten.tanh_backward.default", "train.py", 9),
        ("aten.cos.default", "train.py", 6),
    ]
    assert not any(str(project.folder) in text for text in project.column("SELECT text FROM ir"))


def test_causes_of_recompiles(project):
    record(
        project,
        """
        SCALE = "a"
        class Net(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.drop, self.act = torch.nn.Dropout(), torch.relu
            def forward(self, x, items, mask=None):
                x = self.act(self.drop(x)) * len(SCALE) + len(items)
                return x if mask is None else x * mask
        net = Net()
        f = fast(net)
        f(x, [1])
        net.eval(); f(x, [1])
        SCALE = "bb"; f(x, [1])
        f(x, [1, 2])
        net.act = torch.tanh; f(x, [1, 2])
        f(x, [1, 2], x + 1)
    """,
    )
    assert project.tuples("SELECT cause, subject, expected, actual FROM recompiles") == [
        ("mode", "self.drop.training", "True", "False"),
        ("value", "SCALE", "'a'", "'bb'"),
        ("shape", "len(items)", "1", "2"),
        ("object", "self.act", None, None),
        ("object", "mask", None, None),
    ]


def test_causes_whose_guard_is_no_comparison(project):
    record(
        project,
        """
        f = fast(lambda x, items: x + len(items))
        f(x, []), f(x, [1])
        f = fast(lambda x, named: x + sum(named.values()))
        f(x, {"a": 1}), f(x, {"a": 1, "b": 1})
        f = fast(lambda x, act: act(x))
        f(x, lambda t: t + 1), f(x, torch.relu)
        f, marked = fast(lambda x: x + 1), x.clone()
        torch._dynamo.mark_dynamic(marked, 0)
        f(x), f(marked)
        f = fast(lambda x: x + 2)
        f(x)
        with torch.device("cpu"):
            f(x)
    """,
    )
    assert project.tuples("SELECT cause, subject, expected, actual FROM recompiles") == [
        ("shape", "len(items)", "0", "1"),
        ("shape", "len(named)", "1", "2"),
        ("object", "act.__code__", None, None),
        ("shape", "marked dimensions", None, None),
        ("mode", "torch function modes", None, None),
    ]


def test_breaks_in_comprehensions_and_f_strings(project):
    record(
        project,
        """
        @fast
        def totals(x):
            y = x + 1
            sums = [(y * i).sum().item() for i in range(2)]
            return y + len(sums)
        @fast
        def shown(x):
            y = x + 1
            return y, f"{y!r}"
        totals(x), shown(x)
    """,
    )
    assert project.tuples("SELECT function, line, category FROM graph_breaks") == [
        ("totals", 8, "host_read"),
        ("shown", 13, "host_read"),
    ]
    assert project.rows("FROM fallbacks") == []


def test_names_of_what_is_compiled(project):
    record(
        project,
        """
        def logged(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return function(*args, **kwargs)
            return wrapper
        class Net(torch.nn.Module):
            @logged
            def forward(self, x):
                x = x + 1
                logging.warning("eager")
                return x * 2
        fast(Net())(x)
        fast(torch.nn.Sequential(torch.nn.ReLU()))(x)
        def scaled(x, by): return x * by
        fast(functools.partial(scaled, by=2))(x)
    """,
    )
    names = ["Net.forward", "Sequential.forward", "scaled"]
    assert project.column("SELECT name FROM spans") == names
    assert sorted(set(project.column("SELECT function FROM compiles"))) == names
    assert project.tuples("SELECT function, line FROM logs") == [("Net.forward", 14)]
    assert set(project.tuples("SELECT frame_function, line FROM graph_breaks")) == {
        ("Net.forward", 14)
    }
    assert project.rows("blind spots") == []


def test_blind_spots_and_suppressed_errors(project):
    record(
        project,
        """
        def off(x): return x + 1
        with torch.compiler.set_stance("force_eager"):
            fast(off)(x), fast(off)(x)
        def broken(graph, inputs): raise RuntimeError("no kernel")
        def survivor(x): return x + 2
        torch._dynamo.config.suppress_errors = True
        torch.compile(survivor, backend=broken)(x)
    """,
    )
    assert project.tuples("SELECT function, category FROM blind_spots") == [("off", "disabled")]
    assert project.tuples("SELECT function, category FROM fallbacks") == [("survivor", "exception")]


def test_secrets_in_guards_and_unknown_records(project):
    record(
        project,
        """
        @fast
        def f(x, name, api_key):
            return x + len(name) + len(api_key)
        f(x, "a", "PLANTED-one"), f(x, os.environ["HUB_TOKEN"], "PLANTED-one")
        f(x, "a", "PLANTED-two")
        name = lambda: {"name": "novel", "encoding": "string"}
        torch._logging.trace_structured("artifact", name, payload_fn=lambda: "kept")
    """,
        HUB_TOKEN="PLANTED-three",
    )
    assert len(project.rows("FROM recompiles")) == 2
    assert "PLANTED" not in project.everything_stored()
    sql = "SELECT extra ->> 'payload' FROM unknown_events WHERE name = 'torch.novel'"
    assert project.column(sql) == ["kept"]


def test_compiled_objects_behave_as_they_do_unrecorded(project):
    source = """
        import copy, gc, pickle, weakref
        net = fast(torch.nn.Linear(4, 4))
        y = net(x).detach_()
        with torch.no_grad():
            z = net(x)
        torch.utils.swap_tensors(z, x.clone())
        print(float(pickle.loads(pickle.dumps(net))(x).sum() + copy.deepcopy(net)(x).sum()))
        inner = weakref.ref(net._orig_mod)
        del net, y, z
        torch.compiler.reset(), gc.collect()
        print(inner() is None)
        fast(lambda x: x[x.long() + 9])(x)
    """
    on, off = (record(project, source, SOTLOG=switch, status=1) for switch in ("1", None))
    assert (on.stdout, on.stderr) == (off.stdout, off.stderr)
    assert project.column("SELECT error FROM spans")[-1] == "IndexError"


def test_a_transformers_model_trains_alike(project):
    source = """
        from transformers import GPT2Config, GPT2LMHeadModel
        model = GPT2LMHeadModel(GPT2Config(vocab_size=64, n_embd=32, n_layer=1, n_head=2))
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        compiled = torch.compile(model, backend="aot_eager")
        for _ in range(3):
            ids = torch.randint(64, (2, 8))
            loss = compiled(input_ids=ids, labels=ids).loss
            loss.backward(), optimizer.step(), optimizer.zero_grad()
            print(loss.item().hex())
        print(torch._dynamo.utils.counters["stats"]["unique_graphs"])
    """
    on = record(project, source)
    assert on.stdout == record(project, source, SOTLOG=None).stdout
    assert len(project.rows("FROM subgraphs")) == int(on.stdout.split()[-1]) > 0
    assert project.rows("unparsed ir lines") == []


def test_classes_callable_objects_and_shared_decorators(project):
    record(
        project,
        """
        @fast
        class Net(torch.nn.Module):
            def forward(self, x): return x + 1
        class Plain:
            def __call__(self, x): return x + 2
        shared = torch._dynamo.optimize("eager")
        @shared
        def first(x): return x + 3
        @shared
        def second(x): return x + 4
        Net()(x), fast(Plain())(x), first(x), second(x)
    """,
    )
    names = ["Net.forward", "Plain.__call__", "first", "second"]
    assert project.column("SELECT name FROM spans") == names
    assert project.column("SELECT function FROM compiles") == names
    assert project.rows("FROM blind_spots") == []


def test_what_was_compiled_while_recording_was_off_is_no_blind_spot(project):
    record(
        project,
        """
        import sotlog
        @fast
        def f(x): return x + 1
        sotlog.configure(enabled=False), f(x), sotlog.configure(enabled=True), f(x)
    """,
    )
    assert project.column("SELECT name FROM spans") == ["f"]
    assert project.rows("FROM blind_spots") == []


def test_secrets_that_have_lost_their_name(project):
    record(
        project,
        """
        import types
        config = types.SimpleNamespace(api_key="PLANTED-" + str(1))
        @fast
        def f(x):
            text = config.api_key
            x = x + len(text)
            torch._dynamo.graph_break()
            return x + len(text)
        f(x)
        @fast(fullgraph=True)
        def refused(x, options):
            raise ValueError(options["hub"].password)
        try:
            refused(x, {"hub": types.SimpleNamespace(password="PLANTED-" + str(2))})
        except torch._dynamo.exc.Unsupported:
            pass
        API_KEY = "PLANTED-" + str(3)
        def callee():
            raise ValueError(API_KEY)
        try:
            fast(lambda x: x + callee(), fullgraph=True)(x)
        except torch._dynamo.exc.Unsupported:
            pass
    """,
    )
    assert "L['text'] == '***'" in project.column("SELECT expression FROM guards")
    assert "ValueError('***')" in project.column("SELECT error FROM compiles")[-1]
    assert not re.search("PLANTED-[123]", project.everything_stored())


def test_recording_is_switched_on_after_decorating(project):
    source = """
        import sotlog
        @fast
        def f(x): return x + 1
        net = fast(torch.nn.ReLU())
        sotlog.configure(enabled=True)
        f(x), net(x), f(x)
    """
    record(project, source, SOTLOG=None)
    assert project.tuples("SELECT name, call FROM spans") == [
        ("f", 0),
        ("ReLU.forward", 1),
        ("f", 2),
    ]
