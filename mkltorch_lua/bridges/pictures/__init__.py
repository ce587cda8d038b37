"""Picture files, for `image`. The contents decide the format, whatever the name says."""

import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TypeVar

from .. import staging
from . import jpeg, netpbm, png
from .raster import Raster, Size

_T = TypeVar("_T")

_ENCODERS = {b"PNG": png.encode, b"JPG": jpeg.encode, b"PPM": netpbm.encode, b"PGM": netpbm.encode}
_MAGIC_BYTES = 4


def _format_of(data: bytes, source: str) -> ModuleType:
    for codec in (png, jpeg, netpbm):
        if data.startswith(codec.MAGIC):
            return codec
    reason = "it is not PNG, JPEG, PPM or PGM" if data else "it is empty"
    raise ValueError(f"unable to determine image type for {source}: {reason}")


def _read(data: bytes, source: str, action: Callable[[ModuleType], _T]) -> _T:
    codec = _format_of(data, source)
    try:
        return action(codec)
    except (OverflowError, NotImplementedError) as error:
        raise ValueError(f"cannot read {source}: {error}") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise ValueError(f"{source} is a damaged {codec.NAME}: {error}") from None


def _contents(path: bytes) -> tuple[bytes, str]:
    source = f"file <{os.fsdecode(path)}>"
    with open(path, "rb") as file:
        start = file.read(_MAGIC_BYTES)
        _format_of(start, source)  # before reading what may be a film
        return start + file.read(), source


def decompress(data: bytes, as_rgb: bool, source: str = "the tensor") -> tuple[object, ...]:
    """A `Raster`'s sizes and samples. With `as_rgb`, inks are converted to light."""
    raster: Raster = _read(data, source, lambda codec: codec.decode(data, as_rgb))
    if raster.cut_short:
        print(f"warning: Premature end of JPEG in {source}", file=sys.stderr, flush=True)
    return raster.planes, raster.height, raster.width, raster.high, raster.low


def load(path: bytes, as_rgb: bool) -> tuple[object, ...]:
    data, source = _contents(path)
    return decompress(data, as_rgb, source)


def size(path: bytes) -> Size:
    """Planes, height and width."""
    data, source = _contents(path)
    found: Size = _read(data, source, lambda codec: codec.size(data))
    return found


def compress(name: bytes, samples: bytes, height: int, width: int, quality: int) -> bytes:
    raster = Raster(len(samples) // (height * width), height, width, samples)
    return _ENCODERS[name](raster, quality)


def save(path: bytes, name: bytes, samples: bytes, height: int, width: int, quality: int) -> None:
    staging.write(path, compress(name, samples, height, width, quality))
