"""The largest or smallest element of each row, with its position."""

import numpy as np

from mkltorch_lua.kernels.door import Array


def seek(reducer: str, x: Array, values: Array, indices: Array) -> None:
    """Reduce the last axis by 'max' or 'min'. The first NaN wins, or else the first extreme."""
    places = (np.argmax if reducer == "max" else np.argmin)(x, axis=-1, keepdims=True)
    values[...] = np.take_along_axis(x, places, axis=-1)
    indices[...] = places + 1
