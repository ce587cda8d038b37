"""Resizing with GraphicsMagick's filters. Pillow has the common ones; the rest are weights here."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from mkltorch_lua.values.arrays import Array

_MOST_PIXELS = 2**28

_IN_PILLOW = {
    "Lanczos": Image.Resampling.LANCZOS,
    "Triangle": Image.Resampling.BILINEAR,
    "Catrom": Image.Resampling.BICUBIC,
}


def _spline(b: float, c: float) -> Callable[[Array], Array]:
    """Mitchell and Netravali's family of cubics."""
    near = [12 - 9 * b - 6 * c, -18 + 12 * b + 6 * c, 0, 6 - 2 * b]
    far = [-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c]
    return lambda x: np.where(x < 1, np.polyval(near, x), np.polyval(far, x))


# Each filter's reach, and its weight at a distance within that.
_FILTERS: dict[str, tuple[float, Callable[[Array], Array]]] = {
    "Point": (0, np.ones_like),
    "Box": (0.5, np.ones_like),
    "Triangle": (1, lambda x: 1 - x),
    "Hermite": (1, _spline(0, 0)),
    "Hanning": (1, lambda x: 0.5 + 0.5 * np.cos(np.pi * x)),
    "Hamming": (1, lambda x: 0.54 + 0.46 * np.cos(np.pi * x)),
    "Blackman": (1, lambda x: 0.42 + 0.5 * np.cos(np.pi * x) + 0.08 * np.cos(2 * np.pi * x)),
    "Gaussian": (1.25, lambda x: np.exp(-2 * x * x)),
    "Quadratic": (1.5, lambda x: np.where(x < 0.5, 0.75 - x * x, (x - 1.5) ** 2 / 2)),
    "Cubic": (2, _spline(1, 0)),
    "Catrom": (2, _spline(0, 0.5)),
    "Mitchell": (2, _spline(1 / 3, 1 / 3)),
    "Lanczos": (3, lambda x: np.sinc(x) * np.sinc(x / 3)),
    "Sinc": (4, lambda x: np.sinc(x) * (0.42 + 0.5 * np.cos(np.pi * x / 4)
                                        + 0.08 * np.cos(np.pi * x / 2))),
}  # fmt: skip


def _resize_rows(samples: Array, count: int, kernel: str, blur: float) -> Array:
    reach, weight = _FILTERS[kernel]
    step = len(samples) / count
    scale = blur * max(step, 1)
    if reach * scale <= 0.5:
        reach, scale = 0.5, 1
    centres = (np.arange(count)[:, None] + 0.5) * step
    first, end = (np.floor(centres + side * reach * scale + 0.5) for side in (-1, 1))
    rows = (first + np.arange((end - first).max())).astype(int)
    inside = (rows >= 0) & (rows < np.minimum(end, len(samples)))
    weights = np.where(inside, weight(np.abs(rows + 0.5 - centres) / scale), 0) + inside * 1e-12
    weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    result = np.zeros((count, *samples.shape[1:]), np.float32)
    for tap, share in zip(rows.clip(0, len(samples) - 1).T, weights.T, strict=True):
        result += samples[tap] * share[:, None, None]
    return result.clip(0, 255)


def resize(picture: Image.Image, width: int, height: int, kernel: str, blur: float) -> Image.Image:
    if min(width, height) < 1 or width * height > _MOST_PIXELS:
        raise ValueError(f"magick.Image: error resizing image: it cannot be {width} by {height}")
    if kernel == "Undefined":
        grows = width * height > picture.width * picture.height
        kernel = "Mitchell" if grows or picture.mode == "RGBA" else "Lanczos"
    if kernel not in _FILTERS:
        raise ValueError(f"magick.Image: the filter must be one of {', '.join(_FILTERS)}")
    if blur == 1 and (width, height) == picture.size:
        return picture
    if blur == 1 and kernel in _IN_PILLOW:
        return picture.resize((width, height), _IN_PILLOW[kernel])
    samples = _resize_rows(np.asarray(picture), height, kernel, blur)
    samples = _resize_rows(samples.swapaxes(0, 1).copy(), width, kernel, blur).swapaxes(0, 1)
    return Image.fromarray((samples + 0.5).astype(np.uint8))
