"""Shows things to the user: inline in a notebook, and otherwise as files."""

import base64
import os
import sys
import tempfile
import uuid
from collections.abc import Callable

from mkltorch_lua.host import system

from . import staging

Bundle = dict[str, str]  # the same thing in several MIME types


def _through_ipython(bundle: Bundle, name: str, replaces: bool) -> None:
    from IPython.display import display

    display(bundle, raw=True, display_id=name, update=replaces)


class _Notebook:
    def __init__(self) -> None:
        self.publish: Callable[[Bundle, str, bool], None] | None = None
        self.windows: dict[object, str] = {}
        self.previewed: Bundle | None = None


_notebook = _Notebook()


def connect(publish: Callable[[Bundle, str, bool], None]) -> None:
    """Send everything to a kernel that is not IPython's."""
    _notebook.publish = publish


def in_notebook() -> bool:
    if _notebook.publish:
        return True
    ipython = sys.modules.get("IPython")
    return ipython is not None and getattr(ipython.get_ipython(), "kernel", None) is not None


def end_cell() -> None:
    """From now on, a window that changes appears anew, under the cell that changed it."""
    _notebook.windows.clear()
    _notebook.previewed = None


def inline(bundle: Bundle, name: str | None = None) -> str:
    """Add an output to the running cell, or replace the one of this name. Return its name."""
    previewed, _notebook.previewed = _notebook.previewed, None
    given = name or uuid.uuid4().hex
    if name or bundle != previewed:
        (_notebook.publish or _through_ipython)(bundle, given, bool(name))
    return given


def png_bundle(png: bytes) -> Bundle:
    return {"image/png": base64.b64encode(png).decode(), "text/plain": "<picture>"}


def svg_bundle(svg: bytes) -> Bundle:
    return {"image/svg+xml": svg.decode(errors="replace"), "text/plain": "<drawing>"}


def preview(svg: bytes) -> None:
    """Show a drawing that was saved. If the program shows that file next, it appears only once."""
    inline(svg_bundle(svg))
    _notebook.previewed = svg_bundle(svg)


def to_file(contents: bytes, suffix: bytes, path: bytes | None = None) -> bytes:
    """Write to `path`, or to a new temporary file, and return where."""
    if path is None:
        descriptor, path = tempfile.mkstemp(suffix, b"th-")
        os.close(descriptor)
        path = system.lua_path(path)
    staging.write(path, contents)
    return path


def show(png: bytes, path: bytes | None = None, window: object = None) -> bytes | None:
    """Show a PNG inline and return None, or write it and return the path for the caller to print.

    Pass an earlier result as `path` to replace that picture rather than make another file. Inline,
    the pictures of one `window` replace each other until the cell ends.
    """
    if not in_notebook():
        return to_file(png, b".png", path)
    name = inline(png_bundle(png), _notebook.windows.get(window))
    if window is not None:
        _notebook.windows[window] = name
    return None
