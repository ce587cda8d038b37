"""What a figure shows."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from mkltorch_lua.values.arrays import Array

FORMATS = ("png", "pdf", "svg", "eps")


@dataclass
class Style:
    """One of gnuplot's plotting styles, with matplotlib's line properties."""

    name: str
    properties: dict[str, Any] = field(default_factory=dict)
    columns: list[int] | None = None
    weight: float = 1.0


@dataclass
class Series:
    legend: str
    style: Style
    data: Array


@dataclass
class Axis:
    label: str = ""
    low: float | None = None
    high: float | None = None
    reverse: bool = False
    log: bool = False
    ticks: dict[float, str] | None = None
    tick_step: float | None = None
    tick_angle: float = 0.0


@dataclass
class Settings:
    title: str = ""
    axes: defaultdict[str, Axis] = field(default_factory=lambda: defaultdict(Axis))
    grid: bool = False
    legend: bool = True
    legend_place: str = "upper right"
    legend_outside: bool = False
    ratio: float | None = None
    palette: str | list[tuple[float, str]] = "gray"
    colour_bar: bool = True
    data_style: str = "linespoints"
    view: tuple[float, float] = (60.0, 30.0)


@dataclass
class Plot:
    kind: str = "plot"
    series: list[Series] = field(default_factory=list)
    settings: Settings = field(default_factory=Settings)
    path: bytes | None = None
    format: str = "png"
    inches: tuple[float, float] = (6.4, 4.8)
    screen_path: bytes | None = None
