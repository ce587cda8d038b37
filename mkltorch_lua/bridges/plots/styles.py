"""The style of a series: Torch7's short names, and gnuplot's `using`, `with` and `smooth`."""

import re

from matplotlib.colors import is_color_like

from .model import Style

_SHORT = {
    "+": "points",
    ".": "dots",
    "-": "lines",
    "+-": "linespoints",
    ".-": "linespoints",
    "|": "boxes",
    "~": "csplines",
    "v": "vectors",
    "V": "vectors",
    "l": "lines",
    "p": "points",
    "lp": "linespoints",
    "filledcurve": "filledcurves",
    "errorbars": "yerrorbars",
    "errorlines": "yerrorlines",
}
_COLUMNS_NEEDED = {"vectors": 4, "yerrorbars": 3, "yerrorlines": 3}
_NAMES = {*_SHORT.values(), "acsplines", "impulses", "steps"}
_MARKERS = "+x*ssoo^^vvDD"
_DASHES = ("-", "--", ":", "-.")
_FILLERS = {
    "w",
    "with",
    "smooth",
    "lc",
    "linecolor",
    "rgb",
    "rgbcolor",
    "fill",
    "fs",
    "solid",
    "transparent",
}


def name_of(word: str) -> str | None:
    name = _SHORT.get(word, word)
    return name if name in _NAMES else None


def _set_option(style: Style, option: str, value: str) -> None:
    properties = style.properties
    match option:
        case "u" | "using":
            style.columns = [int(column) - 1 for column in value.split(":")]
        case "lw" | "linewidth":
            properties["linewidth"] = float(value)
        case "solid":
            properties["alpha"] = min(float(value), 1)
        case "ps" | "pointsize":
            properties["markersize"] = 4 * float(value)
        case "pt" | "pointtype":
            properties["marker"] = _MARKERS[(int(value) - 1) % len(_MARKERS)]
        case "dt" | "dashtype":
            properties["linestyle"] = _DASHES[(int(value) - 1) % len(_DASHES)]
        case "ls" | "linestyle" | "lt" | "linetype" | "lc" | "linecolor":
            properties["color"] = f"C{(int(value) - 1) % 10}"
        case _:
            raise ValueError(option)


def _read(style: Style, text: str) -> None:
    smoothing = re.fullmatch(r"(?:~|acsplines)\s*([\d.e+-]+)", text)
    if smoothing:
        style.name, style.weight = "acsplines", float(smoothing[1])
        return
    words = text.split()
    while words:
        word = words.pop(0)
        if name := name_of(word):
            style.name = name
        elif word[0] in "'\"" and is_color_like(colour := word[1:-1].replace("-", "")):
            style.properties["color"] = colour
        elif words and words[0][0].isdigit():
            _set_option(style, word, words.pop(0))
        elif word not in _FILLERS:
            raise ValueError(word)


def parse(text: str, default: str, columns: int) -> tuple[Style, str]:
    """Return the style for data with that many columns, and what had to be ignored."""
    style, ignored = Style(default), ""
    try:
        _read(style, text.strip())
    except ValueError:
        ignored = f"part of the style '{text}'"
    chosen = style.columns or range(columns)
    if len(chosen) < _COLUMNS_NEEDED.get(style.name, 2) or max(chosen) >= columns:
        return Style("linespoints"), f"the style '{text}', which needs other columns"
    return style, ignored
