"""The calls that a training script makes itself."""

from sotlog import boot

# The .pth file has usually done this, but not where sotlog is only on PYTHONPATH.
boot.start()
# Also with recording off, so that a function with a log call compiles the same either way.
boot.install_after_import("paddle.jit.sot", "paddle.own_calls")
boot.install_after_import("paddle", "paddle.own_calls_ast")
boot.install_after_import("mindspore", "mindspore.own_calls")
boot.install_after_import("torch._dynamo", "torch.own_calls")
