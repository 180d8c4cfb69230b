"""Trains a small model with one graph break."""

import paddle
import paddle.nn.functional as F
from serving import serve


class Net(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.layers = paddle.nn.LayerList([paddle.nn.Linear(64, 64) for _ in range(8)])

    def forward(self, x):
        for layer in self.layers[:4]:
            x = x + F.gelu(layer(x))
        if x.abs().sum() > 0:
            x = x * 0.5
        for layer in self.layers[4:]:
            x = x + F.gelu(layer(x))
        return x


paddle.seed(0)
net = paddle.jit.to_static(Net(), full_graph=False)
optimizer = paddle.optimizer.SGD(0.01, parameters=net.parameters())
batch = paddle.randn([96, 64])  # About 3 ms a step.


def step():
    net(batch).square().mean().backward()
    optimizer.step()
    optimizer.clear_grad()


def forget():
    from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache

    OpcodeExecutorCache().clear()


serve(step, forget)
