"""`SOTLOG_COLLECT=backward[grads]`: statistics of gradients. Each one waits for its device."""

import functools
import weakref
from typing import Any

from sotlog.adapters.hooks import Watch, watch
from sotlog.adapters.paddle.internals import module
from sotlog.core.untraced import Untraced
from sotlog.recording.arrays import tensor_description
from sotlog.recording.recorder import recorder

Statistics = dict[str, object]

# Paddle cannot take back from a hook the gradients of a list of tensors, and ends the backward
# pass with an error. So a node with several inputs is hooked only if it is known to take no list.
_TAKE_NO_LIST = frozenset(
    """add addmm atan2 batch_norm bce_loss bilinear bmm conv2d conv2d_transpose conv3d
    conv3d_transpose cross cross_entropy_with_softmax depthwise_conv2d dist divide dot dropout
    elementwise_pow embedding flash_attn fmax fmin gather gather_nd group_norm huber_loss
    index_add index_select instance_norm kldiv_loss kron layer_norm lerp matmul maximum minimum
    multiply mv nll_loss prelu put_along_axis remainder rms_norm scatter scatter_nd_add
    sigmoid_cross_entropy_with_logits subtract swiglu take_along_axis where""".split()  # noqa: SIM905
)

_parameters: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


@functools.cache
def track_parameters() -> None:
    """A parameter's own node takes no hook, so its gradient is read after the pass."""

    def remember(parameter: Any, /, *_: Any, **__: Any) -> Watch:
        if (yield).error is None:
            _parameters[id(parameter)] = parameter

    watch(module("base.framework").EagerParamBase, "__init__", remember)


def _statistics(tensor: Any) -> Statistics | None:
    import numpy

    if tensor is None or not tensor._is_initialized():
        return None
    if not (tensor.is_dense() or tensor.is_selected_rows()):
        return None
    description = tensor_description(tensor.shape, tensor.dtype)
    values = tensor.numpy()
    if values.dtype == numpy.uint16:  # How numpy holds bfloat16.
        values = (values.astype(numpy.uint32) << 16).view(numpy.float32)
    with numpy.errstate(all="ignore"):
        magnitudes = numpy.abs(values).astype(numpy.float64)
        return {
            "shape": description["shape"],
            "dtype": description["dtype"],
            "norm": float(numpy.sqrt(numpy.square(magnitudes).sum())),
            "nan_count": int(numpy.isnan(magnitudes).sum()),
            "inf_count": int(numpy.isinf(magnitudes).sum()),
        }


def _is_finite(statistics: Statistics | None) -> bool:
    return not statistics or not (statistics["nan_count"] or statistics["inf_count"])


def _flat(slots: list[Any]) -> list[Any]:
    return [tensor for slot in slots for tensor in (slot if isinstance(slot, list) else [slot])]


def can_hook(op: str | None, inputs: int) -> bool:
    return op is not None and (inputs <= 1 or op in _TAKE_NO_LIST)


def hook_node(native: Any, measured: list[Statistics], **where: object) -> Any:
    """Adds each gradient that the node produces. Returns what removes the hook."""

    def hook(produced: list[Any], received: list[Any]) -> list[Any]:
        try:
            with Untraced():
                for slot, statistics in enumerate(map(_statistics, _flat(produced))):
                    if statistics:
                        origin = None
                        if not _is_finite(statistics):
                            origin = all(_is_finite(_statistics(t)) for t in _flat(received))
                        measured.append({**where, **statistics, "slot": slot, "is_origin": origin})
        except Exception as error:
            recorder.report_failure("measuring a gradient", error)
        return [None if isinstance(slot, list) and not slot else slot for slot in produced]

    return native._register_post_hook(hook)


def of_parameters() -> list[Statistics]:
    found = (
        (parameter.name, _statistics(parameter._grad_ivar())) for parameter in _parameters.values()
    )
    return [{**statistics, "parameter": name} for name, statistics in found if statistics]
