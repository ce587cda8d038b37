"""What the picture formats share."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from mkltorch_lua.host import extras

if TYPE_CHECKING:
    from PIL.Image import Image

# As doubles, a colour picture of this size takes 4.8 GB.
MAX_PIXELS = 200_000_000

Size = tuple[int, int, int]


class Raster(NamedTuple):
    """Samples, one plane after another. With 16 bits, `low` holds their second bytes."""

    planes: int
    height: int
    width: int
    high: bytes
    low: bytes | None = None
    cut_short: bool = False


def check_size(height: int, width: int) -> None:
    """Refuse a size before any memory is set aside for it."""
    if not height or not width:
        raise ValueError(f"its size is {width}x{height}")
    if height * width > MAX_PIXELS:
        raise OverflowError(f"it is too large: {width}x{height} is over {MAX_PIXELS:,} pixels")


def planes_of(image: Image) -> list[bytes]:
    if image.mode == "LA":  # the only mode whose bands Pillow cannot pack singly
        return [band.tobytes() for band in image.split()]
    return [image.tobytes("raw", band) for band in image.getbands()]


def to_image(raster: Raster) -> Image:
    pillow, area = extras.require("PIL.Image", "image"), raster.height * raster.width
    samples, size = memoryview(raster.high), (raster.width, raster.height)
    bands = [
        pillow.frombuffer("L", size, samples[start : start + area], "raw", "L", 0, 1)
        for start in range(0, len(samples), area)
    ]
    image: Image = pillow.merge({1: "L", 3: "RGB", 4: "RGBA"}[raster.planes], bands)
    return image
