"""What `lua/itorch` shows. Each function returns the name of the output, or else of its file."""

import base64
import os
import re

from .. import display

_MEDIA = {
    "audio": {"mp3": "mpeg", "wav": "wav", "ogg": "ogg", "aac": "aac", "flac": "flac"},
    "video": {"mp4": "mp4", "ogv": "ogg", "ogg": "ogg", "webm": "webm"},
}
# A notebook holds what it shows as text, in the browser and in its file.
_MOST_MEDIA_BYTES = 64 << 20
# The names of this process's outputs, which alone may be replaced.
_names: set[bytes] = set()


def present(bundle: display.Bundle, contents: bytes, suffix: bytes, name: bytes | None) -> bytes:
    if name not in _names:
        name = None
    if display.in_notebook():
        name = display.inline(bundle, name.decode() if name else None).encode()
    else:
        name = display.to_file(contents, suffix, name if name and name.endswith(suffix) else None)
    _names.add(name)
    return name


def page(body: bytes) -> bytes:
    return b'<!DOCTYPE html>\n<meta charset="utf-8">\n' + body + b"\n"


def png(contents: bytes, name: bytes | None = None) -> bytes:
    return present(display.png_bundle(contents), contents, b".png", name)


def html(text: bytes, name: bytes | None = None) -> bytes:
    bundle = {"text/html": text.decode(errors="replace"), "text/plain": "<HTML>"}
    return present(bundle, page(text), b".html", name)


def markdown(text: bytes, name: bytes | None = None) -> bytes:
    bundle = dict.fromkeys(("text/markdown", "text/plain"), text.decode(errors="replace"))
    return present(bundle, text, b".md", name)


def svg(source: bytes, name: bytes | None = None) -> bytes:
    """The source is a drawing's text, or the path of its file."""
    if b"<svg" not in source:
        with open(source, "rb") as file:
            source = file.read()
    # Inside a page the namespace may be left out, but not in a picture of its own.
    if not re.search(rb"xmlns\s*=", source):
        source = source.replace(b"<svg", b'<svg xmlns="http://www.w3.org/2000/svg"', 1)
    return present(display.svg_bundle(source), source, b".svg", name)


def player(kind: bytes, path: bytes, name: bytes | None = None) -> bytes:
    tag, file_name = kind.decode(), os.fsdecode(path)
    subtype = _MEDIA[tag].get(file_name.rpartition(".")[2].lower())
    if not subtype:
        raise ValueError(f"itorch.{tag} plays {', '.join(_MEDIA[tag])} files, not {file_name}")
    if os.path.getsize(path) > _MOST_MEDIA_BYTES:
        raise ValueError(f"itorch.{tag}: {file_name} is larger than {_MOST_MEDIA_BYTES >> 20} MB")
    with open(path, "rb") as file:
        source = f"data:{tag}/{subtype};base64,{base64.b64encode(file.read()).decode()}"
    return html(f'<{tag} controls src="{source}"></{tag}>'.encode(), name)
