"""Turns a `Plot` into a picture. It avoids pyplot, so it needs no screen and keeps no state."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from mkltorch_lua.values.arrays import Array

from . import splines
from .model import Axis, Plot, Series, Settings

_LINES: dict[str, dict[str, Any]] = {
    "lines": {},
    "points": {"linestyle": "none", "marker": "o"},
    "dots": {"linestyle": "none", "marker": ".", "markersize": 2},
    "linespoints": {"marker": "o"},
    "steps": {"drawstyle": "steps-post"},
}
_DEFAULTS: Any = {
    "lines.markersize": 4,
    "legend.framealpha": 1,
    "svg.fonttype": "none",
    "savefig.bbox": None,
    "agg.path.chunksize": 10_000,
}
DPI = 100
# matplotlib is not safe on several threads.
_lock = threading.Lock()


def literal(text: str) -> str:
    return text.replace("$", r"\$")


def _bar_width(x: Array) -> float:
    gaps = np.diff(np.unique(x[np.isfinite(x)]))
    return float(gaps.min()) if gaps.size else 1.0


def _curve(axes: Any, series: Series, colour: str) -> Any:
    style = series.style
    x, y, *more = series.data[:, style.columns or slice(None)].T
    look = {"color": colour, **style.properties}
    colour = look["color"]
    fill = {"color": colour, "alpha": look.get("alpha")}
    match style.name:
        case "boxes":
            return axes.bar(x, y, _bar_width(x), edgecolor="white", linewidth=0.3, **fill)
        case "impulses":
            return axes.vlines(x, 0, y, color=colour)
        case "vectors":
            axes.update_datalim(np.column_stack([x + more[0], y + more[1]]))
            return axes.quiver(
                x, y, *more[:2], color=colour, angles="xy", scale_units="xy", scale=1, width=0.004
            )
        case "filledcurves":
            return axes.fill_between(x, y, more[0] if more else 0, **fill)
        case "yerrorbars" | "yerrorlines":
            error = np.abs([y - more[0], more[1] - y] if len(more) > 1 else more[0])
            line = _LINES["points" if style.name == "yerrorbars" else "linespoints"]
            return axes.errorbar(x, y, error, capsize=3, **line | look)
        case "csplines":
            x, y = splines.cubic(x, y, 0)
        case "acsplines":
            x, y = splines.cubic(x, y, 1 / max(style.weight, 1e-12))
    return axes.plot(x, y, **_LINES.get(style.name, {}) | look)[0]


def _surface(axes: Any, series: Series, colour: str) -> Any:
    return axes.plot_wireframe(*series.data, color=colour, linewidth=0.6)


def _cloud(axes: Any, series: Series, colour: str) -> Any:
    return axes.scatter(*series.data, color=colour, depthshade=False)


def _image(axes: Any, data: Array, settings: Settings) -> None:
    palette, scale = settings.palette, settings.axes["cb"]
    colours = (
        palette if isinstance(palette, str) else LinearSegmentedColormap.from_list("", palette)
    )
    image = axes.imshow(
        data,
        cmap=colours,
        norm="log" if scale.log else None,
        vmin=scale.low,
        vmax=scale.high,
        aspect="auto",
        interpolation="nearest",
    )
    if settings.colour_bar:
        axes.figure.colorbar(image, label=literal(scale.label))


def _arrange_axis(axes: Any, name: str, axis: Axis) -> None:
    drawn = getattr(axes, f"{name}axis")
    drawn.set_label_text(literal(axis.label))
    if axis.log:
        axes.set(**{f"{name}scale": "log"})
    if axis.ticks is not None:
        drawn.set_ticks(list(axis.ticks), list(map(literal, axis.ticks.values())))
    elif axis.tick_step and axis.tick_step > 0 and not axis.log:
        drawn.set_major_locator(MultipleLocator(axis.tick_step))
    drawn.set_tick_params(labelrotation=axis.tick_angle)
    low, high = getattr(axes, f"get_{name}lim")()
    limits = low if axis.low is None else axis.low, high if axis.high is None else axis.high
    axes.set(**{f"{name}lim": limits})
    if axis.reverse:
        drawn.set_inverted(True)


def _legend(axes: Any, named: list[tuple[Any, str]], settings: Settings) -> None:
    handles, labels = zip(*named, strict=True)
    place = settings.legend_place
    if settings.legend_outside and not place.startswith("center"):
        axes.figure.legend(handles, labels, loc=f"outside {place}")
    else:
        axes.legend(handles, labels, loc=place)


def build(plot: Plot) -> Any:
    """Return the matplotlib figure."""
    settings, in_space = plot.settings, plot.kind in ("splot", "scatter3")
    figure = Figure(plot.inches, DPI, layout="constrained")
    axes: Any = figure.add_subplot(projection="3d" if in_space else None)
    if plot.kind == "imagesc":
        _image(axes, plot.series[-1].data, settings)
    else:
        add = {"plot": _curve, "splot": _surface, "scatter3": _cloud}[plot.kind]
        drawn = [
            (add(axes, series, f"C{index}"), literal(series.legend))
            for index, series in enumerate(plot.series)
        ]
        named = [pair for pair in drawn if pair[1]]
        if named and settings.legend:
            _legend(axes, named, settings)
    axes.set_title(literal(settings.title))
    for name in "xyz" if in_space else "xy":
        _arrange_axis(axes, name, settings.axes[name])
    if in_space:
        axes.view_init(90 - settings.view[0], settings.view[1] - 90)
        return figure
    axes.set_axisbelow(True)
    axes.grid(settings.grid)
    if settings.ratio and settings.ratio < 0:
        axes.set_aspect(-settings.ratio)
    elif settings.ratio:
        axes.set_box_aspect(settings.ratio)
    return figure


@contextmanager
def drawing() -> Iterator[None]:
    """Every use of matplotlib goes inside this."""
    with _lock, matplotlib.rc_context(_DEFAULTS), warnings.catch_warnings():
        # They would speak of matplotlib's calls, which the script never made.
        warnings.simplefilter("ignore")
        yield


def render(plot: Plot, file_format: str) -> bytes:
    picture = io.BytesIO()
    with drawing():
        build(plot).savefig(picture, format=file_format, dpi=DPI)
    return picture.getvalue()
