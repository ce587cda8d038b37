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


def from_bytes(mode: str, height: int, width: int, data: bytes, *decoder: object) -> Image:
    image: Image = extras.require("PIL.Image", "image").frombytes(
        mode, (width, height), data, *decoder
    )
    return image


def planes_of(image: Image) -> list[bytes]:
    return [band.tobytes() for band in image.split()]


def to_image(raster: Raster) -> Image:
    area = raster.height * raster.width
    bands = [
        from_bytes("L", raster.height, raster.width, raster.high[start : start + area])
        for start in range(0, len(raster.high), area)
    ]
    mode = {1: "L", 3: "RGB", 4: "RGBA"}[raster.planes]
    image: Image = extras.require("PIL.Image", "image").merge(mode, bands)
    return image
