"""Matrix products for `_ops/blas.lua`. No result overlaps an operand."""

import numpy as np

from .door import Array


def _packed(operand: Array) -> Array:
    """Copy what numpy would otherwise multiply with its slow loop instead of its BLAS."""
    inner = operand.strides[-2:]
    if operand.ndim == 1 or (operand.itemsize in inner and 0 not in inner):
        return operand
    return np.ascontiguousarray(operand)


def product(result: Array, beta: float, alpha: float, left: Array, right: Array) -> None:
    """Set result to beta * result + alpha * left @ right; with beta = 0 it is not read."""
    left, right = _packed(left), _packed(right)
    in_place = beta == 0 and result.flags.c_contiguous
    term = np.matmul(left, right, out=result if in_place else None)
    if alpha != 1:
        term *= alpha
    if beta != 0:
        if beta != 1:
            result *= beta
        result += term
    elif not in_place:
        result[...] = term


def add_outer(result: Array, alpha: float, left: Array, right: Array) -> None:
    """Add alpha times the outer product of two vectors."""
    result += np.multiply.outer(alpha * left, right)
