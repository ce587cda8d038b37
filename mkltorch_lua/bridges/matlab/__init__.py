"""MATLAB's files, for `matio`: scipy reads and writes versions 4 to 7, and h5py reads 7.3."""

import io
import os
import re
import warnings
import zlib
from typing import Any

import numpy as np

from mkltorch_lua.host import extras

from .. import staging, trees
from . import shapes

_io = extras.require("scipy.io", "scipy")
_HDF5_VERSION = 2


def _convert(value: Any, as_strings: bool) -> object:
    # Objects and function handles are subclasses of arrays, and sparse matrices are not arrays.
    if type(value) is not np.ndarray:
        return shapes.unsupported(type(value).__name__)
    if value.dtype.kind == "U":
        return shapes.characters(value.view(np.uint32), as_strings)
    entries = value.ravel("F")
    if value.dtype.names:
        records = [
            {name: _convert(entry[name], as_strings) for name in value.dtype.names}
            for entry in entries
        ]
        return shapes.structs(records, value.shape)
    if value.dtype.kind != "O":
        return value
    # This is how scipy gives a struct without fields.
    if value.size == 1 and entries[0] is None:
        return {}
    return [_convert(entry, as_strings) for entry in entries]


def _read(path: bytes, names: list[str] | None, as_strings: bool) -> dict[str, object]:
    with open(path, "rb") as file:
        if _io.matlab.matfile_version(file)[0] == _HDF5_VERSION:
            from . import hdf5

            return hdf5.read(path, names, as_strings)
        with warnings.catch_warnings():
            # scipy would drop the imaginary parts.
            warnings.simplefilter("error", np.exceptions.ComplexWarning)
            found = _io.loadmat(file, variable_names=names, mat_dtype=True, chars_as_strings=False)
    return {name: _convert(value, as_strings) for name, value in found.items() if name[:2] != "__"}


def load(path: bytes, as_strings: bool, *names: bytes) -> trees.Steps:
    """The named variables, or all. One that has no equal in Lua is `false`."""
    try:
        found = _read(path, [name.decode() for name in names] or None, as_strings)
    except np.exceptions.ComplexWarning:
        reason = "it holds complex numbers, which no tensor can; name the variables to load"
    except (_io.matlab.MatReadError, OSError, ValueError, TypeError, IndexError, zlib.error) as bad:
        reason = f"it is damaged, or not a MAT file ({bad})"
    else:
        return trees.walk({name: False if v is None else v for name, v in found.items()})
    raise ValueError(f"cannot read <{os.fsdecode(path)}>: {reason}")


def _name(key: bytes) -> str:
    if not re.fullmatch(rb"[!-^`-~][!-~]{0,62}", key):
        raise ValueError(f"'{key.decode(errors='replace')}' cannot be a name in a MAT file")
    return key.decode()


def _storable(value: object) -> object:
    if isinstance(value, dict):
        return {_name(key): _storable(entry) for key, entry in sorted(value.items())}
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, np.ndarray):
        return value
    return value if isinstance(value, bool) else np.float64(value)  # type: ignore[arg-type]


def save(path: bytes, variables: dict[bytes, object], compress: bool) -> None:
    contents = io.BytesIO()
    options = {"long_field_names": True, "do_compression": compress, "oned_as": "column"}
    _io.savemat(contents, _storable(variables), **options)
    staging.write(path, contents.getvalue())
