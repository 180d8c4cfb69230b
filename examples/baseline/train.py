"""Trains a small classifier with paddle.jit.to_static. It does not import sotlog."""

import paddle
import paddle.nn.functional as F
from paddle import nn


class Backbone(nn.Layer):
    def __init__(self):
        super().__init__()
        self.blocks = nn.LayerList([nn.Linear(32, 32) for _ in range(4)])

    def forward(self, x):
        for block in self.blocks:
            x = x + F.silu(block(x))
        return x


class Head(nn.Layer):
    def __init__(self):
        super().__init__()
        self.mix = nn.LayerList([nn.Linear(32, 32) for _ in range(4)])
        self.out = nn.Linear(32, 10)

    def forward(self, x):
        h = F.gelu(self.mix[1](F.gelu(self.mix[0](x)))) * 0.5 + x
        scale = h.abs().max().detach()
        h = F.gelu(self.mix[3](F.gelu(self.mix[2](h / scale)))) * 0.5 + h
        return self.out(h)


paddle.seed(0)
backbone = paddle.jit.to_static(Backbone(), full_graph=False)
head = paddle.jit.to_static(Head(), full_graph=False)
optimizer = paddle.optimizer.SGD(0.05, parameters=backbone.parameters() + head.parameters())
inputs, labels = paddle.randn([16, 32]), paddle.randint(0, 10, [16])
for step in range(5):
    loss = F.cross_entropy(head(backbone(inputs)), labels)
    loss.backward()
    optimizer.step()
    optimizer.clear_grad()
    print(f"step {step} loss {float(loss):.4f}")
