"""HDF5 files through h5py, for `lua/hdf5`.

Lua names an object by its file's number and its path. Both are plain values, so an open file
can be handed to another thread's runtime.
"""

import itertools
import os
import secrets
from typing import Any

import numpy as np

from mkltorch_lua.host import extras
from mkltorch_lua.values import arrays

h5py = extras.require("h5py", "hdf5")

_TENSORS = {
    "b1": "Byte",
    "u1": "Byte",
    "i1": "Char",
    "i2": "Short",
    "i4": "Int",
    "i8": "Long",
    "f2": "Float",
    "f4": "Float",
    "f8": "Double",
}
_MOST_KEPT_OPEN = 256
_MOST_BYTES_SCANNED = 2**28

# The random start keeps a number that another process saved from naming a file of this one.
_numbers = itertools.count(secrets.randbits(48))


class _File:
    def __init__(self, handle: Any) -> None:
        self.handle = handle
        # A dataset's chunk cache lasts only as long as the dataset is open.
        self._open: dict[bytes, Any] = {}
        self._signed: dict[tuple[bytes, int], str] = {}

    def find(self, path: bytes) -> Any:
        found = self._open.get(path)
        if found is None:
            if path not in self.handle:
                raise LookupError(f"hdf5: no such child '{_text(path)}' in {self.handle.filename}")
            if len(self._open) >= _MOST_KEPT_OPEN:
                self._open.clear()
            found = self._open[path] = self.handle[path]
        return found

    def code(self, path: bytes) -> str:
        """The numpy type, such as `i4`, that every part of a dataset is read as."""
        dataset = self.find(path)
        kind, width = dataset.dtype.kind, dataset.dtype.itemsize
        if kind != "u" or width == 1:
            return f"{kind}{width}"
        key = path, dataset.size or 0
        if key not in self._signed:
            self._signed[key] = f"i{width if width == 8 or _fits_signed(dataset) else 2 * width}"
        return self._signed[key]


def _fits_signed(dataset: Any) -> bool:
    """Whether unsigned numbers are known to keep their values in Torch7's type of equal width."""
    if not dataset.size:
        return True
    limit = 2 ** (8 * dataset.dtype.itemsize - 1)
    return bool(dataset.nbytes <= _MOST_BYTES_SCANNED and dataset[()].max() < limit)


_files: dict[int, _File] = {}


def _text(path: bytes) -> str:
    return path.decode(errors="replace")


def _file(number: int) -> _File:
    if number not in _files:
        raise ValueError("hdf5: the file is closed")
    return _files[number]


def _writable(number: int) -> _File:
    file = _file(number)
    if file.handle.mode == "r":
        raise OSError(f"hdf5: {file.handle.filename} is open for reading only")
    return file


def open_file(name: bytes, mode: bytes) -> tuple[int, bytes]:
    """Return the file's number and its absolute path."""
    path = os.path.abspath(os.path.expanduser(name))
    try:
        handle = h5py.File(path, mode.decode())
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise OSError(
            f"hdf5: cannot open <{_text(name)}> in mode {_text(mode)}: {reason}"
        ) from None
    number = next(_numbers)
    _files[number] = _File(handle)
    return number, path


def close(number: int) -> None:
    if file := _files.pop(number, None):
        file.handle.close()


def is_group(number: int, path: bytes) -> bool:
    return isinstance(_file(number).find(path), h5py.Group)


def identity(number: int, path: bytes) -> bytes:
    """The same for all the links to one object."""
    return b"%d" % hash(_file(number).find(path))


def children(number: int, path: bytes) -> bytes:
    """The names of the groups and datasets in a group, each followed by a slash."""
    group = _file(number).find(path)
    wanted = (h5py.Group, h5py.Dataset)
    return b"".join(name + b"/" for name in group.id if isinstance(group.get(name), wanted))


def shape(number: int, path: bytes) -> tuple[int, ...]:
    """The number of dimensions, then their sizes."""
    sizes = _file(number).find(path).shape or ()
    return len(sizes), *sizes


def element_type(number: int, path: bytes) -> bytes:
    """`string`, or the name of a tensor type such as `Float`."""
    dtype = _file(number).find(path).dtype
    if h5py.check_string_dtype(dtype):
        return b"string"
    name = _TENSORS.get(_file(number).code(path))
    if name is None:
        raise TypeError(f"hdf5: '{_text(path)}' holds {dtype}, which no tensor can hold")
    return name.encode()


