"""Breaks, a fallback, recompiles and a failing compile, in bytecode capture, AST and GRAPH_MODE."""

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops


def scale(x):
    return ops.relu(x) * x


def peek(x):
    return ops.neg(x + x) * float((x + x).asnumpy().size)


@ms.jit(capture_mode="bytecode")
def gate(x, mode):
    h = scale(x)
    if mode == "train" and h.sum() > 0:
        h = ops.sqrt(h)
    return ops.tanh(h)


@ms.jit(capture_mode="bytecode")
def outer(x):
    return ops.abs(peek(ops.exp(x)))


@ms.jit(capture_mode="bytecode")
def looped(x):
    for _ in range(2):
        x = x + Tensor(x.asnumpy())
    return x


@ms.jit(capture_mode="bytecode")
def nothing(x):
    return x


@ms.jit(capture_mode="ast")
def whole(x):
    return ops.sin(x) + x


@ms.jit(capture_mode="ast")
def broken(x):
    return ops.matmul(x, x)


class Net(nn.Cell):
    def construct(self, x):
        return ops.exp(x)


for rows in (2, 2, 5):
    x = Tensor(np.full((rows, 3), 1234.5, np.float32))
    print("rows", rows, flush=True)
    gate(x, "train"), whole(x)
    print("  done:", rows, flush=True)
gate(x, "eval"), outer(x / x), looped(x), nothing(x)
try:
    broken(x)
except RuntimeError:
    print("[1, 2] do not fit", flush=True)
ms.set_context(mode=ms.GRAPH_MODE)
Net()(x)
ms.log.warning("a warning from Python")
