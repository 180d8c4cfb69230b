import pytest

from sotlog.ir import fx
from sotlog.ir.dialects import DIALECTS, fingerprint

GRAPH = """class GraphModule(torch.nn.Module):
    def forward(self, s77: "Sym(s77)", L_x_: "f32[s77, 8][8, 1]cpu"):
        l_x_ = L_x_

        # File: model.py:7 in forward, code: h = torch.relu(x) * 0.5
        relu: "f32[s77, 8][8, 1]cpu" = torch.relu(l_x_)
        hidden: "f32[s77, 8][8, 1]cpu" = relu * 0.5;  relu = None

        # File: model.py:8 in forward, code: h += x
        hidden += l_x_;  total: "f32[s77, 8][8, 1]cpu" = hidden;  hidden = l_x_ = None
        pooled: "f32[8][1]cpu" = total.sum(dim = 0);  total = None
        return (pooled,)
"""


def of(text):
    return fingerprint(fx.parse(text), DIALECTS["fx"])


def test_ops_have_their_wiring_types_and_lines():
    ops = [op for op in fx.parse(GRAPH) if fx.is_counted(op)]
    assert [(op.op, op.operands, op.result_types, op.line) for op in ops] == [
        ("relu", ("L_x_",), ("f32[?, 8]",), 7),
        ("mul", ("relu",), ("f32[?, 8]",), 7),
        ("iadd", ("hidden", "L_x_"), ("f32[?, 8]",), 8),
        ("sum", ("total",), ("f32[8]",), 8),
    ]
    assert ops[0].symbolic_shape == "[s77, 8]"


@pytest.mark.parametrize(
    ("old", "new"),
    [("hidden", "h"), ("_x_", "_batch_"), ("s77", "s3"), ("dim = ", ""), ("model.py:7", "m.py:70")],
)
def test_names_and_places_do_not_count(old, new):
    assert of(GRAPH.replace(old, new)) == of(GRAPH)


@pytest.mark.parametrize(
    ("old", "new"),
    [("torch.relu", "torch.tanh"), ("relu * 0.5", "relu * 0.6"), ("f32", "f16"), ("= 0)", "= 1)")],
)
def test_ops_constants_and_types_count(old, new):
    assert of(GRAPH.replace(old, new)) != of(GRAPH)


def test_a_line_that_is_not_understood_is_kept():
    ops = fx.parse(GRAPH.replace("return (", "who knows\n        return ("))
    assert [op.attributes for op in ops if op.op is None] == ["who knows"]
