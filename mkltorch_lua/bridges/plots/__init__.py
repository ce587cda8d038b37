"""Figures for `lua/gnuplot`. A `Plot` only records; matplotlib runs when Lua asks for a drawing."""

import os
from typing import Any

import numpy as np

from mkltorch_lua.host import extras
from mkltorch_lua.values import arrays

from .. import display, staging
from .model import FORMATS, Plot, Series, Style

extras.require("matplotlib", "plot")

from . import commands, styles  # noqa: E402
from .drawing import render  # noqa: E402


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def new() -> Plot:
    return Plot()


def destination(path: bytes) -> bytes:
    """The absolute path, since the working directory may change before the drawing."""
    absolute = os.path.abspath(path)
    if not os.path.isdir(os.path.dirname(absolute)):
        raise OSError(f"gnuplot: cannot save to {_text(path)}: directory does not exist")
    return absolute


def send_to(plot: Plot, path: bytes, file_format: bytes) -> None:
    plot.path, plot.format = path, _text(file_format)


def is_inline(plot: Plot) -> bool:
    return plot.path is None and display.in_notebook()


def begin(plot: Plot, kind: bytes) -> None:
    plot.kind, plot.series = _text(kind), []


def add(plot: Plot, legend: bytes, style: bytes, *tensor: Any) -> bytes:
    """Add a series, and return what had to be ignored."""
    data = arrays.from_lua(*tensor)
    if plot.kind == "plot" and data.shape[1] == 1:
        data = np.column_stack([np.arange(1, len(data) + 1), data])
    look, ignored = Style(plot.kind), ""
    if plot.kind == "plot":
        look, ignored = styles.parse(_text(style), plot.settings.data_style, data.shape[1])
    plot.series.append(Series(_text(legend), look, data))
    return ignored.encode()


def split(text: bytes) -> bytes:
    """Put each command on a line of its own."""
    return "\n".join(commands.split(_text(text))).encode()


def command(plot: Plot, text: bytes) -> bytes:
    """Apply a command, and return what had to be ignored."""
    return commands.run(plot, _text(text)).encode()


def draw(plot: Plot) -> bytes | None:
    """Draw the figure where it belongs. Return the path of a screen figure's new file."""
    if not plot.series:
        return None
    if plot.path:
        staging.write(plot.path, render(plot, plot.format))
        return None
    known = plot.screen_path
    plot.screen_path = display.show(render(plot, "png"), known)
    return None if known else plot.screen_path


def save(plot: Plot, path: bytes) -> None:
    extension = _text(path).rpartition(".")[2].lower()
    if extension not in FORMATS:
        raise ValueError(f"gnuplot.figprint writes {', '.join(FORMATS)}; got {_text(path)}")
    if not plot.series:
        raise ValueError("gnuplot.figprint: nothing has been plotted in this figure")
    staging.write(destination(path), render(plot, extension))
