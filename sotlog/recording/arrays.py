"""What is recorded of tensors and numpy values, without a device sync."""

import functools
from typing import Any

from sotlog.recording.limits import MAX_ARRAY_ITEMS

_TENSOR_PACKAGES = {"paddle", "torch", "mindspore", "jax", "jaxlib", "tensorflow", "cupy"}


class TracedTensor:
    """Stands in for a tensor that exists only inside a graph."""

    def __init__(self, shape: Any, dtype: object) -> None:
        self.shape, self.dtype = shape, dtype


@functools.lru_cache(maxsize=1024)
def array_family(cls: Any) -> str | None:
    if cls is TracedTensor:
        return "tensor"
    # By name, because sotlog must not import these packages.
    bases = {(str(base.__module__).partition(".")[0], base.__name__) for base in cls.__mro__}
    if ("numpy", "generic") in bases:
        return "numpy scalar"
    if ("numpy", "ndarray") in bases:
        return "numpy array"
    packages = {package for package, _ in bases}
    if packages & _TENSOR_PACKAGES and hasattr(cls, "shape") and hasattr(cls, "dtype"):
        return "tensor"
    return None


def dtype_name(dtype: object) -> str:
    return str(dtype).rpartition(".")[2].lower()


def tensor_description(shape: Any, dtype: object) -> dict[str, object]:
    sizes = [size if isinstance(size, int) else None for size in shape]
    return {"shape": sizes, "dtype": dtype_name(dtype)}


def array_stand_in(value: Any) -> object:
    """For orjson: what is recorded for a tensor or numpy's numbers. Else raises TypeError."""
    try:
        family = array_family(value.__class__)
        # Strings and objects may be of any size.
        if family is None or (family != "tensor" and value.dtype.kind in "OSTUV"):
            raise TypeError
        return array_value(value, family)
    except BaseException:  # Gives it the traceback that `pass_on` needs.
        raise


def array_value(value: Any, family: str) -> object:
    if family == "numpy scalar":
        item = value.item()
        # A long double's item is a long double again.
        return str(item) if type(item) is type(value) else item
    # An empty array may still have a billion rows.
    if family == "numpy array" and (value.size or sum(value.shape)) <= MAX_ARRAY_ITEMS:
        return value.tolist()
    return tensor_description(value.shape, value.dtype)
