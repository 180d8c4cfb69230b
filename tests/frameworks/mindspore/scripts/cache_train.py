"""AST-captured training step; run with the compile cache off, cold, warm, then edited."""
import numpy as np
import mindspore as ms
from mindspore import Tensor, nn

ms.set_seed(3)


class Trainer(nn.Cell):
    def __init__(self):
        super().__init__()
        self.net = nn.SequentialCell(nn.Dense(4, 8), nn.ReLU(), nn.Dense(8, 1))
        self.loss = nn.MSELoss()
        self.opt = nn.SGD(self.net.trainable_params(), learning_rate=0.05)
        self.grad = ms.value_and_grad(self.forward, None, self.opt.parameters)

    def forward(self, x, y):
        return self.loss(self.net(x), y)

    @ms.jit
    def construct(self, x, y):
        loss, grads = self.grad(x, y)
        self.opt(grads)
        return loss


trainer = Trainer()
x = Tensor(np.ones((6, 4), np.float32))
y = Tensor(np.ones((6, 1), np.float32))
for step in range(3):
    print("step", step, f"loss {float(trainer(x, y)):.4f}")
