"""JPEG."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

from mkltorch_lua.host import extras

from .raster import Raster, Size, check_size, planes_of, to_image

if TYPE_CHECKING:
    from PIL.Image import Image

NAME = "JPEG"
MAGIC = b"\xff\xd8\xff"

_MAX_SIDE = 65500
# Every block of 8x8 pixels takes at least a bit.
_MAX_PIXELS_PER_BYTE = 8 * 64
# A larger picture that lacks nearly all its data more likely has a damaged header.
_MAX_PIXELS_MISSING = 50_000_000
_END_MARKER = b"\xff\xd9"
_LONGEST_SEGMENT = 2**16
_INVERTED = bytes(range(255, -1, -1))


class _Source(io.BytesIO):
    """Once the header is read, gives end markers in place of missing data, as libjpeg does.

    Pillow's own switch for this would apply to the whole process.
    """

    header_read = False
    cut_short = False

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if data or self.cut_short or not self.header_read:
            return data
        self.cut_short = True
        return _END_MARKER * _LONGEST_SEGMENT


def _open(source: _Source) -> Image:
    image: Image = extras.require("PIL.JpegImagePlugin", "image").JpegImageFile(source)
    source.header_read = True
    return image


def size(data: bytes) -> Size:
    image = _open(_Source(data))
    return len(image.getbands()), image.height, image.width


def decode(data: bytes, as_rgb: bool) -> Raster:
    source = _Source(data)
    image = _open(source)
    check_size(image.height, image.width)
    if image.height * image.width > max(len(data) * _MAX_PIXELS_PER_BYTE, _MAX_PIXELS_MISSING):
        raise ValueError(f"{len(data)} bytes cannot hold {image.width}x{image.height} pixels")
    if as_rgb and image.mode == "CMYK":
        image = image.convert("RGB")
    planes = planes_of(image)
    samples = b"".join(planes)
    if image.mode == "CMYK":
        # Pillow inverts the inks, and Torch7 gives them as stored.
        samples = samples.translate(_INVERTED)
    return Raster(len(planes), image.height, image.width, samples, cut_short=source.cut_short)


def encode(raster: Raster, quality: int) -> bytes:
    if max(raster.height, raster.width) > _MAX_SIDE:
        raise ValueError(
            f"a JPEG has at most {_MAX_SIDE} pixels a side, got {raster.width}x{raster.height}"
        )
    file = io.BytesIO()
    to_image(raster).save(file, "JPEG", quality=max(quality, 1))
    return file.getvalue()
