"""Evaluates the formulas of `_tensor/formula.lua`, a block at a time so as to stay in cache."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mkltorch_lua.kernels.door import Array

_BLOCK = 1 << 15

Step = tuple[str, tuple[float, ...]]


def _power(a: Array, b: Array) -> Any:
    return np.power(a, b) if a.dtype.kind == "f" else convert(np.float_power(a, b), a.dtype)


def _where(test: Array, a: Array, b: Array) -> Any:
    # numpy's own branches on each element.
    return np.where(test, a, b) if a.dtype.kind == "f" else b ^ (a ^ b) * (test != 0)


def _round(a: Array) -> Any:
    whole = np.trunc(a)
    return np.where(np.abs(a - whole) >= 0.5, whole + np.sign(a), whole)


def _shift(ufunc: np.ufunc) -> Callable[[Array, Array], Any]:
    def shift(a: Array, count: Array) -> Any:
        unsigned = a.astype(f"u{a.itemsize}").astype(np.uint64)
        places = count.astype(np.uint64) & (63 if a.itemsize == 8 else 31)
        return ufunc(unsigned, places).astype(a.dtype)

    return shift


_COMPARISONS: dict[str, np.ufunc] = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}

# Any other primitive has the same name in numpy.
_PRIMITIVES: dict[str, Callable[..., Any]] = _COMPARISONS | {
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "min": lambda a, b: np.where(a < b, a, b) if a.dtype.kind == "f" else np.minimum(a, b),
    "max": lambda a, b: np.where(a > b, a, b) if a.dtype.kind == "f" else np.maximum(a, b),
    "where": _where,
    "round": _round,
    "erf": np.vectorize(math.erf, otypes=[float]),
    "pow": _power,
    "band": np.bitwise_and,
    "bor": np.bitwise_or,
    "bxor": np.bitwise_xor,
    "lshift": _shift(np.left_shift),
    "rshift": _shift(np.right_shift),
}

_REDUCERS: dict[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


def convert(values: Array, dtype: np.dtype[Any]) -> Array:
    """Cast as C does on x86: to a narrow integer by way of `int`, to half by way of `float`."""
    if values.dtype.kind == "f" and dtype.kind in "iu" and dtype.itemsize < 4:
        values = values.astype(np.int32)
    elif dtype == np.float16 and values.dtype != dtype:
        values = values.astype(np.float32)
    elif values.dtype == np.float16 and dtype != np.float16:
        # Widening keeps a NaN's payload, which LuaJIT would take for an object.
        values = np.where(np.isnan(values), np.float16("nan"), values)
    return values.astype(dtype, copy=False)


@lru_cache(maxsize=1024)
def _parse(text: str) -> list[Step]:
    lines = (line.split() for line in text.split(";"))
    return [(op, tuple(map(float, details))) for op, *details in lines]


def _evaluate(
    steps: list[Step], dtype: np.dtype[Any], inputs: Sequence[Array], scalars: Sequence[float]
) -> Array:
    values: list[Array] = []
    for op, details in steps:
        if op == "input":
            value = inputs[int(details[0]) - 1]
        elif op in ("scalar", "constant"):
            value = np.array(details[0] if op == "constant" else scalars[int(details[0]) - 1])
        else:
            function = _PRIMITIVES.get(op) or getattr(np, op)
            value = np.asarray(function(*(values[int(position) - 1] for position in details)))
        values.append(convert(value, dtype))
    return values[-1]


def _blocks(shape: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
    inner = math.prod(shape[1:])
    if inner <= _BLOCK:
        rows = _BLOCK // inner
        yield from ((slice(start, start + rows),) for start in range(0, shape[0], rows))
    else:
        for row in range(shape[0]):
            yield from ((slice(row, row + 1), *rest) for rest in _blocks(shape[1:]))


def _align(arrays: Sequence[Array]) -> list[Array]:
    """Give all the arrays one shape. Only later ones are copied, and only if they must be."""
    strided = (array for array in arrays if not array.flags.c_contiguous)
    shape = next(strided, arrays[0].ravel() if arrays[0].flags.c_contiguous else arrays[0]).shape
    return [array.reshape(shape) for array in arrays]


def _split(arguments: Sequence[Any]) -> tuple[list[Array], list[float]]:
    count = sum(isinstance(argument, np.ndarray) for argument in arguments)
    return list(arguments[:count]), list(arguments[count:])


def map_(text: str, *arguments: Any) -> None:
    """Write a formula's value to the first array, given the other arrays and the scalars."""
    arrays, scalars = _split(arguments)
    result, *inputs = _align(arrays)
    steps, dtype = _parse(text), (inputs or [result])[0].dtype
    for block in _blocks(result.shape):
        value = _evaluate(steps, dtype, [array[block] for array in inputs], scalars)
        result[block] = convert(value, result.dtype)


def _group_axes(arrays: list[Array], groups: int) -> tuple[list[Array], int]:
    """Return the arrays with one shape, and how many leading axes count the groups."""
    shape = arrays[0].shape
    for leading in range(len(shape) + 1):
        if math.prod(shape[:leading]) == groups:
            return [array.reshape(shape) for array in arrays], leading
    return [array.reshape(groups, -1) for array in arrays], 1


def fold(text: str, reducer: str, result: Array | None, *arguments: Any) -> Any:
    """Reduce a formula over consecutive groups, one for each element of `result`, or over all."""
    inputs, scalars = _split(arguments)
    inputs, leading = _group_axes(inputs, 1 if result is None else result.size)
    steps, dtype, shape = _parse(text), inputs[0].dtype, inputs[0].shape
    ufunc, axes = _REDUCERS[reducer], tuple(range(leading, len(shape)))
    wide = np.dtype(np.float64 if dtype.kind == "f" else np.int64)
    totals = np.empty(shape[:leading] + (1,) * len(axes), wide)
    for block in _blocks(shape) if len(steps) > 1 else [(slice(0, None),)]:
        value = _evaluate(steps, dtype, [array[block] for array in inputs], scalars)
        value = np.broadcast_to(value, inputs[0][block].shape)
        part = ufunc.reduce(value, axes, wide, keepdims=True)
        starts_group = not any(piece.start for piece in block[leading:])
        totals[block[:leading]] = part if starts_group else ufunc(totals[block[:leading]], part)
    if result is None:
        return float(totals.item())
    result[...] = convert(totals.reshape(result.shape), result.dtype)
    return None
