"""PPM and PGM, in binary or text. Pillow would round their levels differently from Torch7."""

import re
import struct

from .raster import Raster, Size, check_size

NAME = "PPM or PGM"
MAGIC = tuple(b"P%d" % variant for variant in range(1, 8))

_COMMENT = rb"#[^\r\n]*[\r\n]"
_HEADER = re.compile(rb"P." + 3 * (rb"(?:\s|%s)+(\d{1,10})" % _COMMENT) + rb"(?:\s|%s)" % _COMMENT)
_PLANES = {b"P2": 1, b"P3": 3, b"P5": 1, b"P6": 3}


def _header(data: bytes) -> tuple[Size, int, int]:
    """The size, the level of white, and where the samples start."""
    if data[:2] not in _PLANES:
        raise NotImplementedError(
            f"unsupported magic number {data[:2].decode()}: P2, P3, P5 and P6 can be read"
        )
    found = _HEADER.match(data)
    if not found:
        raise ValueError("its header is incomplete")
    width, height, white = map(int, found.groups())
    if not 0 < white < 65536:
        raise ValueError(f"its maximum level is {white}")
    return (_PLANES[data[:2]], height, width), white, found.end()


def size(data: bytes) -> Size:
    return _header(data)[0]


def _stretched(levels: list[int], white: int) -> bytes:
    """The levels as 8 bits, or as 16 if they need them."""
    if levels and not 0 <= min(levels) <= max(levels) <= white:
        raise ValueError(f"it has levels outside 0 to {white}")
    top, code = (255, "B") if white < 256 else (65535, "H")
    return struct.pack(f">{len(levels)}{code}", *(level * top // white for level in levels))


def decode(data: bytes, _as_rgb: bool) -> Raster:
    (planes, height, width), white, start = _header(data)
    check_size(height, width)
    count, step = planes * height * width, 1 if white < 256 else 2
    if data[:2] in (b"P2", b"P3"):
        words = re.sub(_COMMENT, b" ", data[start:]).split()[:count]
        samples = _stretched([int(word) for word in words], white)
    else:
        samples = data[start : start + count * step]
        if 255 < white < 65535 and len(samples) == count * step:
            samples = _stretched(list(struct.unpack(f">{count}H", samples)), white)
    if len(samples) < count * step:
        raise ValueError("it is truncated")
    halves = [
        b"".join(samples[plane * step + half :: planes * step] for plane in range(planes))
        for half in range(step)
    ]
    return Raster(planes, height, width, halves[0], halves[1] if step == 2 else None)


def encode(raster: Raster, _quality: int) -> bytes:
    samples, area = bytearray(len(raster.high)), raster.height * raster.width
    for plane in range(raster.planes):
        samples[plane :: raster.planes] = raster.high[plane * area : (plane + 1) * area]
    variant = 6 if raster.planes == 3 else 5
    return b"P%d\n%d %d\n255\n" % (variant, raster.width, raster.height) + samples
