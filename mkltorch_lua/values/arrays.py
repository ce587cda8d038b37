"""Arrays as tensors and tensors as arrays, over the same memory. See `_ops/ndarrays.lua`.

Either crosses as its owner (an object that keeps the memory alive), its geometry (such as
`f4 2,3 3,1`: the type, the sizes, and the strides in elements) and its address.
"""

import sys
import warnings
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_Sizes = tuple[int, ...]

_CODES = ("u1", "i1", "i2", "i4", "i8", "f2", "f4", "f8")


class _Memory:
    """The base of an array over a tensor."""

    __slots__ = ("__array_interface__", "owner")

    def __init__(self, owner: object, interface: dict[str, object]) -> None:
        self.owner = owner
        self.__array_interface__ = interface


@lru_cache(maxsize=4096)
def parse(geometry: bytes) -> tuple[np.dtype[Any], _Sizes, _Sizes]:
    """Return the dtype, the shape and the strides in bytes that a geometry stands for."""
    code, sizes, strides = geometry.decode().split(" ")
    dtype = np.dtype(code)
    shape = tuple(int(size) for size in sizes.split(",") if size)
    return dtype, shape, tuple(int(step) * dtype.itemsize for step in strides.split(",") if step)


def from_lua(owner: object, geometry: bytes, address: int) -> Array:
    """Return the array for the results of `arrays.export`. It outlives the Lua state."""
    dtype, shape, strides = parse(geometry)
    if not shape:
        return np.empty(0, dtype)
    interface = {
        "version": 3,
        "typestr": dtype.str,
        "shape": shape,
        "strides": strides,
        "data": (address, False),
    }
    return np.asarray(_Memory(owner, interface))


def _element_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    code = "u1" if dtype.kind == "b" else f"{dtype.kind}{dtype.itemsize}"
    if code not in _CODES:
        names = ", ".join(np.dtype(code).name for code in _CODES)
        raise TypeError(f"Torch7 has no tensor of {dtype}; use astype() to get bool, {names}")
    return np.dtype(code)


@lru_cache(maxsize=4096)
def _geometry(dtype: np.dtype[Any], shape: _Sizes, strides: _Sizes) -> bytes | None:
    """None if no tensor has such elements and strides."""
    if dtype != _element_type(dtype):
        return None
    steps: list[int] = []
    packed = 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        # numpy leaves the stride of a dimension of one element arbitrary.
        step, remainder = divmod(stride, dtype.itemsize) if size > 1 else (packed, 0)
        if step < 0 or remainder:
            return None
        steps.insert(0, step)
        packed *= size
    sizes = ",".join(map(str, shape)) if packed else ""
    return f"{dtype.kind}{dtype.itemsize} {sizes} {','.join(map(str, steps))}".encode()


def to_lua(array: Array) -> tuple[object, bytes, int, int]:
    """Return the arguments of `arrays.import`, for a copy if the array cannot be shared.

    The last is the size of the owner in bytes, or 0 if its memory came from Lua.
    """
    if array.ndim == 0:
        array = array.reshape(1)
    geometry = _geometry(array.dtype, array.shape, array.strides)
    flags = array.flags
    if geometry is None or not (flags.writeable and flags.aligned):
        return to_lua(np.array(array, _element_type(array.dtype), order="C"))
    root = array
    while isinstance(root.base, np.ndarray):
        root = root.base
    address = array.ctypes.data
    # Otherwise each round trip would add a link to a chain of owners.
    if isinstance(root.base, _Memory):
        return root.base.owner, geometry, address, 0
    return root, geometry, address, root.nbytes


def is_pytorch(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _resolved(tensor: Any) -> Any:
    """A PyTorch tensor whose memory holds its values, in a type that numpy has."""
    tensor = tensor.resolve_conj().resolve_neg()
    has_equal = str(tensor.dtype) in ("torch.float16", "torch.float32", "torch.float64")
    # float32 holds every bfloat16 and float8 exactly.
    return tensor.float() if tensor.is_floating_point() and not has_equal else tensor


def _writeable(array: Array) -> Array:
    """Before 2.2.5, numpy takes everything from DLPack for read-only, and we would copy it."""
    if array.flags.writeable:
        return array
    interface = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))


def from_dlpack(value: Any) -> Array:
    """Return another library's tensor as an array, sharing its memory where that is possible."""
    try:
        if is_pytorch(value):
            return _writeable(np.from_dlpack(_resolved(value)))
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, ValueError) as error:
        traits = ", ".join(
            f"{name} {getattr(value, name)}"
            for name in ("dtype", "device", "layout")
            if hasattr(value, name)
        )
        raise BufferError(f"cannot read this {type(value).__name__} ({traits}): {error}") from error


def warn_outgrown(size: int, count: int) -> None:
    """Say that Lua is moving an array's tensor to larger memory, which the array cannot follow."""
    warnings.warn(
        f"Lua grew an array of {size} elements to {count}, so the array no longer sees what is "
        "written; as a result, pass np.empty(0) or an array of the right shape",
        RuntimeWarning,
        stacklevel=1,
    )


def fill(empty: Any, result: Array) -> None:
    """Give an empty array or PyTorch tensor the sizes and values that Lua gave its tensor."""
    try:
        if is_pytorch(empty):
            empty.resize_(result.shape).copy_(sys.modules["torch"].from_numpy(result))
        elif isinstance(empty, np.ndarray) and empty.flags.writeable and empty.flags.owndata:
            # Views of it have no elements either, so none can be left dangling.
            empty.resize(result.shape, refcheck=False)
            empty[...] = result
        else:
            raise ValueError("it cannot be resized")
    except (RuntimeError, ValueError) as error:
        raise ValueError(
            f"Lua wrote a result of shape {result.shape} to an empty {type(empty).__name__}, but "
            f"{error}; pass np.empty(0), or an array of that shape"
        ) from error
