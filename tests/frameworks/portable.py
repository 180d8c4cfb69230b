"""One vocabulary for three frameworks, so that a script can run on each: `from fw import *`."""

import pytest

_COMMON = """
import numpy as np

def batch(*shape, seed=0, dtype="float32"):
    return tensor(np.random.default_rng(seed).normal(size=shape).astype(dtype))
"""
_VOCABULARIES = {
    "paddle": """
import os
os.environ["MIN_GRAPH_SIZE"] = "0"
import paddle
from paddle import exp, matmul, tanh, to_tensor as tensor
from paddle.nn import Layer as Module, LayerList as ModuleList, Linear
from paddle.nn.functional import relu, sigmoid, softmax
paddle.seed(0)

def jit(target):
    return paddle.jit.to_static(target, full_graph=False)
""",
    "torch": """
import torch
from torch import exp, matmul, relu, sigmoid, softmax, tanh, tensor
from torch.nn import Linear, Module, ModuleList
torch.manual_seed(0)

def jit(target):
    return torch.compile(target, backend="eager")
""",
    "mindspore": """
import mindspore
from mindspore import Tensor as tensor
from mindspore.nn import Cell as Module, CellList as ModuleList, Dense as Linear
from mindspore.ops import exp, matmul, relu, sigmoid, softmax, tanh
mindspore.set_seed(0)

def jit(target):
    return mindspore.jit(target, capture_mode="bytecode")
""",
}

FRAMEWORKS = [
    "paddle",
    pytest.param("torch", marks=pytest.mark.torch),
    pytest.param("mindspore", marks=pytest.mark.mindspore),
]


def vocabulary(framework):
    return _VOCABULARIES[framework] + _COMMON


def for_framework(source, framework):
    return source.replace("def forward", "def construct") if framework == "mindspore" else source
