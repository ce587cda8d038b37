"""Surfaces to draw on, through Pillow. Coordinates are pixels, and colours run from 0 to 1."""

import functools
import io
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from mkltorch_lua.host import extras
from mkltorch_lua.values import arrays

from .. import staging
from . import frames

if not TYPE_CHECKING:
    extras.require("PIL.Image", "image")

from PIL import Image, ImageChops, ImageColor, ImageDraw, ImageFont

_MOST_PIXELS = 2**28


class Canvas:
    """A picture that is made only when it is needed, since most frames are never written."""

    def __init__(self, make: Callable[[], Image.Image]) -> None:
        self.make = functools.cache(make)

    @property
    def picture(self) -> Image.Image:
        return self.make()


def _size(width: float, height: float) -> tuple[int, int]:
    if not (width >= 0 and height >= 0 and width * height <= _MOST_PIXELS):
        raise ValueError(f"a picture cannot be {width} by {height} pixels")
    return max(1, int(width)), max(1, int(height))


def _from_planes(planes: arrays.Array) -> Image.Image:
    if planes.dtype != np.uint8:
        planes = (np.nan_to_num(planes).clip(0, 1) * 255).astype(np.uint8)
    planes = planes.reshape(-1, *planes.shape[-2:])
    if len(planes) == 1:
        return Image.fromarray(planes[0]).convert("RGB")
    return Image.fromarray(np.moveaxis(planes, 0, 2))


def _colour(text: bytes) -> tuple[int, ...]:
    return tuple(round(min(max(float(part), 0), 1) * 255) for part in text.split())


def _outlines(text: bytes) -> list[list[float]]:
    """Each line of the text holds the x and y of an outline's corners, in turn."""
    return [[float(word) for word in line.split()] for line in text.splitlines()]


@functools.lru_cache(maxsize=32)
def _font(size: float) -> Any:
    return ImageFont.load_default(max(size, 1))


def blank(width: float, height: float) -> Canvas:
    size = _size(width, height)
    return Canvas(lambda: Image.new("RGB", size, "white"))


def from_tensor(*tensor: Any) -> Canvas:
    """The tensor must not be written to afterwards."""
    planes = arrays.from_lua(*tensor)
    return Canvas(lambda: _from_planes(planes))


def replace(canvas: Canvas, width: float, height: float, *tensor: Any) -> None:
    """Make the canvas a tensor's picture, at this size. The tensor must not be written to again."""
    planes, size = arrays.from_lua(*tensor), _size(width, height)
    with frames.lock:
        canvas.make = functools.cache(
            lambda: _from_planes(planes).resize(size, Image.Resampling.NEAREST)
        )


def load(path: bytes) -> Canvas:
    with Image.open(os.fsdecode(path)) as file:
        picture = file.convert("RGBA" if file.has_transparency_data else "RGB")
    return Canvas(lambda: picture)


def copy(canvas: Canvas) -> Canvas:
    with frames.lock:
        picture = canvas.picture.copy()
    return Canvas(lambda: picture)


def size(canvas: Canvas) -> tuple[int, int]:
    with frames.lock:
        return canvas.picture.size


def resize(canvas: Canvas, width: float, height: float) -> None:
    """What was drawn stays at the top left."""
    picture = blank(width, height).picture
    with frames.lock:
        picture.paste(canvas.picture)
        canvas.make = functools.cache(lambda: picture)


def to_tensor(canvas: Canvas, planes: int) -> tuple[object, bytes, int, int]:
    with frames.lock:
        pixels = np.asarray(canvas.picture.convert({1: "L", 3: "RGB", 4: "RGBA"}[planes]))
    return arrays.to_lua(np.moveaxis(np.atleast_3d(pixels), 2, 0).copy())


def _encode(canvas: Canvas, file_format: str) -> bytes:
    contents = io.BytesIO()
    with frames.lock:
        canvas.picture.save(contents, file_format, compress_level=1)
    return contents.getvalue()


def save(canvas: Canvas, path: bytes, suffix: bytes | None = None) -> None:
    extension = os.fsdecode(b"." + suffix if suffix else os.path.splitext(path)[1]).lower()
    if extension not in Image.registered_extensions():
        raise ValueError(f"cannot save <{os.fsdecode(path)}>: unknown picture format")
    staging.write(path, _encode(canvas, Image.registered_extensions()[extension]))


def offer(feed: frames.Feed, canvas: Canvas) -> bytes | None:
    return feed.offer(lambda: _encode(canvas, "PNG"))


def clear(canvas: Canvas) -> None:
    with frames.lock:
        canvas.picture.paste("white", (0, 0, *canvas.picture.size))


def blit(
    canvas: Canvas, source: Canvas, x: float, y: float, width: float, height: float, *part: float
) -> None:
    """Draw the source, or its part from (left, top) to (right, bottom), into a rectangle."""
    with frames.lock:
        picture = source.picture
        if part:
            picture = picture.crop((part[0], part[1], part[2], part[3]))
        picture = picture.resize(_size(width, height), Image.Resampling.NEAREST)
        mask = picture if picture.mode == "RGBA" else None
        canvas.picture.paste(picture, (round(x), round(y)), mask)


def stroke(canvas: Canvas, outlines: bytes, colour: bytes, width: float) -> None:
    with frames.lock:
        pen = ImageDraw.Draw(canvas.picture, "RGBA")
        for corners in _outlines(outlines):
            if len(corners) > 2:
                pen.line(corners, _colour(colour), max(1, round(width)), "curve")


def fill(canvas: Canvas, outlines: bytes, colour: bytes, even_odd: bool) -> None:
    with frames.lock:
        inside = Image.new("1", canvas.picture.size)
        join = ImageChops.logical_xor if even_odd else ImageChops.logical_or
        for corners in _outlines(outlines):
            if len(corners) > 4:
                shape = Image.new("1", inside.size)
                ImageDraw.Draw(shape).polygon(corners, 1)
                inside = join(inside, shape)
        *light, opacity = _colour(colour)
        mask = inside.convert("L").point(lambda level: level * opacity // 255)
        canvas.picture.paste(tuple(light), mask=mask)


def write(
    canvas: Canvas, text: bytes, x: float, y: float, font_size: float, colour: bytes, anchor: bytes
) -> None:
    """`anchor` is Pillow's: `ls` puts the start of the baseline at (x, y)."""
    words, font = text.decode(errors="replace"), _font(font_size)
    with frames.lock:
        pen = ImageDraw.Draw(canvas.picture, "RGBA")
        pen.text((x, y), words, _colour(colour), font, anchor.decode())


def text_width(text: bytes, font_size: float) -> float:
    lines = text.decode(errors="replace").split("\n")
    return float(max(_font(font_size).getlength(line) for line in lines))


def named_colour(name: bytes) -> tuple[float, ...]:
    if name == b"transparent":
        return 0, 0, 0, 0
    return tuple(level / 255 for level in ImageColor.getrgb(name.decode(errors="replace")))
