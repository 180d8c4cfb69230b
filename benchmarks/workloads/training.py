"""Trains a small model with one graph break. Argument: the number of steps."""

import sys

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
batch = paddle.randn([32, 64])


def step():
    net(batch).square().mean().backward()
    optimizer.step()
    optimizer.clear_grad()


if __name__ == "__main__":
    for _ in range(int(sys.argv[1])):
        step()
    print("null")
