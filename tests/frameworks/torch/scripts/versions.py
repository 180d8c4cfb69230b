import torch


def clip(t):
    if t.abs().max() > 3:
        t = t / 2
    return t + 1


@torch.compile(backend="aot_eager")
def step(x):
    h = clip(x.sin() * 2).relu()
    print("clipped")
    return h.cos()


@torch.compile(backend="eager")
def tagged(x, tag):
    return x + len(tag)


@torch.compile(backend="eager")
def looped(x):
    for _ in range(2):
        x = x * 1.5
        torch._dynamo.graph_break()
    return x


torch._dynamo.config.cache_size_limit = 2
step(torch.ones(4))
step(torch.ones(6))
for i in range(4):
    tagged(torch.ones(2), f"step-{i}")
looped(torch.ones(2))
