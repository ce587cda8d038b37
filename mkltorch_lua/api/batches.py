"""What a `Model` takes and gives: arrays, alone or in nests of lists and dicts."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from mkltorch_lua.export.calls import each, leaves
from mkltorch_lua.host import extras
from mkltorch_lua.host.errors import LuaError
from mkltorch_lua.values.arrays import from_dlpack, is_pytorch

Result = TypeVar("Result")


def _is_tensor(value: object) -> bool:
    return hasattr(type(value), "__dlpack__") and getattr(value, "ndim", 1) > 0


def _is_table(value: object) -> bool:
    """A list of arrays is a table of tensors; a list of numbers is one tensor."""
    if not isinstance(value, list | tuple) or not value:
        return False
    return _is_tensor(value[0]) or isinstance(value[0], Mapping) or _is_table(value[0])


def cast(value: Any, dtype: np.dtype[Any], keeps_integers: bool = False) -> Any:
    """Always a copy, because in-place layers write to their input."""
    if isinstance(value, Mapping):
        return {key: cast(item, dtype, keeps_integers) for key, item in value.items()}
    if _is_table(value):
        return [cast(item, dtype, keeps_integers) for item in value]
    if is_pytorch(value):
        value = value.detach()
    is_foreign = hasattr(type(value), "__dlpack__") and not isinstance(value, np.ndarray)
    array = from_dlpack(value) if is_foreign else np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"a network takes arrays of real numbers, not of {array.dtype}")
    if array.size == 0:
        raise ValueError(f"a network cannot take an empty array, of shape {array.shape}")
    if keeps_integers and array.dtype.kind != "f":
        whole = np.uint8 if array.dtype in (bool, np.uint8) else np.int64
        return np.array(array, whole, order="C", ndmin=1)
    # A float would round a large index to its neighbour.
    if array.dtype.kind in "iu" and int(array.max()) > 2 ** (np.finfo(dtype).nmant + 1):
        return np.array(array, np.int64, order="C", ndmin=1)
    return np.array(array, dtype, order="C", ndmin=1)


def feed(
    run: Callable[[Any], Result], arguments: tuple[object, ...], dtype: np.dtype[Any]
) -> Result:
    """Call `run` with the network's input. Several arguments make a table.

    Most networks take indices and pixels in their own type. One that refuses those gets them as
    `LongTensor` and `ByteTensor`.
    """

    def given(keeps_integers: bool) -> Any:
        inputs = [cast(value, dtype, keeps_integers) for value in arguments]
        return inputs if len(inputs) > 1 else inputs[0]

    try:
        return run(given(keeps_integers=False))
    except LuaError as refusal:
        whole = given(keeps_integers=True)
        if all(array.dtype.kind == "f" for array in leaves(whole)):
            raise
        try:
            return run(whole)
        except LuaError:
            raise refusal from None


def copied(nest: Any) -> Any:
    return each(nest, lambda x: x.copy() if isinstance(x, np.ndarray) else x)


def as_tensors(nest: Any) -> Any:
    """PyTorch tensors over the memory of the nest's arrays."""
    torch = extras.require("torch", "export")
    return each(nest, lambda x: torch.from_numpy(x) if isinstance(x, np.ndarray) else x)
