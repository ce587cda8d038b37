"""The line charts of `display.plot`, through matplotlib."""

import io
import json

import numpy as np

from mkltorch_lua.host import extras

from . import frames

_figures = extras.require("matplotlib.figure", "plot")


def _render(description: bytes) -> bytes:
    chart = json.loads(description.decode(errors="replace"))
    rows = [[float(word) for word in line.split()] for line in chart["rows"].splitlines()]
    table = np.full((len(rows), max(map(len, rows), default=1)), np.nan)
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    labels = list(chart["labels"])
    figure = _figures.Figure(layout="constrained")
    axes = figure.subplots()
    for column in range(1, table.shape[1]):
        label = labels[column] if column < len(labels) else f"Y{column}"
        axes.plot(table[:, 0], table[:, column], label=label, marker="." * (len(rows) == 1))
    for name in ("title", "xlabel", "ylabel"):
        getattr(axes, f"set_{name}")(chart.get(name, ""), parse_math=False)
    if chart.get("logscale"):
        axes.set_yscale("log")
    if axes.lines:
        for text in axes.legend().get_texts():
            text.set_parse_math(False)
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()


def offer(feed: frames.Feed, description: bytes) -> bytes | None:
    """`description` is JSON. Its `rows` are lines of numbers, which may be `nan` or `inf`."""
    return feed.offer(lambda: _render(description))
