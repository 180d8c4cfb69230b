"""Library models train alike with recording on and off."""

import pytest

TRAIN = """
    import sys, paddle
    from paddle.jit.sot.opcode_translator.executor.executor_cache import OpcodeExecutorCache
    paddle.seed(0)
    if sys.argv[1] == "Transformer":
        class Model(paddle.nn.Layer):
            def __init__(self):
                super().__init__()
                self.inner = paddle.nn.Transformer(32, 4, 2, 2, 64)
            def forward(self, x):
                return self.inner(x, x)
        model, shape = Model(), [2, 5, 32]
    else:
        model, shape = getattr(paddle.vision.models, sys.argv[1])(num_classes=4), [2, 3, 64, 64]
    net = paddle.jit.to_static(model, full_graph=sys.argv[2] == "ast")
    optimizer = paddle.optimizer.SGD(0.0001, parameters=net.parameters())
    for _ in range(2):
        loss = net(paddle.randn(shape)).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        print(float(loss).hex())
    print(OpcodeExecutorCache().translate_count)
"""
EVERYTHING = "ir[passes,shapes],spans[1],backward[grads]"


@pytest.mark.parametrize(
    ("model", "mode", "extras"),
    [
        ("resnet18", "bytecode", EVERYTHING),
        ("mobilenet_v1", "bytecode", None),
        ("mobilenet_v2", "bytecode", None),
        ("shufflenet_v2_x0_25", "bytecode", None),
        ("mobilenet_v3_small", "bytecode", None),
        ("squeezenet1_1", "ast", EVERYTHING),
        ("Transformer", "bytecode", None),
        ("Transformer", "bytecode", EVERYTHING),
    ],
)
def test_same_losses_and_compiles(project, model, mode, extras):
    on = project.record(TRAIN, model, mode, SOTLOG_COLLECT=extras)
    assert on.stdout == project.record(TRAIN, model, mode, SOTLOG=None).stdout
    assert "sotlog:" not in on.stderr
    translations = project.column("SELECT count(*) FROM compiles WHERE mode = 'bytecode'")
    assert translations == [int(on.stdout.split()[-1])]
    assert project.rows("FROM compiles")
    assert project.rows("unparsed ir lines") == []
