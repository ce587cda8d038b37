"""PNG. Pillow's reader keeps 8 bits of colour and accepts damaged data, so the chunks are checked
here and only the rows go to its decoder."""

import io
import struct
import zlib
from collections.abc import Iterator

from mkltorch_lua.host import extras

from .raster import Raster, Size, check_size, planes_of, to_image

NAME = "PNG"
MAGIC = b"\x89PNG"

_SIGNATURE_BYTES, _PALETTE = 8, 3
# A rare level; and the most bytes that deflate packs into one.
_UNWRITTEN, _BEST_RATIO = 0x5B, 1032
# Colour type: Pillow's mode, and the bit depths that the type allows.
_TYPES = {
    0: ("L", (1, 2, 4, 8, 16)),
    2: ("RGB", (8, 16)),
    _PALETTE: ("P", (1, 2, 4, 8)),
    4: ("LA", (8, 16)),
    6: ("RGBA", (8, 16)),
}
_EXPANDED = {"P": "RGB", "1": "L"}


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The chunks that the pixels depend on."""
    at, name = _SIGNATURE_BYTES, b""
    while name != b"IEND":
        end = at + 8 + int.from_bytes(data[at : at + 4], "big")
        if end + 4 > len(data):
            raise ValueError("it is truncated")
        name, body = data[at + 4 : at + 8], data[at + 8 : end]
        if name in (b"IHDR", b"PLTE", b"IDAT"):
            if zlib.crc32(body, zlib.crc32(name)).to_bytes(4, "big") != data[end : end + 4]:
                raise ValueError(f"the checksum of its {name.decode()} chunk is wrong")
            yield name, body
        at = end + 4


def _header(data: bytes) -> tuple[int, int, str, int, int]:
    """Height, width, mode, bits per sample, and whether the rows are interlaced."""
    name, body = next(_chunks(data), (b"", b""))
    if name != b"IHDR" or len(body) != 13:
        raise ValueError("it has no header")
    width, height, bits, colour, _, _, interlaced = struct.unpack(">IIBBBBB", body)
    mode, depths = _TYPES.get(colour, ("", ()))
    if bits not in depths:
        raise ValueError(f"colour type {colour} with {bits} bits does not exist")
    return height, width, mode, bits, interlaced


def size(data: bytes) -> Size:
    height, width, mode, _, _ = _header(data)
    return 3 if mode == "P" else len(mode), height, width


def _row_bytes(height: int, width: int, pixel_bits: int, interlaced: int) -> int:
    """The length of the rows of every pass, each with its filter byte."""
    passes = [(height, width)]
    if interlaced:
        passes = [(-(-height // 8), -(-width // 8))]
        for step in (8, 4, 2):
            rows, columns = ((n + step // 2 - 1) // step for n in (height, width))
            passes += [(-(-height // step), columns), (rows, -(-width // (step // 2)))]
    return sum(rows * (1 + -(-columns * pixel_bits // 8)) for rows, columns in passes if columns)


def _check_rows(stream: bytes, length: int) -> None:
    try:
        rows = zlib.decompressobj().decompress(stream, length)
    except zlib.error as error:
        raise ValueError(error) from None
    if len(rows) < length:
        raise ValueError("some of its rows are missing")


def decode(data: bytes, _as_rgb: bool) -> Raster:
    height, width, mode, bits, interlaced = _header(data)
    check_size(height, width)
    chunks = list(_chunks(data))
    stream = b"".join(body for name, body in chunks if name == b"IDAT")
    length = _row_bytes(height, width, bits * len(mode), interlaced)
    if interlaced or length > _BEST_RATIO * len(stream):
        _check_rows(stream, length)

    def unpack(target: str, packing: str) -> list[bytes]:
        image = extras.require("PIL.Image", "image").new(target, (width, height), _UNWRITTEN)
        unwritten = image.getpixel((0, 0))
        image.frombytes(stream, "zip", packing, interlaced)
        # Pillow stops without a word where the rows end. Counting them takes as long again.
        if image.getpixel((width - 1, height - 1)) == unwritten:
            _check_rows(stream, length)
        if target == "P":
            palette = dict(chunks).get(b"PLTE")
            if not palette:
                raise ValueError("it has no palette")
            image.putpalette(palette)
        return planes_of(image.convert(_EXPANDED[target]) if target in _EXPANDED else image)

    if bits < 16:
        packing = mode if bits == 8 else f"{mode};{bits}"
        high = unpack("1", "1") if packing == "L;1" else unpack(mode, packing)
        return Raster(len(high), height, width, b"".join(high))
    if len(mode) < 3:
        # Each byte is read as a plane of its own.
        wide = "LA" if mode == "L" else "RGBA"
        both = unpack(wide, wide)
        high, low = both[::2], both[1::2]
    else:
        # Told the wrong byte order, Pillow keeps the other byte.
        high, low = unpack(mode, f"{mode};16B"), unpack(mode, f"{mode};16L")
    return Raster(len(high), height, width, b"".join(high), b"".join(low))


def encode(raster: Raster, _quality: int) -> bytes:
    file = io.BytesIO()
    to_image(raster).save(file, "PNG")
    return file.getvalue()
