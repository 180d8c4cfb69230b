"""Trains a small model. CAPTURE_MODE is `ast`, or `bytecode`, where its branch breaks the graph."""

import os
import types

import mindspore
from mindspore import nn, ops
from serving import serve


def forward(x):
    for layer in first:
        x = x + ops.gelu(layer(x))
    if x.abs().sum() > 0:
        x = x * 0.5
    for layer in second:
        x = x + ops.gelu(layer(x))
    return x.square().mean()


def forget():
    """MindSpore keeps what it compiled with the code object."""
    global gradients
    fresh = types.FunctionType(forward.__code__.replace(), globals())
    compiled = mindspore.jit(fresh, capture_mode=os.environ["CAPTURE_MODE"])
    gradients = mindspore.grad(compiled, None, optimizer.parameters)


def step():
    optimizer(gradients(batch))
    optimizer.parameters[-1].asnumpy()  # Waits for the queued kernels.


mindspore.set_seed(0)
first, second = (nn.CellList([nn.Dense(64, 64) for _ in range(2)]) for _ in range(2))
optimizer = nn.SGD(
    nn.SequentialCell(*first, *second).trainable_params(),
    learning_rate=0.01,
)
batch = ops.randn(8, 64)
forget()
serve(step, forget)
