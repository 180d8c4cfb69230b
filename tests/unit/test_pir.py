import pytest

from sotlog.ir import pir
from sotlog.ir.dialects import DIALECTS, fingerprint

PROGRAM = """{
    (%0) = "builtin.parameter" () {parameter_name:"linear_0.w_0"} : () -> tensor<8xf32>
    (%1) = "pd_op.data" () {name:"var_0",place:Place(gpu:0),shape:[8]} : () -> tensor<8xf32>
    (%2) = "pd_op.full" () {struct_name:"/A,B/",value:0.5} : () -> tensor<1xf32>
    (%3) = "pd_op.subtract" (%1, %0) {} : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    (%4) = "pd_op.scale" (%3, %2) {bias:0} : (tensor<8xf32>, tensor<1xf32>) -> tensor<8xf32>
    () = "builtin.shadow_output" (%4) {output_name:"output_0"} : (tensor<8xf32>) ->
}"""


def of(text):
    return fingerprint(pir.parse(text), DIALECTS["pir"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("%", "%1"),
        ("linear_0", "linear_7"),
        ("var_0", "var_31"),
        ("/A,B/", "/Other/"),
        ("output_0", "output_3"),
        ("gpu:0", "gpu:5"),
        ('" (', '" [id:17] ('),
    ],
)
def test_names_and_numbers_do_not_count(old, new):
    assert old in PROGRAM
    assert of(PROGRAM.replace(old, new)) == of(PROGRAM)


def test_the_order_of_inputs_does_not_count():
    lines = PROGRAM.split("\n")
    lines[1], lines[2] = lines[2], lines[1]
    assert of("\n".join(lines)) == of(PROGRAM)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("subtract", "add"),
        ("(%1, %0)", "(%0, %1)"),
        ("(%1, %0)", "(%1, %1)"),
        ("(%3, %2)", "(%1, %2)"),
        ('output" (%4)', 'output" (%3)'),
        ("0.5", "0.25"),
        ("f32", "f64"),
        ("<8x", "<-1x"),
        ("gpu:0", "cpu"),
    ],
)
def test_ops_wiring_constants_and_types_count(old, new):
    assert old in PROGRAM
    assert of(PROGRAM.replace(old, new)) != of(PROGRAM)


def test_regions_and_unknown_lines():
    ops = pir.parse("""{
        (%6, %7) = "pd_op.while" (cond=%5, inputs=%1, %0) {
        ^%arg_0 {stop_gradient:true}, %arg_1 {stop_gradient:true}
            (%9) = "pd_op.if" (%8) {stop_gradient:[true]} -> tensor<-1x8xf32> {
                () = "cf.yield" (%arg_0) {} : (tensor<-1x8xf32>) ->
            } else {
                what is this
            }
        }
        (%10) = "builtin.combine" (%6, %7) {} : (t<1>, t<2>) -> vec[t<1>,t<2>]
    }""")
    assert [(op.op, op.depth, op.parent, op.region, op.result_types) for op in ops] == [
        ("pd_op.while", 0, None, 0, ()),
        ("pd_op.if", 1, 0, 0, ("tensor<-1x8xf32>",)),
        ("cf.yield", 2, 1, 0, ()),
        (None, 2, 1, 1, ()),
        ("builtin.combine", 0, None, 0, ("vec[t<1>,t<2>]",)),
    ]
    assert ops[0].operands == ("%5", "%1", "%0")
    assert ops[3].attributes == "what is this"


@pytest.mark.parametrize(
    ("line", "shapes"),
    [
        ("{dtype:int32,value:[0]} : (tensor<-1x8xf32>) -> tensor<-1x8xf32>", None),
        (
            "{dtype:(pd_op.DataType)int32,value:[(Int64)0]} : (builtin.tensor<-1x8xf32>) "
            "-> builtin.tensor<-1x8xf32>",
            None,
        ),
        (
            "{dtype:int32,symbolic_shape:(shape_data)[S0,8]_[nullopt],value:[0]} : "
            "(pd_op.tensor<-1x8xf32>) -> pd_op.tensor<-1x8xf32>",
            "shape[S0, 8], data[NULL]",
        ),
        (
            '{dtype:int32,sym_shape_str:"shape[S0, 8], data[NULL]",value:[0]} : '
            "(pd_op.tensor<-1x8xf32>) -> pd_op.tensor<-1x8xf32>",
            "shape[S0, 8], data[NULL]",
        ),
        (
            "{dtype:int32,value:[0]} : (tensor<-1x8xf32>) -> tensor<-1x8xf32> "
            "{ (shape[S0, 8], data[NULL]) }",
            "shape[S0, 8], data[NULL]",
        ),
    ],
)
def test_the_spellings_of_each_version(line, shapes):
    (op,) = pir.parse(f'(%1) = "pd_op.f" [id:16] (%0) {line}')
    assert (op.result_types, op.result_shapes) == (("tensor<-1x8xf32>",), ("[-1, 8]",))
    assert (pir.essential_attributes(op), op.symbolic_shape) == ("dtype:int32,value:[0]", shapes)
