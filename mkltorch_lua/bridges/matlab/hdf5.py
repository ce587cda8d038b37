"""Version 7.3, which is HDF5 with the dimensions reversed and MATLAB's classes as attributes."""

from typing import Any

import numpy as np

from mkltorch_lua.host import extras

from . import shapes

h5py = extras.require("h5py", "hdf5")


def _class_of(node: Any) -> str:
    name = node.attrs.get("MATLAB_class", "")
    return name.decode() if isinstance(name, bytes) else str(name)


def _holds_references(node: Any) -> bool:
    return isinstance(node, h5py.Dataset) and bool(h5py.check_ref_dtype(node.dtype))


def _referents(dataset: Any, as_strings: bool) -> list[object]:
    return [_convert(dataset.file[link], as_strings) for link in dataset[()].flat]


def _structs(group: Any, as_strings: bool) -> object:
    fields = dict(group)
    first = next(iter(fields.values()), None)
    # In an array of structs, each field is an array of references with no class of its own.
    if first is not None and _holds_references(first) and not _class_of(first):
        columns = [_referents(field, as_strings) for field in fields.values()]
        records = [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]
        return shapes.structs(records, first.shape[::-1])
    return {name: _convert(field, as_strings) for name, field in fields.items()}


def _convert(node: Any, as_strings: bool) -> object:
    kind = _class_of(node)
    if "MATLAB_sparse" in node.attrs:
        return shapes.unsupported("sparse")
    if node.attrs.get("MATLAB_object_decode"):
        return shapes.unsupported(kind)
    if isinstance(node, h5py.Group):
        return _structs(node, as_strings)
    if node.attrs.get("MATLAB_empty"):
        if kind == "char":
            return shapes.characters(np.empty(0), as_strings)
        if kind in ("cell", "struct"):
            return []
        return np.empty(0, np.uint8 if kind == "logical" else kind.replace("canonical empty", "d"))
    if _holds_references(node):
        return _referents(node, as_strings)
    if node.dtype.names:
        raise np.exceptions.ComplexWarning
    values = np.asarray(node[()]).T
    return shapes.characters(values, as_strings) if kind == "char" else values


def read(path: bytes, names: list[str] | None, as_strings: bool) -> dict[str, object]:
    with h5py.File(path, "r") as file:
        wanted = [name for name in file if name[0] != "#" and (not names or name in names)]
        return {name: _convert(file[name], as_strings) for name in wanted}
