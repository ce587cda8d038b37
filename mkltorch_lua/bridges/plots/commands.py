"""The part of gnuplot's command language that programs send through `gnuplot.raw`."""

import os
import re

from matplotlib.colors import is_color_like

from . import styles
from .model import FORMATS, Axis, Plot, Settings

_STRING = r""""(?:\\.|[^"\\\n])*"|'[^'\n]*'"""
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_AXIS = "x|y|z|cb"
_PALETTES = {"gray": "gray", "grey": "gray", "color": "gnuplot", "": "gnuplot"}
_FORMULAE = {"7,5,15": "gnuplot", "33,13,10": "rainbow", "21,22,23": "hot", "22,13,-31": "jet"}
_TERMINALS = {"pngcairo": "png", "pdfcairo": "pdf", "epscairo": "eps", "postscript": "eps"}
# These ask for what the figures do anyway.
_IMPLIED = re.compile(
    r"replot|refresh|raise|set (m[xyz]tics|style fill|hidden3d|contour|surface)\b.*"
)


def split(text: str) -> list[str]:
    pieces = re.findall(rf"#.*|(?:{_STRING}|[^;\n#])+", text)
    return [piece.strip() for piece in pieces if piece.strip() and piece[0] != "#"]


def _string(text: str) -> str:
    found = re.search(_STRING, text)
    if not found:
        return ""
    if found[0][0] == "'":
        return found[0][1:-1]
    return re.sub(r'\\([n"\\])', lambda escape: escape[1].replace("n", "\n"), found[0][1:-1])


def _numbers(text: str) -> list[float]:
    return [float(number) for number in re.findall(_NUMBER, text)]


def _range(axis: Axis, text: str) -> None:
    bounds, _, rest = text.removeprefix("[").partition("]")
    low, high = (None if end.strip() in ("", "*") else float(end) for end in bounds.split(":"))
    axis.low, axis.high, axis.reverse = low, high, "reverse" in rest.split()


def _ticks(axis: Axis, text: str) -> None:
    if rotation := re.search(rf"\brotate(?:\s+by\s+({_NUMBER}))?", text):
        axis.tick_angle, text = float(rotation[1] or 90), text.replace(rotation[0], "")
    if listed := re.search(r"\((.*)\)", text):
        entries = re.findall(rf"({_STRING})?\s*({_NUMBER})", listed[1])
        axis.ticks = {float(at): _string(label) if label else at for label, at in entries}
    elif numbers := _numbers(re.sub(_STRING, "", text)):
        axis.ticks, axis.tick_step = None, numbers[min(1, len(numbers) - 1)]


def _set_axis(axis: Axis, what: str, on: bool, text: str) -> None:
    if "label".startswith(what):
        axis.label = _string(text)
    elif "range".startswith(what):
        _range(axis, text if on else ":")
    elif not "tics".startswith(what):
        raise ValueError(what)
    elif on:
        _ticks(axis, text)
    else:
        axis.ticks = {}


def _key(settings: Settings, on: bool, words: list[str]) -> None:
    settings.legend = on and "off" not in words
    settings.legend_outside = bool({"outside", "out", "below"} & set(words))
    rest = "center" if "center" in words else None
    down = "lower" if {"bottom", "below"} & set(words) else "upper" if "top" in words else rest
    across = "left" if "left" in words else "right" if "right" in words else rest
    if down or across:
        place = f"{down or 'upper'} {across or 'right'}"
        settings.legend_place = place.replace("center center", "center")


def _palette(text: str) -> str | list[tuple[float, str]]:
    if text in _PALETTES:
        return _PALETTES[text]
    if text.startswith("rgb"):
        return _FORMULAE[re.sub(r"[a-z\s]", "", text)]
    stops = [
        (float(at), _string(name)) for at, name in re.findall(rf"({_NUMBER})\s*({_STRING})", text)
    ]
    places = [at for at, _ in stops]
    if len(set(places)) < 2 or places != sorted(places):
        raise ValueError(text)
    if not all(is_color_like(name) for _, name in stops):
        raise ValueError(text)
    return [((at - places[0]) / (places[-1] - places[0]), name) for at, name in stops]


def _terminal(plot: Plot, text: str) -> None:
    name = text.partition(" ")[0]
    name = _TERMINALS.get(name, name)
    if name not in FORMATS:
        raise ValueError(name)
    plot.format = name
    if size := re.search(r"size\s+(.*)", text):
        width, height = (side / 100 if side > 50 else side for side in _numbers(size[1])[:2])
        plot.inches = width, height


def _ratio(text: str) -> float | None:
    if text in ("", "noratio", "nosquare"):
        return None
    return 1.0 if text == "square" else float(text.removeprefix("ratio"))


def _set(plot: Plot, on: bool, option: str, text: str) -> None:
    settings = plot.settings
    if on_axis := re.fullmatch(rf"({_AXIS})([a-z]+)", option):
        return _set_axis(settings.axes[on_axis[1]], on_axis[2], on, text)
    named_axes = [settings.axes[name] for name in re.findall(_AXIS, text or "xyz")]
    match option:
        case "title":
            settings.title = _string(text)
        case "grid":
            settings.grid = on
        case "log" | "logscale":
            for axis in named_axes:
                axis.log = on
        case "auto" | "autoscale":
            for axis in named_axes:
                axis.low = axis.high = None
        case "key":
            _key(settings, on, text.split())
        case "size":
            settings.ratio = _ratio(text)
        case "palette":
            settings.palette = _palette(text)
        case "colorbox":
            settings.colour_bar = on
        case "view":
            tilt, turn = _numbers(text)[:2]
            settings.view = tilt, turn
        case "style" if name := styles.name_of(text.removeprefix("data").strip()):
            settings.data_style = name
        case "term" | "terminal":
            _terminal(plot, text)
        case "out" | "output":
            plot.path = os.path.abspath(os.fsencode(_string(text))) if text else None
        case _:
            raise ValueError(option)


def run(plot: Plot, command: str) -> str:
    """Apply a command. Return a description of it if it is not supported, and otherwise ''."""
    if command == "reset":
        plot.settings = Settings()
    elif not _IMPLIED.fullmatch(command):
        parts = re.fullmatch(r"(un)?set\s+(\w+)\s*(.*)", command)
        if not parts:
            return f"the unsupported command '{command.split()[0]}'"
        try:
            _set(plot, not parts[1], parts[2], parts[3])
        except (ValueError, KeyError):
            return f"an unsupported use of '{parts[1] or ''}set {parts[2]}'"
    return ""
