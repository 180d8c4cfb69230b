"""Half of a pair: the two versions differ only in the body of clip()."""
import numpy as np
import mindspore as ms
from mindspore import Tensor, ops


def clip(h):
    return h / max(float(h.max()), 1.0)


@ms.jit(capture_mode="bytecode")
def encode(x, w):
    h = ops.relu(ops.matmul(x, w))
    h = clip(h)
    return ops.tanh(ops.matmul(h, w))


w = Tensor(np.full((4, 4), 0.5, np.float32))
for step in range(3):
    x = Tensor(np.full((2, 4), step + 1, np.float32))
    print("step", step, f"{float(encode(x, w).sum()):.4f}")
