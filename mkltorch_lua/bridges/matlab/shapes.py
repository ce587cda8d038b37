"""What `matio` makes of MATLAB's values, in every version of the file. None stands for nil."""

import sys

import numpy as np

from mkltorch_lua.values.arrays import Array


def characters(codes: Array, as_strings: bool) -> Array | bytes:
    """Text becomes UTF-8, in MATLAB's order of elements."""
    units = codes.ravel("F").astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    text = units.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
    if as_strings:
        return text
    shape = codes.shape if len(text) == codes.size else (1, len(text))
    return np.frombuffer(text, np.int8).reshape(shape, order="F")


def structs(records: list[dict[str, object]], shape: tuple[int, ...]) -> object:
    """One struct is a table, and an array of them is nested by dimension, rows first."""
    if len(records) < 2:
        return records[0] if records else []
    return np.array(records, object).reshape(shape, order="F").tolist()


def unsupported(kind: str) -> object:
    print(f"Unsupported variable type: {kind}", file=sys.stderr, flush=True)
    return None
