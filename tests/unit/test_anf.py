import pytest

from sotlog.ir import anf
from sotlog.ir.dialects import DIALECTS, fingerprint

TENSOR = "<Tensor[Float32], (2, 3)>"
PRINT = f"""\
# IR entry: @166_99_step_140
# Total subgraphs: 2

# Total params: 2
# Params:
%para1_x: {TENSOR} : [2, 3]
%para2_head.bias: <Ref[Tensor[Float32]], (3), ref_key=head.bias, is_parameter>  :  has_default

subgraph instance: 170_148_✓step_136 : 0x55aa488566d0
subgraph @170_148_✓step_136(%para3_hidden) {{
  %0(CNode_160) = PrimFunc_Add(%para3_hidden, Tensor(shape=[1, 3], dtype=Float32, value=
[[ 1.00000000e+00  2.00000000e+00  3.00000000e+00]])) cnode_attrs: {{checkpoint: Bool(1)}}
      : ({TENSOR}, <Tensor[Float32], (1, 3), value=...>) -> ({TENSOR})
  Return(%0)
      : ({TENSOR})
}}

subgraph @166_99_step_140() {{
  %0(ValueNode_172) = Load(%para2_head.bias, UMonad[U])
      : (<Ref[Tensor[Float32]], (3)>, <UMonad, NoShape>) -> (<Tensor[Float32], (3)>)
  %1(hidden) = BiasAdd(%para1_x, %0) {{instance name: add}} primitive_attrs: {{format: "NCHW"}}
      : ({TENSOR}, <Tensor[Float32], (3)>) -> ({TENSOR})
      # Scope: (Default/head-Dense)
      # In file train.py:20, 15~27/    hidden = self.head(x)/
      # In file model.py:7, 15~27/    return ops.bias_add(x, bias)/
      # In file mindspore/ops/function/nn_func.py:88, 11~30/    return add(x, bias)/
  %2(CNode_143) = Partial(@170_148_✓step_136, %1) primitive_attrs: {{side_effect_propagate: I64(1)}}
      : (<Func, NoShape>, {TENSOR}) -> (<Func, NoShape>)
  %3(CNode_149) = %2[@FuncUnion(@170_148_✓step_136)]()
      : () -> ({TENSOR})
  %4(CNode_150) = PyExecute("get(__object_0x20_at_0x20_0x7faa0d361490_0x3e__), (", %3)
      : (<String, NoShape>, {TENSOR}) -> (<Negligible(Tensor)[Float64], (1)>)
  Return(%4)
      : ({TENSOR})
}}
"""


def fingerprint_of(text):
    return fingerprint(anf.parse(text), DIALECTS["anf"])


def test_ops_with_their_nesting_and_wiring():
    assert [(op.op, op.depth, op.parent, op.operands, op.results) for op in anf.parse(PRINT)] == [
        ("Parameter", 0, None, (), ("%para1",)),
        ("Parameter", 0, None, (), ("%para2",)),
        ("subgraph", 0, None, (), ("@g0",)),
        ("PrimFunc_Add", 1, 2, ("%para3",), ("%g0.0",)),
        ("Return", 1, 2, ("%g0.0",), ()),
        ("Load", 0, None, ("%para2",), ("%0",)),
        ("BiasAdd", 0, None, ("%para1", "%0"), ("%1",)),
        ("Partial", 0, None, ("@g0", "%1"), ("%2",)),
        ("call", 0, None, ("%2",), ("%3",)),
        ("PyExecute", 0, None, ("%3",), ("%4",)),
        ("Return", 0, None, ("%4",), ()),
    ]


def test_only_ops_that_compute_are_counted():
    counted = [op.op for op in anf.parse(PRINT) if anf.is_counted(op)]
    assert counted == ["PrimFunc_Add", "BiasAdd", "PyExecute"]


def test_types_attributes_and_the_users_innermost_line():
    ops = {op.op: op for op in anf.parse(PRINT)}
    add = ops["BiasAdd"]
    assert (add.result_types, add.result_shapes) == (("Tensor[Float32], (2, 3)",), ("[2, 3]",))
    assert (add.attributes, add.file, add.line) == ('format: "NCHW"', "model.py", 7)
    assert ops["Parameter"].result_types == ("Ref[Tensor[Float32]], (3)",)
    assert (ops["Partial"].result_shapes, ops["Partial"].line) == ((None,), None)


def test_a_statement_that_is_not_understood_is_kept():
    ops = anf.parse(PRINT.replace("Load(%para2_head.bias, UMonad[U])", "new syntax"))
    assert [op.attributes for op in ops if op.op is None] == ["%0(ValueNode_172) = new syntax"]


def test_a_print_that_is_cut_short():
    ops = anf.parse(PRINT[: PRINT.index("  %2(")])
    assert [op.op for op in ops[-2:]] == ["Load", "BiasAdd"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("hidden", "inner"),
        ("head", "tail"),
        ("170_148_", "9_4_"),
        ("CNode_1", "CNode_77"),
        ("train.py:20", "other.py:31"),
        ("0x7faa0d361490", "0x7f0000000010"),
        ("Negligible(Tensor)", "Tensor"),
        ('format: "NCHW"', "is_load: Bool(1), format: I64(0), primitive_function: Bool(1)"),
        ("Return(%4)", "Return(%4) primitive_attrs: {abstract_adaptation_processed: Bool(1)}"),
    ],
)
def test_the_fingerprint_ignores(old, new):
    assert old in PRINT
    assert fingerprint_of(PRINT.replace(old, new)) == fingerprint_of(PRINT)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("PrimFunc_Add", "PrimFunc_Sub"),
        ("2.00000000e+00", "2.50000000e+00"),
        ("Float32", "Float16"),
        ("(2, 3)", "(5, 3)"),
        ('"NCHW"', '"NHWC"'),
        ("✓step_136, %1)", "✓step_136, %para1_x)"),
    ],
)
def test_the_fingerprint_sees(old, new):
    assert fingerprint_of(PRINT.replace(old, new)) != fingerprint_of(PRINT)


@pytest.mark.parametrize(
    "damage", ["%para2_" + ": <" * 200_000, "subgraph @" + "(" * 500_000], ids=["input", "graph"]
)
def test_a_long_damaged_line_is_passed_in_linear_time(damage):
    text = f"# IR entry: @f\n{damage}\nsubgraph @f() {{\n  %0(a) = Exp(%para1)\n}}\n"
    assert [op.op for op in anf.parse(text)] == ["Exp"]
