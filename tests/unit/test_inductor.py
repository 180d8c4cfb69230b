from hypothesis import example, given
from hypothesis import strategies as st

from sotlog.ir.inductor import Provenance, line_origins
from tests.unit.fuzzing import hang_guard, mutations, stretched

# The layout of Inductor's code for a GPU, where comments also stand above each kernel.
CODE = """\
# Topologically Sorted Source Nodes: [act], Original ATen: [aten.relu]
# Graph fragment:
#   %relu : [num_users=1] = call_function[target=torch.ops.aten.relu.default](args = (%mm,))
triton_poi_0 = async_compile.triton('triton_poi_0', '''
    # a comment of the kernel
    tl.store(out, x)
''', device_str='cuda')

def call(args):
    buf0 = empty_strided_cuda((4,), (1,))
    # Source Nodes: [act], Original ATen: [aten.relu]
    stream0 = get_raw_stream(0)
    triton_poi_0.run(buf0, 4, stream=stream0)
    del arg0
    # Topologically Sorted Source Nodes: [act_1, out], Original ATen: [aten.relu]
    triton_poi_0.run(buf1, 4, stream=stream0)
    extern_kernels.mm(buf0, buf1, out=buf2)"""


def test_a_kernel_belongs_to_all_its_calls_and_a_call_to_its_own_ops():
    origins = line_origins(CODE, Provenance.parse("{cut off"))
    assert [" ".join(sorted(line.captured)) for line in origins] == [
        *["act act_1 out"] * 7,
        *[""] * 3,
        *["act"] * 3,
        "",
        *["act_1 out"] * 2,
        "",
    ]
    assert [origins[line].lowered for line in (5, 12, 15)] == [{"relu"}, {"relu"}, set()]


@given(st.text() | mutations([CODE]) | stretched([CODE]))
@example(" " * 300_000)
@example("[" * 100_000)
@example("k = async_compile.cpp('''\n" * 50_000)
@example("".join(f"# Source Nodes: [n{n}]\n" for n in range(60_000)))
@example("k = async_compile.cpp('''" + "\n" * 10_000 + "'''" + "\n k.run()" * 10_000)
def test_any_code_has_origins_for_each_line_and_invents_none(code):
    with hang_guard():
        origins = line_origins(code, Provenance.parse(code))
    assert len(origins) == code.count("\n") + 1
    assert all(name in code for line in set(origins) for name in line.captured | line.lowered)
