"""Sorts the rows that have only one possible order; `_kernel/rank.lua` does the others."""

import numpy as np

from mkltorch_lua.kernels.door import Array


def sort(x: Array, values: Array, indices: Array, ambiguous: Array, descending: bool) -> None:
    """Sort along the last axis, and flag in `ambiguous` each row that has a tie or a NaN."""
    order = np.argsort(x)
    ordered = np.sort(x)
    ambiguous[...] = ~(ordered[..., :-1] < ordered[..., 1:]).all(axis=-1).ravel()
    direction = -1 if descending else 1
    values[...] = ordered[..., ::direction]
    np.add(order[..., ::direction], 1, out=indices)
