"""Smooth curves through or near points."""

import numpy as np

from mkltorch_lua.values.arrays import Array

_MOST_KNOTS = 400
_SAMPLES = 800


def cubic(x: Array, y: Array, stiffness: float) -> tuple[Array, Array]:
    """Sample the natural cubic smoothing spline (Reinsch, 1967). Stiffness 0 interpolates."""
    finite = np.isfinite(x) & np.isfinite(y)
    x, y = x[finite], y[finite]
    knots, group = np.unique(x, return_inverse=True)
    if len(knots) < 3:
        return x, y
    # The system is dense, and a picture cannot show more knots than this.
    group = group * min(len(knots), _MOST_KNOTS) // len(knots)
    counts = np.bincount(group)
    x, y = np.bincount(group, x) / counts, np.bincount(group, y) / counts

    gaps = np.diff(x)
    differences = np.diff(np.diff(np.eye(len(x)), axis=0) / gaps[:, None], axis=0)
    beside = np.diag(gaps[1:-1] / 6, 1)
    moments = np.diag((gaps[:-1] + gaps[1:]) / 3) + beside + beside.T
    yielding = stiffness * (differences / counts).T
    inner = np.linalg.solve(moments + differences @ yielding, differences @ y)
    y, curvature = y - yielding @ inner, np.pad(inner, 1)

    samples = np.linspace(x[0], x[-1], _SAMPLES)
    left = np.clip(np.searchsorted(x, samples) - 1, 0, len(gaps) - 1)
    t = (samples - x[left]) / gaps[left]
    bend = (2 - t) * curvature[left] + (1 + t) * curvature[left + 1]
    return samples, np.interp(samples, x, y) - gaps[left] ** 2 * t * (1 - t) * bend / 6
