"""A small residual network, trained for four steps. The last batch is short."""
import sys
import numpy as np
import mindspore as ms
from mindspore import Tensor, nn, ops

mode = sys.argv[1]
ms.set_seed(3)
np.random.seed(3)
if mode == "graph":
    ms.set_context(mode=ms.GRAPH_MODE)


class Block(nn.Cell):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(2, 2, 3), nn.BatchNorm2d(2)

    def construct(self, x):
        return x + ops.relu(self.norm(self.conv(x)))


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.head = Block(), Block(), nn.Dense(32, 3)

    def construct(self, x):
        x = self.second(self.first(x))
        return self.head(x.reshape(x.shape[0], -1))


def forward(x, y):
    return loss_of(net(x), y)


def step(x, y):
    loss, grads = with_grads(x, y)
    optimizer(grads)
    return loss


net, loss_of = Net().set_train(), nn.CrossEntropyLoss()
optimizer = nn.Adam(net.trainable_params(), 0.01)
if mode == "bytecode":  # MindSpore crashes if the whole step is captured from bytecode.
    forward = ms.jit(forward, capture_mode="bytecode")
with_grads = ms.value_and_grad(forward, None, optimizer.parameters)
if mode == "ast":
    step = ms.jit(step)
if mode == "graph":
    step = nn.TrainOneStepCell(nn.WithLossCell(net, loss_of), optimizer)
for rows in (4, 4, 4, 3):
    x = Tensor(np.random.rand(rows, 2, 4, 4).astype(np.float32))
    print(float(step(x, Tensor(np.zeros(rows, np.int32)))))
print([float(weight.asnumpy().sum()) for weight in net.trainable_params()])
