"""`graphicsmagick`'s pictures, through Pillow. Each has 8 bits a sample, as RGB or RGBA.

Functions give a new picture and leave their argument alone.
"""

import io
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from mkltorch_lua.host import extras
from mkltorch_lua.values import arrays

from .. import staging

if not TYPE_CHECKING:
    extras.require("PIL.Image", "image")

from PIL import Image, ImageFile, ImageFilter, ImageOps, PngImagePlugin, UnidentifiedImageError

from . import resampling

Picture = Image.Image

_SUBSAMPLING = {b"1": "4:4:4", b"2": "4:2:0"}


def _normalised(file: ImageFile.ImageFile) -> Picture:
    if file.mode.startswith("I"):
        return Image.fromarray((np.asarray(file) // 257).astype(np.uint8)).convert("RGB")
    return file.convert("RGBA" if file.has_transparency_data else "RGB")


def _open(source: Any, name: str, width: float | None, height: float | None) -> tuple[object, ...]:
    try:
        with Image.open(source) as file:
            if width and height:
                file.draft(None, (max(1, int(width)), max(1, int(height))))
            picture, file_format = _normalised(file), (file.format or "").replace("MPO", "JPEG")
            # A profile for inks or gray no longer describes the samples.
            profile = file.info.get("icc_profile") if file.mode in ("RGB", "RGBA", "P") else None
            return picture, file_format.encode(), file.info.get("gamma"), profile
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        unknown = isinstance(error, UnidentifiedImageError)
        reason = "it is not a picture" if unknown else getattr(error, "strerror", None) or error
        raise OSError(f"magick.Image: error loading image {name}: {reason}") from None


def load(path: bytes, width: float | None, height: float | None) -> tuple[object, ...]:
    """The picture, format, gamma and profile. A JPEG may shrink, but not below the given size."""
    return _open(os.fsdecode(path), f"<{os.fsdecode(path)}>", width, height)


def decode(data: bytes) -> tuple[object, ...]:
    return _open(io.BytesIO(data), "from a blob", None, None)


def encode(
    picture: Picture,
    name: bytes,
    quality: float,
    sampling: bytes,
    gray: bool,
    gamma: float,
    profile: bytes | None,
) -> bytes:
    file_format = Image.registered_extensions().get("." + os.fsdecode(name).lower())
    if file_format not in Image.SAVE:
        raise ValueError(f"magick.Image: cannot write the format '{os.fsdecode(name)}'")
    has_alpha = picture.mode == "RGBA" and file_format not in ("JPEG", "PPM")
    gray = gray or name.lower() == b"pgm"
    options: dict[str, Any] = {"quality": int(quality)} if file_format in ("JPEG", "WEBP") else {}
    if file_format == "JPEG":
        options["subsampling"] = _SUBSAMPLING.get(sampling, "4:4:4" if quality >= 90 else "4:2:0")
    options["icc_profile"] = None if gray else profile
    if gamma:
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add(b"gAMA", round(gamma * 100000).to_bytes(4, "big"))
    contents = io.BytesIO()
    mode = ("L" if gray else "RGB") + "A" * has_alpha
    picture.convert(mode).save(contents, file_format, **options)
    return contents.getvalue()


def write(path: bytes, data: bytes) -> None:
    staging.write(path, data)


def size(picture: Picture) -> tuple[int, int]:
    return picture.size


def resize(picture: Picture, width: float, height: float, kernel: bytes, blur: float) -> Picture:
    return resampling.resize(picture, int(width), int(height), kernel.decode(), blur)


def _plane(picture: Picture, letter: str) -> Picture:
    if letter == "I":
        return picture.convert("L")
    if letter not in "RGBA":
        raise ValueError(f"magick.Image: the channel {letter} is not supported; use R, G, B, A, I")
    return (picture if letter in picture.mode else picture.convert("RGBA")).getchannel(letter)


def to_tensor(
    picture: Picture, channels: bytes, planar: bool, code: bytes
) -> tuple[object, bytes, int, int]:
    planes = [np.asarray(_plane(picture, letter)) for letter in channels.decode()]
    samples = np.stack(planes, 0 if planar else 2)
    if code != b"u1":
        samples = np.divide(samples, 255, dtype=code.decode())
    return arrays.to_lua(samples)


def from_tensor(channels: bytes, *tensor: Any) -> Picture:
    """The tensor is planes x height x width."""
    samples = arrays.from_lua(*tensor)
    if samples.dtype != np.uint8:
        samples = (np.nan_to_num(samples).clip(0, 1) * 255 + 0.5).astype(np.uint8)
    planes = dict(zip(channels.decode(), samples, strict=True))
    if not set(planes) <= set("RGBAI"):
        raise ValueError(f"magick.Image: the channels {channels.decode()} are not supported")
    rest = planes.get("I", np.zeros_like(samples[0]))
    mode = "RGBA" if "A" in planes else "RGB"
    return Image.fromarray(np.stack([planes.get(letter, rest) for letter in mode], 2))


def _with_colours(picture: Picture, colours: Picture) -> Picture:
    if picture.mode == "RGBA":
        colours.putalpha(picture.getchannel("A"))
    return colours


def _levels(*colour: float) -> tuple[int, ...]:
    return tuple(round(level * 255) for level in colour)


def gray(picture: Picture) -> Picture:
    return _with_colours(picture, picture.convert("L").convert("RGB"))


def kind(picture: Picture) -> bytes:
    samples = np.asarray(picture)
    is_gray = (samples[..., 1:3] == samples[..., :1]).all()
    return (b"Grayscale" if is_gray else b"TrueColor") + b"Matte" * (picture.mode == "RGBA")


def with_alpha(picture: Picture, wanted: bool) -> Picture:
    return picture.convert("RGBA" if wanted else "RGB")


def change_profile(picture: Picture, old: bytes, new: bytes) -> Picture:
    from PIL import ImageCms

    changed = ImageCms.profileToProfile(picture.convert("RGB"), io.BytesIO(old), io.BytesIO(new))
    return _with_colours(picture, changed or picture)


def negate(picture: Picture) -> Picture:
    return _with_colours(picture, ImageOps.invert(picture.convert("RGB")))


def gamma(picture: Picture, power: float) -> Picture:
    curve = _levels(*((level / 255) ** (1 / power) for level in range(256)))
    return _with_colours(picture, picture.convert("RGB").point(curve * 3))


def flip(picture: Picture) -> Picture:
    return ImageOps.flip(picture)


def flop(picture: Picture) -> Picture:
    return ImageOps.mirror(picture)


def rotate(picture: Picture, degrees: float, *colour: float) -> Picture:
    """Clockwise, in a picture large enough to hold the result."""
    return picture.rotate(-degrees, Image.Resampling.BILINEAR, True, fillcolor=_levels(*colour))


def crop(picture: Picture, width: float, height: float, x: float, y: float) -> Picture:
    """The part of the rectangle that lies within the picture."""
    left, top = max(int(x), 0), max(int(y), 0)
    right = min(int(x) + int(width), picture.width)
    bottom = min(int(y) + int(height), picture.height)
    if right <= left or bottom <= top:
        raise ValueError("magick.Image: the rectangle to crop lies outside the picture")
    return picture.crop((left, top, right, bottom))


def border(picture: Picture, width: float, height: float, *colour: float) -> Picture:
    return ImageOps.expand(picture, (int(width), int(height)), _levels(*colour))


def blur(picture: Picture, sigma: float) -> Picture:
    return picture.filter(ImageFilter.GaussianBlur(sigma))


def flatten(picture: Picture, *colour: float) -> Picture:
    ground = Image.new("RGBA", picture.size, _levels(*colour))
    return Image.alpha_composite(ground, picture.convert("RGBA")).convert("RGB")
