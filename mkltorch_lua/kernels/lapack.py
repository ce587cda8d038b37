"""LAPACK's routines on numpy alone, with the conventions of `_ops/lapack.lua`.

Each overwrites its arrays, and returns 0 or the place, from 1, where it failed.
"""

import numpy as np

from .door import Array


def _first_zero(triangular: Array) -> int:
    zeros = np.flatnonzero(triangular.diagonal() == 0)
    return int(zeros[0]) + 1 if zeros.size else 0


def _substitute(lower: Array, b: Array, *, unit: bool = False) -> None:
    """Solve a lower triangular system in place, by halves so that products do the work."""
    half = len(lower) // 2
    if half:
        _substitute(lower[:half, :half], b[:half], unit=unit)
        b[half:] -= lower[half:, :half] @ b[:half]
        _substitute(lower[half:, half:], b[half:], unit=unit)
    elif not unit:
        b /= lower[0, 0]


def _substitute_back(upper: Array, b: Array, *, unit: bool = False) -> None:
    flipped = b[::-1].copy()
    _substitute(upper[::-1, ::-1].copy(), flipped, unit=unit)
    b[::-1] = flipped


def _eliminate(a: Array, b: Array, first: int, last: int) -> None:
    """Factorise a range of columns into L and U, swapping the same rows in a and b."""
    middle = (first + last) // 2
    if middle == first:
        pivot = first + int(np.abs(a[first:, first]).argmax())
        for matrix in (a, b):
            matrix[[first, pivot]] = matrix[[pivot, first]]
        if a[first, first] != 0:
            a[last:, first] /= a[first, first]
        return
    left, right = slice(first, middle), slice(middle, last)
    _eliminate(a, b, first, middle)
    _substitute(a[left, left], a[left, right], unit=True)
    a[middle:, right] -= a[middle:, left] @ a[left, right]
    _eliminate(a, b, middle, last)


def gesv(a: Array, b: Array) -> int:
    """Solve a x = b into b, and leave the LU factors in a."""
    _eliminate(a, b, 0, len(a))
    _substitute(a, b, unit=True)
    _substitute_back(a, b)
    return _first_zero(a)


def getri(a: Array) -> int:
    """Invert a."""
    inverse = np.eye(len(a), dtype=a.dtype)
    info = gesv(a, inverse)
    a[...] = inverse
    return info


def trtrs(a: Array, b: Array, triangle: str, transpose: str, diagonal: str) -> int:
    """Solve a triangular system into b."""
    is_lower = (triangle == "L") == (transpose == "N")
    solve = _substitute if is_lower else _substitute_back
    solve(a if transpose == "N" else a.T, b, unit=diagonal == "U")
    return 0 if diagonal == "U" else _first_zero(a)


def geqrf(a: Array, tau: Array) -> int:
    """Leave R and the Householder reflectors in a, and their scales in tau."""
    a.T[...], tau[...] = np.linalg.qr(a, mode="raw")
    return 0


def ormqr(a: Array, tau: Array, c: Array, side: str, transpose: str) -> int:
    """Multiply c by the Q whose reflectors are in a."""
    target = c if side == "L" else c.T
    order = range(len(tau))
    for i in reversed(order) if (side == "L") == (transpose == "N") else order:
        direction = a[i:, i].copy()
        direction[0] = 1
        target[i:] -= np.multiply.outer(tau[i] * direction, direction @ target[i:])
    return 0


def orgqr(a: Array, tau: Array) -> int:
    """Replace the reflectors in a with the columns of their Q."""
    q = np.eye(len(a), len(tau), dtype=a.dtype)
    ormqr(a, tau, q, "L", "N")
    a[:, : len(tau)] = q
    return 0


def gels(a: Array, b: Array) -> int:
    """Put the least-squares or least-norm solution in b, which has room for either."""
    if not a.any():
        b[...] = 0
        return 0
    rank = min(a.shape)
    tall = a if len(a) >= a.shape[1] else a.T
    tau = np.empty(rank, a.dtype)
    geqrf(tall, tau)
    if tall is a:
        ormqr(tall, tau, b, "L", "T")
        _substitute_back(tall[:rank], b[:rank])
    else:
        _substitute(tall[:rank].T, b[:rank])
        ormqr(tall, tau, b, "L", "N")
    return _first_zero(a)


def syev(a: Array, values: Array, job: str, triangle: str) -> int:
    """Find the eigenvalues of a symmetric matrix, and for job V put its eigenvectors in a."""
    try:
        if job == "V":
            values[...], a[...] = np.linalg.eigh(a, "U" if triangle == "U" else "L")
        else:
            values[...] = np.linalg.eigvalsh(a, "U" if triangle == "U" else "L")
    except np.linalg.LinAlgError:
        return 1
    return 0


def geev(a: Array, real: Array, imaginary: Array, vectors: Array, job: str) -> int:
    """Find eigenvalues. A conjugate pair's two columns are its vector's real and imaginary part."""
    try:
        if job == "V":
            values, found = np.linalg.eig(a)
            vectors[...] = np.where(values.imag < 0, -found.imag, found.real)
        else:
            values = np.linalg.eigvals(a)
    except np.linalg.LinAlgError:
        return 1
    real[...], imaginary[...] = values.real, values.imag
    return 0


def gesvd(a: Array, u: Array, values: Array, vt: Array, job: str) -> int:
    """Find the singular value decomposition: all the vectors for job A."""
    try:
        u[...], values[...], vt[...] = np.linalg.svd(a, full_matrices=job == "A")
    except np.linalg.LinAlgError:
        return 1
    return 0


def _lower(a: Array, triangle: str) -> Array:
    return a if triangle == "L" else a.T


def _cholesky_column(lower: Array, j: int) -> None:
    lower[j:, j] -= lower[j:, :j] @ lower[j, :j]
    lower[j, j] = np.sqrt(lower[j, j])
    lower[j + 1 :, j] /= lower[j, j]


def potrf(a: Array, triangle: str) -> int:
    """Replace one triangle with its Cholesky factor."""
    lower = _lower(a, triangle)
    for j in range(len(a)):
        _cholesky_column(lower, j)
        if not lower[j, j] > 0:
            return j + 1
    return 0


def pstrf(a: Array, pivots: Array, triangle: str, tolerance: float) -> int:
    """Find the Cholesky factor, taking the largest remaining diagonal element first."""
    lower = _lower(a, triangle)
    lower[...] = np.tril(lower) + np.tril(lower, -1).T
    pivots[...] = np.arange(1, len(a) + 1)
    if tolerance < 0:
        tolerance = len(a) * float(np.finfo(a.dtype).eps) / 2 * a.diagonal().max()
    for j in range(len(a)):
        remaining = lower.diagonal()[j:] - np.square(lower[j:, :j]).sum(axis=1)
        if not remaining.max() > (tolerance if j else 0):
            return 1
        best = j + int(remaining.argmax())
        for rows in (lower, lower.T, pivots):
            rows[[j, best]] = rows[[best, j]]
        _cholesky_column(lower, j)
    return 0


def potrs(a: Array, b: Array, triangle: str) -> int:
    """Solve into b, given a Cholesky factor."""
    lower = _lower(a, triangle)
    _substitute(lower, b)
    _substitute_back(lower.T, b)
    return 0


def potri(a: Array, triangle: str) -> int:
    """Replace a Cholesky factor with the inverse of its matrix."""
    info, inverse = _first_zero(a), np.eye(len(a), dtype=a.dtype)
    potrs(a, inverse, triangle)
    a[...] = inverse
    return info
