"""Why MindSpore compiled again, and that the program's data stays out of the store."""

import re

import pytest

from tests.frameworks.mindspore.programs import record
from tests.harness import Project

pytestmark = pytest.mark.mindspore

PROGRAM = """
    import dataclasses

    def jit(function):
        return ms.jit(function, capture_mode=sys.argv[1])

    def data(rows=2, dtype="float32"):
        return ones(rows, 3, dtype=dtype) * 31337

    @jit
    def scalar(x, rate):
        return x * rate

    @jit
    def string(x, how):
        return x + 1 if how == "add" else x - 1

    @jit
    def strings(x, hows):
        return x + 1 if hows == ("add", "mul") else x - 1

    @jit
    def flag(x, on):
        return x * 2 if on else x * 3

    @jit
    def ragged(x):
        return x * 2

    @jit
    def dtype(x):
        return x * 2

    @jit
    def batch(items):
        return items["x"] * 2

    @jit
    def listed(xs):
        return xs[0] + xs[-1].sum()

    @jit
    def array(x, weights):
        return x * Tensor(weights)

    @jit
    def secret(x, api_key, options):
        return x * 2 if api_key.startswith("a") and options["password"] != "x" else x

    @dataclasses.dataclass
    class Login:
        password: str

    @ms.jit
    def interpreted(x):
        return [Tensor(np.abs(x.asnumpy()) * WEIGHTS), LOGIN, scale(x, OPTIONS)]

    @ms.jit
    def refused(pair):
        raise TypeError(f"bad {pair[0]}")

    def scale(x, options):
        return x * len(options["token"])

    class Net(nn.Cell):
        def __init__(self):
            super().__init__()
            self.dropout = nn.Dropout(p=0.5)

        @jit
        def construct(self, x):
            return self.dropout(x * 2)

    scalar(data(), 0.5), scalar(data(), 0.5), scalar(data(), 1e-7)
    string(data(), "add"), string(data(), "sub")
    strings(data(), ("add", "mul")), strings(data(), ("sub", "mul"))
    flag(data(), True), flag(data(), False)
    ragged(data()), ragged(data(5)), ragged(data())
    dtype(data()), dtype(data(dtype="float64"))
    batch({"x": data()}), batch({"x": data(3)})
    listed([data(), data()]), listed([data(), data(), data()])
    WEIGHTS, LOGIN = np.full(3, 31337, "float32"), Login(os.environ["E"])
    OPTIONS = {"token": os.environ["F"]}
    array(data(), WEIGHTS), interpreted(data())
    for key in "AB":
        secret(data(), os.environ[key], {"password": os.environ["C"]})
    secret(data(), os.environ["B"], {"password": os.environ["D"]})
    try:
        refused((data(), 1))
    except TypeError as error:
        print(error)
    net = Net()
    net(data()), net.set_train()(data())
"""
# The names of these variables do not give them away.
SECRETS = {name: f"aardvark{name * 3}" for name in "ABCDEF"}


@pytest.fixture(scope="module", params=["bytecode", "ast"])
def recorded(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("recompiles"))
    project.mode = request.param
    extras = "ir[passes],native[1]"
    project.output = record(project, PROGRAM, project.mode, SOTLOG_COLLECT=extras, **SECRETS)
    project.stored = project.everything_stored()
    return project


def excerpts(project, pattern):
    places = [found.start() for found in re.finditer(pattern, project.stored)]
    return [project.stored[max(at - 150, 0) : at + 30] for at in places[:3]]


def causes(project, function):
    sql = f"SELECT cause, subject, expected, actual FROM recompiles WHERE function = '{function}'"
    return project.tuples(sql)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("scalar", ("value", "rate", "0.5", "1e-07")),
        ("string", ("value", "how", "'add'", "'sub'")),
        ("flag", ("value", "on", "True", "False")),
        ("ragged", ("shape", "x.shape", "[2, 3]", "[5, 3]")),
        ("dtype", ("dtype", "x.dtype", "float32", "float64")),
        ("batch", ("shape", "items['x'].shape", "[2, 3]", "[3, 3]")),
        ("listed", ("shape", "len(xs)", "2", "3")),
    ],
)
def test_causes(recorded, function, cause):
    assert causes(recorded, function) == [cause]


def test_a_string_in_a_tuple(recorded):
    [(cause, subject, expected, actual)] = causes(recorded, "strings")
    assert (cause, subject[:4]) == ("value", "hows")
    assert "'add'" in expected
    assert actual == expected.replace("add", "sub")


def test_training_mode(recorded):
    # AST mode goes on with the graph that it has.
    expected = [("mode", "self.dropout.training", "False", "True")]
    assert causes(recorded, "Net.construct") == (expected if recorded.mode == "bytecode" else [])


def test_secrets_are_named_and_masked(recorded):
    assert causes(recorded, "secret") == [
        ("value", "api_key", "***", "***"),
        ("value", "options['password']", "***", "***"),
    ]
    assert excerpts(recorded, "aardvark") == []


def test_no_tensor_contents_are_stored(recorded):
    # A name in a graph writes the point as `_0x2e_`.
    assert excerpts(recorded, r"31337(?:\.|_0x2e_)|3(?:\.|_0x2e_)13370|6\.26740") == []
    assert recorded.column("SELECT count(*) FROM ir WHERE text LIKE '%hash_%'") > [0]


def test_an_error_is_stored_without_the_tensor_that_it_quotes(recorded):
    assert "3.13370000e+04" in recorded.output.stdout
    [error] = recorded.column("SELECT error FROM compiles WHERE status = 'failed'")
    assert "bad Tensor(shape=[2, 3], dtype=Float32, value=" in error


def test_pythons_records_are_stored_once_and_printed_whole(recorded):
    printed = re.findall(r"^\[WARNING\] ME\(.*?\] (.{30})", recorded.output.stderr, re.M)
    assert recorded.column("SELECT left(message, 30) FROM logs WHERE source = 'logging'") == printed
    if recorded.mode == "ast":
        assert "Constant value tensor are dete" in printed
        assert "3.13370000e+04" in recorded.output.stderr


def test_every_stage_is_parsed(recorded):
    assert recorded.rows("SELECT stage, attributes FROM ops WHERE op IS NULL") == []
    assert recorded.column("SELECT count(*) FROM ops") > [2000]
