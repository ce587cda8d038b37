"""Draws an `itorch.Plot`, which arrives as JSON. See `lua/itorch/Plot.lua` for its fields."""

import html
import io
import json
import os
import re
from typing import Any

import numpy as np

from mkltorch_lua.host import extras

from .. import display, staging
from . import page, present

extras.require("matplotlib", "notebook")

from matplotlib.collections import LineCollection, PolyCollection  # noqa: E402
from matplotlib.colors import to_rgba_array  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

from ..plots.drawing import DPI, drawing, literal  # noqa: E402

Glyph = dict[str, Any]

_MARKERS = {"circle": "o", "triangle": "^"}
_BASELINES = {"middle": "center", "alphabetic": "baseline", "hanging": "top"}
_PICTURE_FORMATS = ("png", "svg", "pdf", "eps", "jpg", "jpeg")
_HOVER_RADIUS, _MOST_TOOLTIPS = 6, 5000


def _colour(name: str) -> Any:
    """CSS's `rgb(...)` is the one form that matplotlib lacks."""
    if not name.startswith("rgb"):
        return name
    parts = [float(part) for part in re.findall(r"[\d.]+", name)]
    return (*(part / 255 for part in parts[:3]), *parts[3:])


def _colours(glyph: Glyph, alpha: float | None = None) -> Any:
    names = glyph["color"]
    try:
        return to_rgba_array([_colour(name) for name in names], alpha)
    except ValueError:
        shown = ", ".join(list(dict.fromkeys(names))[:10])
        raise ValueError(f"itorch.Plot: expected colours such as 'red', got {shown}") from None


def _corners(glyph: Glyph, *pairs: str) -> Any:
    """For each element, its points: "01" stands for (x0, y1)."""
    points = [np.column_stack([glyph["x" + pair[0]], glyph["y" + pair[1]]]) for pair in pairs]
    return np.stack(points, axis=1)


def _add_text(axes: Any, glyph: Glyph) -> None:
    colours, size = _colours(glyph), glyph.get("size")
    axes.update_datalim(np.column_stack([glyph["x"], glyph["y"]]))
    for i, (x, y) in enumerate(zip(glyph["x"], glyph["y"], strict=True)):
        text, angle = (glyph[key][i % len(glyph[key])] for key in ("text", "angle"))
        axes.text(
            x,
            y,
            literal(text),
            rotation=np.degrees(angle),
            rotation_mode="anchor",
            color=colours[i % len(colours)],
            fontsize=size,
            ha=glyph["align"],
            va=_BASELINES.get(glyph["baseline"], glyph["baseline"]),
        )


def _add(axes: Any, glyph: Glyph) -> Any:
    """Return what stands for the glyph in the legend."""
    kind, edges = glyph["kind"], _colours(glyph)
    if kind in _MARKERS:
        fill = _colours(glyph, 0.2)
        marker = _MARKERS[kind]
        return axes.scatter(glyph["x"], glyph["y"], marker=marker, c=fill, edgecolors=edges)
    if kind == "line":
        return axes.plot(glyph["x"], glyph["y"], color=edges[0])[0]
    if kind == "segment":
        return axes.add_collection(LineCollection(_corners(glyph, "00", "11"), colors=edges))
    if kind == "quad":
        boxes = _corners(glyph, "00", "10", "11", "01")
        fill = _colours(glyph, 0.7)
        return axes.add_collection(PolyCollection(boxes, facecolors=fill, edgecolors=edges))
    _add_text(axes, glyph)
    return None


def build(plot: dict[str, Any]) -> Figure:
    figure = Figure(layout="constrained", dpi=DPI)
    axes, entries = figure.add_subplot(axisbelow=True), []
    for glyph in plot["glyphs"]:
        handle = _add(axes, glyph)
        if handle and glyph.get("legend"):
            entries.append((handle, literal(glyph["legend"])))
    axes.autoscale_view()
    axes.grid(color="0.9")
    axes.set(**{key: literal(plot.get(key, "")) for key in ("title", "xlabel", "ylabel")})
    if plot.get("legend") and entries:
        axes.legend(*zip(*entries, strict=True), loc="upper right")
    return figure


def _tooltip(rows: list[list[str]], glyph: Glyph, index: int) -> str:
    def value(found: re.Match[str]) -> str:
        column = (glyph.get("columns") or {}).get(found[1]) or glyph.get(found[1])
        if not isinstance(column, list) or index >= len(column):
            return str(index) if found[0] == "$index" else "???"
        return f"{column[index]:g}" if isinstance(column[index], float) else str(column[index])

    return "\n".join(f"{label}: " + re.sub(r"[@$](\w+)", value, form) for label, form in rows)


def _areas(plot: dict[str, Any], figure: Figure) -> list[str]:
    """The parts of an image map, whose titles a browser shows under the pointer."""
    areas = []
    for glyph in (glyph for glyph in plot["glyphs"] if "x" in glyph):
        points = np.column_stack([glyph["x"], glyph["y"]])[:_MOST_TOOLTIPS]
        for i, (x, y) in enumerate(figure.axes[0].transData.transform(points)):
            place = f"{x:.0f},{figure.bbox.height - y:.0f},{_HOVER_RADIUS}"
            title = html.escape(_tooltip(plot["tooltips"], glyph, i))
            areas.append(f'<area shape="circle" coords="{place}" title="{title}">')
    return areas


def _render(description: bytes, file_format: str = "png") -> tuple[bytes, list[str]]:
    plot, picture = json.loads(description.decode(errors="replace")), io.BytesIO()
    with drawing():
        figure = build(plot)
        figure.savefig(picture, format=file_format, dpi=DPI)
        return picture.getvalue(), _areas(plot, figure) if plot.get("tooltips") else []


def _markup(png: bytes, areas: list[str]) -> str:
    source = "data:image/png;base64," + display.png_bundle(png)["image/png"]
    if not areas:
        return f'<img src="{source}">'
    name = os.urandom(8).hex()
    return f'<img src="{source}" usemap="#{name}"><map name="{name}">{"".join(areas)}</map>'


def draw(description: bytes, name: bytes | None = None) -> bytes:
    png, areas = _render(description)
    bundle = display.png_bundle(png) | ({"text/html": _markup(png, areas)} if areas else {})
    return present(bundle, png, b".png", name)


def to_html(description: bytes) -> bytes:
    return page(_markup(*_render(description)).encode())


def save(description: bytes, path: bytes) -> None:
    extension = os.fsdecode(path).rpartition(".")[2].lower()
    is_picture = extension in _PICTURE_FORMATS
    staging.write(path, _render(description, extension)[0] if is_picture else to_html(description))
