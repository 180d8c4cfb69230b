"""Three small programs, in the vocabulary of `portable`."""

CLASSIFIER = """\
from fw import *


class Block(Module):
    def __init__(self):
        super().__init__()
        self.up = Linear(8, 16)
        self.down = Linear(16, 8)

    def forward(self, x):
        hidden = relu(self.up(x))
        return x + self.down(hidden) * 0.5


class Head(Module):
    def __init__(self):
        super().__init__()
        self.mix = Linear(8, 8)
        self.out = Linear(8, 3)

    def forward(self, x):
        h = tanh(self.mix(x))
        scale = h.abs().max()
        h = h / scale
        return self.out(h)


class Net(Module):
    def __init__(self):
        super().__init__()
        self.blocks = ModuleList([Block(), Block()])
        self.head = Head()

    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return self.head(x)


net = Net()


@jit
def predict(x):
    return softmax(net(x), -1)


for step in range(4):
    print(predict(batch(4, 8, seed=step)).shape)
"""

ATTENTION = """\
from fw import *


def attend(q, k, v):
    scores = matmul(q, k.T) * 0.35
    weights = softmax(scores, -1)
    return matmul(weights, v)


@jit
def encode(tokens, wq, wk, wv, mode):
    q, k, v = matmul(tokens, wq), matmul(tokens, wk), matmul(tokens, wv)
    mixed = attend(q, k, v) + tokens
    return relu(mixed) if mode != "raw" else mixed


@jit
def score(states):
    pooled = states.mean(0)
    return sigmoid(pooled).sum()


def embed(step):
    return batch(6, 8, seed=step)


weights = [batch(8, 8, seed=seed) for seed in (10, 11, 12)]
for step in range(4):
    states = encode(embed(step), *weights, "train")
    print(score(states).shape)
"""

# It has a host read, a branch on a tensor and ragged batches from the start.
RECURRENT = """\
from fw import *


def cell(state, item, w):
    gate = sigmoid(matmul(item, w))
    return gate * state + tanh(item)


@jit
def unroll(items, w):
    state = items[0] * 0.1
    for item in items:
        state = cell(state, item, w)
    return state


@jit
def clip(state):
    size = exp(state).sum()
    if size > 0:
        state = state * 0.9
    return tanh(state) + 1


@jit
def report(state):
    squares = state * state
    peak = squares.max().item()
    return squares.sum() / peak


w = batch(8, 8)
for step, rows in enumerate([2, 2, 3, 3]):
    items = [batch(rows, 8, seed=step + 10 * n) for n in range(3)]
    state = clip(unroll(items, w))
    print(report(state.sum(0)).shape)
"""