def _signed(values: arrays.Array, code: str, path: bytes) -> arrays.Array:
    if values.max(initial=0) > np.iinfo(code).max:
        raise OverflowError(
            f"hdf5: '{_text(path)}' holds {values.max()}, too large for a {_TENSORS[code]}"
        )
    return values.view(code) if np.dtype(code).itemsize == values.itemsize else values.astype(code)


def _selection(bounds: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(map(slice, bounds[::2], bounds[1::2]))


def read(number: int, path: bytes, *bounds: int) -> tuple[object, bytes, int, int]:
    """Read all, or from a start to a stop in each dimension, into the memory of a new tensor."""
    dataset = _file(number).find(path)
    if dataset.shape is None:
        return arrays.to_lua(np.empty(0))
    selection = _selection(bounds)
    sizes = [part.stop - part.start for part in selection] or dataset.shape
    dtype = dataset.dtype
    values = np.empty(sizes, "f4" if dtype.char == "e" else dtype.newbyteorder("="))
    if values.size:
        dataset.read_direct(values, selection or None)
    if dtype.kind == "u" and dtype.itemsize > 1:
        values = _signed(values, _file(number).code(path), path)
    elif dtype.kind == "f" and np.isnan(values.max(initial=0)):
        # LuaJIT would take some NaNs for pointers.
        values[np.isnan(values)] = np.nan
    return arrays.to_lua(values)


def read_strings(number: int, path: bytes, *bounds: int) -> bytes:
    """Each string after its length and a colon."""
    dataset = _file(number).find(path)
    values = np.asarray(b"" if dataset.shape is None else dataset[_selection(bounds)], object)
    return b"".join(b"%d:%s" % (len(value), value) for value in values.flat)


def make_group(number: int, path: bytes) -> None:
    handle = _writable(number).handle
    if not isinstance(handle.get(path), h5py.Group):
        check_free(number, path)
        handle.create_group(path)


def check_free(number: int, path: bytes) -> None:
    handle = _writable(number).handle
    if path in handle:
        raise ValueError(f"hdf5: '{_text(path)}' already exists in {handle.filename}")


def write(number: int, path: bytes, chunks: bytes, deflate: int | None, *tensor: Any) -> None:
    """Make a dataset. `chunks` holds sizes between spaces; a chunked dataset can be appended to."""
    handle, values = _writable(number).handle, arrays.from_lua(*tensor)
    options: dict[str, object] = {"compression_opts": deflate}
    if deflate is not None:
        options["compression"] = "gzip"
    if chunks:
        sizes = zip(chunks.split(), values.shape, strict=True)
        options["chunks"] = tuple(max(1, min(int(chunk), size)) for chunk, size in sizes)
        options["maxshape"] = (None, *values.shape[1:])
    handle.create_dataset(path, data=values, **options)


def check_append(number: int, path: bytes, *tensor: Any) -> None:
    dataset, values = _writable(number).find(path), arrays.from_lua(*tensor)
    problem = None
    if not isinstance(dataset, h5py.Dataset) or not dataset.shape:
        problem = "it is not a dataset with rows"
    elif dataset.shape[1:] != values.shape[1:]:
        problem = f"its size is {dataset.shape} and the tensor's is {values.shape}"
    elif (dataset.maxshape[0] or np.inf) < len(dataset) + len(values):
        problem = "it cannot grow; write it with DataSetOptions:setChunked"
    elif dataset.dtype.kind != "f":
        with np.errstate(invalid="ignore"):
            if not np.array_equal(values.astype(dataset.dtype), values):
                problem = f"it holds {dataset.dtype}, which would change the tensor's values"
    if problem:
        raise ValueError(f"hdf5: cannot append to '{_text(path)}': {problem}")


def append(number: int, path: bytes, *tensor: Any) -> None:
    dataset, values = _writable(number).find(path), arrays.from_lua(*tensor)
    rows = len(dataset)
    dataset.resize(rows + len(values), axis=0)
    try:
        dataset[rows:] = values
    except BaseException:
        dataset.resize(rows, axis=0)
        raise


def flush(number: int) -> None:
    _file(number).handle.flush()
