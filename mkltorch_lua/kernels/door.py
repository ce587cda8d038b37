"""Receives kernel calls from `_backend/numpy/init.lua` and turns their tensors into arrays."""

import ctypes
import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mkltorch_lua.values.arrays import parse

Array = NDArray[Any]

_TENSOR, _NEGATIVE_ZERO = b"\0", b"\1"

# One buffer over the whole address space makes an array five times faster than an
# `__array_interface__` does. It starts past zero, because a buffer may not be null.
_ORIGIN = 8
_MEMORY = memoryview((ctypes.c_char * (1 << 56)).from_address(_ORIGIN))


def _decode(value: object) -> object:
    if not isinstance(value, bytes):
        return value
    if not value.startswith(_TENSOR):
        return -0.0 if value == _NEGATIVE_ZERO else value.decode()
    geometry, _, address = value.rpartition(b"@")
    dtype, shape, strides = parse(geometry[1:])
    if not shape:
        return np.empty(0, dtype)
    return np.ndarray(shape, dtype, _MEMORY, int(address) - _ORIGIN, strides)


def _encode(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_encode, value))
    return value.item() if isinstance(value, np.generic) else value


@cache
def _kernel(target: bytes) -> Callable[..., object]:
    module, _, name = target.decode().rpartition(".")
    kernel: Callable[..., object] = getattr(
        importlib.import_module(f".{module}", __package__), name
    )
    return kernel


def call(target: bytes, *arguments: object) -> object:
    """Run the kernel `module.name`. Its arrays are valid only during the call."""
    # Infinities and NaN are results in Torch7, not warnings.
    with np.errstate(all="ignore"):
        return _encode(_kernel(target)(*map(_decode, arguments)))
