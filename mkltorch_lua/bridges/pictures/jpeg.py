"""JPEG."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

from ... import extras
from .raster import Raster, Size, check_size, planes_of, to_image

if TYPE_CHECKING:
    from PIL.Image import Image

NAME = "JPEG"
MAGIC = b"\xff\xd8\xff"

_MAX_SIDE = 65500
# Every block of 8x8 pixels takes at least a bit.
_MAX_PIXELS_PER_BYTE = 8 * 64
_INVERTED = bytes(range(255, -1, -1))


def _open(data: bytes) -> Image:
    plugin = extras.require("PIL.JpegImagePlugin", "image")
    image: Image = plugin.JpegImageFile(io.BytesIO(data))
    return image


def size(data: bytes) -> Size:
    image = _open(data)
    return len(image.getbands()), image.height, image.width


def decode(data: bytes, as_rgb: bool) -> Raster:
    image = _open(data)
    check_size(image.height, image.width)
    if image.height * image.width > len(data) * _MAX_PIXELS_PER_BYTE:
        raise ValueError(f"{len(data)} bytes cannot hold {image.width}x{image.height} pixels")
    if as_rgb and image.mode == "CMYK":
        image = image.convert("RGB")
    planes = planes_of(image)
    samples = b"".join(planes)
    if image.mode == "CMYK":
        # Pillow inverts the inks, and Torch7 gives them as stored.
        samples = samples.translate(_INVERTED)
    return Raster(len(planes), image.height, image.width, samples)


def encode(raster: Raster, quality: int) -> bytes:
    if max(raster.height, raster.width) > _MAX_SIDE:
        raise ValueError(
            f"a JPEG has at most {_MAX_SIDE} pixels a side, got {raster.width}x{raster.height}"
        )
    file = io.BytesIO()
    to_image(raster).save(file, "JPEG", quality=max(quality, 1))
    return file.getvalue()
