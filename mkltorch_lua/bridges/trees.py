"""Nested lists and dicts of arrays, to and from Lua's tables. See `_standins/_trees.lua`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mkltorch_lua.values import arrays

Steps = Iterator[tuple[object, ...]]


def _holdable(array: arrays.Array) -> arrays.Array:
    """Torch7 has no unsigned type but bytes: use the signed one, or a wider if values need it."""
    if array.dtype.kind != "u" or array.itemsize == 1:
        return array
    for width in (array.itemsize, min(2 * array.itemsize, 8)):
        if array.max(initial=0) <= np.iinfo(f"i{width}").max:
            return array.astype(f"i{width}")
    raise OverflowError(f"{array.max()} is too large for a LongTensor")


def walk(value: object, key: object = None) -> Steps:
    """Each value's key and kind, then its contents; a table's are its number of entries."""
    if isinstance(value, dict | list):
        yield key, b"table", len(value)
        for name, entry in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from walk(entry, name.encode() if isinstance(name, str) else name)
    elif isinstance(value, np.ndarray):
        yield key, b"tensor", *arrays.to_lua(_holdable(value))
    else:
        yield key, b"plain", value


def step(steps: Steps) -> tuple[object, ...]:
    return next(steps)


def new() -> dict[bytes, object]:
    return {}


def put(table: dict[bytes, object], key: bytes, value: object) -> None:
    table[key] = value


def array(*tensor: Any) -> arrays.Array:
    return arrays.from_lua(*tensor)
