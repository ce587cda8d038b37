"""Picture files: every kind of PNG, JPEG and PPM, damage, and safe saving."""

import io
import itertools
import os
import random
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFile
from support import lua, th

from mkltorch_lua.bridges import pictures
from mkltorch_lua.host import extras

# The first row and column of each interlaced pass, and its steps.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
ADAM7 += [(1, 0, 2, 1)]


def png(levels, bits, colour, interlaced=0, size=None, **extra):
    def packed(row):
        digits = "".join(f"{level:0{bits}b}" for level in row.flat)
        digits += "0" * (-len(digits) % 8)
        return b"\0" + int(digits, 2).to_bytes(len(digits) // 8, "big")

    passes = [levels[y::dy, x::dx] for y, x, dy, dx in ADAM7] if interlaced else [levels]
    rows = b"".join(packed(row) for part in passes if part.size for row in part)
    header = struct.pack(">IIBBBBB", *(size or levels.shape[1::-1]), bits, colour, 0, 0, interlaced)
    data = b"\x89PNG\r\n\x1a\n"
    for name, body in {"IHDR": header, **extra, "IDAT": zlib.compress(rows), "IEND": b""}.items():
        named = name.encode() + body
        data += struct.pack(">I", len(body)) + named + struct.pack(">I", zlib.crc32(named))
    return data


def jpeg(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=100)
    return file.getvalue()


def decoded(data, as_rgb=False):
    *shape, high, low = pictures.decompress(data, as_rgb)
    levels = np.frombuffer(high, "u1").astype(int)
    if low:
        levels = levels * 256 + np.frombuffer(low, "u1")
    return levels.reshape(shape).transpose(1, 2, 0)


@pytest.mark.parametrize("interlaced", [0, 1])
def test_every_kind_of_png(interlaced):
    rng = np.random.default_rng(1)
    for shape in [(1, 1), (3, 2), (5, 9), (13, 4), (8, 16)]:
        for (colour, planes), bits in itertools.product({0: 1, 2: 3, 4: 2, 6: 4}.items(), [8, 16]):
            levels = rng.integers(2**bits, size=(*shape, planes))
            assert np.array_equal(decoded(png(levels, bits, colour, interlaced)), levels)
        for bits in (1, 2, 4, 8):
            levels = rng.integers(2**bits, size=(*shape, 1))
            grey = decoded(png(levels, bits, 0, interlaced))
            assert np.array_equal(grey, levels * 255 // (2**bits - 1))
            palette = rng.integers(256, size=(2**bits, 3), dtype="u1")
            data = png(levels, bits, 3, interlaced, PLTE=palette.tobytes(), tRNS=b"\0")
            assert np.array_equal(decoded(data), palette[levels[..., 0]])


def test_a_whole_png_may_end_in_any_level():
    for level in range(256):
        assert (decoded(png(np.full((2, 2, 1), level), 8, 0)) == level).all()


def test_cmyk_is_raw_or_converted_with_its_black():
    data = jpeg(Image.new("CMYK", (8, 8), (255, 0, 0, 128)))
    assert decoded(data)[0, 0].tolist() == [0, 255, 255, 127]
    assert decoded(data, as_rgb=True)[0, 0].tolist() == [0, 127, 127]


def test_netpbm():
    assert decoded(b"P2\n# note\n2 1\n15\n3 15").ravel().tolist() == [51, 255]
    assert decoded(b"P6 1 1 255\n\n #").ravel().tolist() == [10, 32, 35]
    assert decoded(b"P5 2 1 65535\n\1\2\3\4").ravel().tolist() == [258, 772]
    assert decoded(b"P5 1 1 1023\n\3\xff").ravel().tolist() == [65535]


GREY = np.arange(64).reshape(8, 8, 1)
PHOTO = jpeg(Image.radial_gradient("L").resize((24, 24)))


@pytest.mark.parametrize(
    ("data", "phrase"),
    [
        (b"GIF89a", "not PNG, JPEG"),
        (png(GREY, 8, 0)[:-20], "truncated"),
        (png(GREY, 8, 0, size=(8, 9)), "rows are missing"),
        (png(GREY, 8, 0, size=(8, 10**6)), "rows are missing"),
        (png(GREY % 2, 1, 0, size=(8, 9)), "rows are missing"),
        (png(GREY.repeat(3, 2), 16, 2, size=(8, 9)), "rows are missing"),
        (png(GREY, 8, 0, size=(10**6, 10**6)), "too large"),
        (png(GREY, 8, 3), "no palette"),
        (PHOTO[:100], "damaged JPEG"),
        (PHOTO.replace(b"\0\x18\0\x18", b"\x20\0\x20\0"), "cannot hold"),
        (b"P5 9 9 255\nabc", "truncated"),
        (b"P2 1 1 9\n10", "outside 0 to 9"),
        (b"P4 1 1\n\0", "unsupported magic number"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(data, phrase):
    with pytest.raises(ValueError, match=phrase):
        decoded(data)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_cut_short_loads_with_a_warning(progressive, capsys):
    file = io.BytesIO()
    noise = np.random.default_rng(1).integers(256, size=(48, 48), dtype="u1")
    Image.fromarray(noise).save(file, "JPEG", progressive=progressive)
    data = file.getvalue()
    whole = decoded(data)
    assert np.array_equal(decoded(data + b"trailer"), whole)
    assert not capsys.readouterr().err
    assert np.array_equal(decoded(data[:-2]), whole)
    assert "Premature end of JPEG in the tensor" in capsys.readouterr().err
    cut = decoded(data[:-300])
    assert cut.shape == whole.shape
    if not progressive:
        assert np.array_equal(cut[:8], whole[:8])
        assert (cut[-8:] == 128).all()
    assert not ImageFile.LOAD_TRUNCATED_IMAGES


def test_random_damage_is_read_or_named():
    rng = random.Random(1)
    for original in (png(GREY, 16, 0), PHOTO, b"P3 1 2 255\n1 2 3 4 5 6\n") * 200:
        data = bytearray(original)
        data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            assert decoded(bytes(data)).size
        except ValueError as error:
            assert "the tensor" in str(error)


def test_sixteen_bits_under_a_false_name(tmp_path):
    (tmp_path / "a.jpg").write_bytes(png(np.array([[[1, 258, 65535]]]), 16, 2))
    code = "require 'image' print(unpack((image.load('a.jpg') * 65535):round():view(3):totable()))"
    assert lua(code, cwd=tmp_path).split() == ["1", "258", "65535"]


def test_failed_save_keeps_the_old_file(tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / "a.ppm").write_bytes(b"old")
    done = th(
        "-e",
        "require 'image' image.save('a.ppm', torch.rand(3, 64, 64))",
        cwd=tmp_path,
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert "image.save: cannot save <a.ppm>" in done.stderr
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"a.ppm": b"old"}


def test_display_reuses_its_file(tmp_path):
    code = """require 'image' local window = image.display(torch.rand(3, 4, 5))
              image.display{image = torch.rand(4, 6), zoom = 2, win = window}"""
    [line] = lua(code, env={"TMPDIR": os.fspath(tmp_path)}).splitlines()
    with Image.open(Path(line.removeprefix("image.display: "))) as shown:
        assert shown.size == (12, 8)


def test_missing_pillow_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    monkeypatch.delitem(sys.modules, "PIL.Image")
    with pytest.raises(ImportError, match=r'pip install pillow.*"\.\[image\]"'):
        extras.require("PIL.Image", "image")
