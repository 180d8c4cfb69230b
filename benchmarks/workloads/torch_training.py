"""Trains a small model with one graph break, compiled by Inductor."""

import torch
import torch.nn.functional as F
from serving import serve


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList([torch.nn.Linear(64, 64) for _ in range(8)])

    def forward(self, x):
        for layer in self.layers[:4]:
            x = x + F.gelu(layer(x))
        if x.abs().sum() > 0:
            x = x * 0.5
        for layer in self.layers[4:]:
            x = x + F.gelu(layer(x))
        return x


torch.manual_seed(0)
torch.set_num_threads(1)
net = torch.compile(Net())
optimizer = torch.optim.SGD(net.parameters(), 0.01)
batch = torch.randn(512, 64)  # About 3 ms a step.


def step():
    net(batch).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()


serve(step, forget=torch.compiler.reset)
