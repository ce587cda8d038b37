"""numpy's files, for `npy4th`."""

import io
import os
import zipfile
from typing import Any

import numpy as np

from mkltorch_lua.values import arrays

from . import staging, trees


def _packed(array: arrays.Array) -> arrays.Array:
    return np.ascontiguousarray(array, np.float32 if array.dtype.char == "e" else None)


def _read(path: bytes, suffix: str) -> Any:
    try:
        with open(path, "rb") as file:
            if suffix == "npy":
                return np.lib.format.read_array(file)
            with np.lib.npyio.NpzFile(file) as archive:
                return dict(archive)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"cannot read <{os.fsdecode(path)}> as .{suffix}: {error}") from None


def load_array(path: bytes) -> trees.Steps:
    return trees.walk(_packed(_read(path, "npy")))


def load_archive(path: bytes) -> trees.Steps:
    return trees.walk({name: _packed(array) for name, array in _read(path, "npz").items()})


def save(path: bytes, array: arrays.Array, append: bool) -> None:
    if append and os.path.exists(path):
        old = _read(path, "npy")
        if (old.dtype, old.shape[1:]) != (array.dtype, array.shape[1:]):
            raise ValueError(
                f"cannot append {array.dtype} {array.shape} to <{os.fsdecode(path)}>, "
                f"which holds {old.dtype} {old.shape}"
            )
        array = np.concatenate([old, array])
    contents = io.BytesIO()
    np.save(contents, np.ascontiguousarray(array))
    staging.write(path, contents.getvalue())
