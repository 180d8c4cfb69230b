"""Trains a small model with one graph break. Argument: the number of steps, or "serve".

Serving, it runs as many steps as each line of stdin says, and writes their times to a descriptor.
The line "forget" empties the compile cache.
"""

import json
import sys
import time

import paddle
import paddle.nn.functional as F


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
    """Makes the next step compile again."""
    from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache

    OpcodeExecutorCache().clear()


def timed_step():
    started = time.perf_counter()
    step()
    return (time.perf_counter() - started) * 1e3


if sys.argv[1] == "serve":
    with open(int(sys.argv[2]), "w") as answers:
        for line in sys.stdin:
            if line.startswith("forget"):
                forget()
                continue
            print(json.dumps([timed_step() for _ in range(int(line))]), file=answers, flush=True)
else:
    for _ in range(int(sys.argv[1])):
        step()
