"""The inputs that an export is made from, and the fresh ones that it is checked on."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from mkltorch_lua.export.calls import Call, ExportError, Network, each, leaves
from mkltorch_lua.host.errors import LuaError
from mkltorch_lua.values.arrays import Array, is_pytorch

# Sizes, by the number of an array among the inputs and by its dimension.
Sizes = dict[tuple[int, int], int]

_SHAPE = re.compile(r"(\d+(?:x\d+)*)(?::(\d+))?")
_MOST_ELEMENTS = 2**28


@dataclass(frozen=True)
class Shape:
    """An input that is given only by its sizes, and perhaps by its largest index."""

    sizes: tuple[int, ...]
    top: int | None = None

    def __post_init__(self) -> None:
        if not 0 < math.prod(self.sizes) <= _MOST_ELEMENTS or self.top == 0:
            shown = "x".join(map(str, self.sizes)) + (f":{self.top}" * (self.top is not None))
            raise ExportError(f"the input {shown} must have from 1 to {_MOST_ELEMENTS:,} values")

    def draw(self, top: int | None) -> Array:
        random, top = np.random.default_rng(0), self.top or top
        if top is None:
            return random.random(self.sizes, np.float32)
        indices = random.integers(1, top + 1, self.sizes).astype(np.float32)
        indices.flat[0], indices.flat[-1] = 1, top
        return indices


def parse(text: str) -> Array | Shape:
    """Read a `.npy` file, or a shape such as `1x3x224x224`. `2x6:20` holds indices up to 20."""
    match = _SHAPE.fullmatch(text.strip().lower())
    if match:
        return Shape(tuple(map(int, match[1].split("x"))), int(match[2]) if match[2] else None)
    if not (text.lower().endswith(".npy") or os.path.exists(text)):
        raise ExportError(f"the input {text} is neither a .npy file nor a shape like 1x3x224x224")
    with open(text, "rb") as file:
        try:
            return np.lib.format.read_array(file, allow_pickle=False)
        except ValueError as error:
            raise ExportError(f"cannot read the input {text} as a .npy file: {error}") from None


def _is_numbers(value: Any) -> bool:
    """Lists of numbers are one array, and any other list is a table."""
    return all(map(_is_numbers, value)) if isinstance(value, list) else isinstance(value, Real)


def _example(value: Any) -> Any:
    if isinstance(value, str | os.PathLike):
        value = parse(os.fspath(value))
    if isinstance(value, Shape):
        return value
    if isinstance(value, Mapping):
        return {key: _example(entry) for key, entry in value.items()}
    if isinstance(value, tuple) and value and all(isinstance(size, int) for size in value):
        return Shape(tuple(value))
    if isinstance(value, list | tuple) and not _is_numbers(list(value)):
        return [_example(entry) for entry in value]
    array = np.atleast_1d(value.detach().cpu() if is_pytorch(value) else value)
    if array.dtype.kind not in "biuf" or array.size == 0:
        raise ExportError(f"an input must hold real numbers, and {array.shape} of {array.dtype} "
                          "does not")  # fmt: skip
    if array.dtype.kind == "f":
        return array.astype(np.float64 if array.itemsize > 4 else np.float32)
    return array.astype(np.uint8 if array.dtype in (bool, np.uint8) else np.int64)


def readings(inputs: list[Any]) -> Iterator[list[Any]]:
    """What the user's inputs may mean, the likeliest first."""
    examples = [_example(value) for value in inputs]
    first = each(examples, lambda x: x.draw(None) if isinstance(x, Shape) else x)
    yield first
    if any(x.dtype.kind != "f" for x in leaves(first)):
        yield each(first, lambda x: x if x.dtype.kind == "f" else x.astype(np.float32))
    if any(isinstance(x, Shape) and x.top for x in leaves(examples)):
        pairs = zip(leaves(first), leaves(examples), strict=True)
        yield like(first, [x.astype(np.int64) if getattr(e, "top", 0) else x for x, e in pairs])
    if any(isinstance(x, Shape) and not x.top for x in leaves(examples)):
        yield each(examples, lambda x: x.draw(2) if isinstance(x, Shape) else x)


def traced(network: Network, inputs: list[Any]) -> tuple[list[Any], Call]:
    """The first reading of the inputs that the network takes, and its pass."""
    failures = []
    for example in readings(inputs):
        try:
            return example, network.trace(example)
        except LuaError as error:
            failures.append(error)
    reason = " ".join(failures[0].message.split())  # each container has added a line
    raise ExportError(f"cannot run the network on this input: {reason}")


def _in_range(example: Array, shape: list[int], random: np.random.Generator) -> Array:
    finite = example[np.isfinite(example)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    if set(np.unique(finite[:1000])) == {-1, 1}:
        return random.choice([-1, 1], shape).astype(example.dtype)  # labels, among which 0 is none
    if example.dtype.kind != "f" or (low < high and (finite % 1 == 0).all()):
        return random.integers(int(low), int(high) + 1, shape).astype(example.dtype)
    return random.uniform(low, high if low < high else low + 1, shape).astype(example.dtype)


def _nearby(example: Array, shape: list[int], random: np.random.Generator) -> Array:
    """For inputs with a structure, such as indices beside values: whole numbers stay in place."""
    places = np.ix_(*(np.arange(new) % old for new, old in zip(shape, example.shape, strict=True)))
    tiled = example[places]
    moved = np.where(tiled % 1 == 0, tiled, tiled * random.uniform(0.8, 1, shape))
    return moved.astype(example.dtype)


def fresh(example: list[Any], sizes: Sizes, random: np.random.Generator) -> Iterator[list[Any]]:
    """New values like the example's, and then more cautious ones in case Lua refuses those."""
    shapes = [
        [sizes.get((number, dim), size) for dim, size in enumerate(array.shape)]
        for number, array in enumerate(leaves(example))
    ]
    for draw in _in_range, _nearby:
        arrays = [draw(*pair, random) for pair in zip(leaves(example), shapes, strict=True)]
        yield like(example, arrays)


def like(nest: Any, values: list[Any]) -> Any:
    """The nest with other leaves."""
    remaining = iter(values)
    return each(nest, lambda _: next(remaining))


@dataclass(frozen=True)
class Axis:
    """A size that changes as one. `places` has the number of each array and dimension with it."""

    size: int
    places: tuple[tuple[int, int], ...]
    # For each place, how many times the size it has, if they differ.
    multiples: tuple[int, ...] = ()

    @property
    def factors(self) -> Sizes:
        return dict(zip(self.places, self.multiples or [1] * len(self.places), strict=True))

    def __str__(self) -> str:
        return f"axis {self.places[0][1]} of input {self.places[0][0] + 1}"


def axes(example: list[Any]) -> list[Axis]:
    """Inputs that have the same size in the same dimension are taken to share that axis."""
    places: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for number, array in enumerate(leaves(example)):
        for dim, size in enumerate(array.shape):
            places.setdefault((dim, size), []).append((number, dim))
    return [Axis(size, tuple(found)) for (_, size), found in places.items()]


def joined(separate: list[Axis]) -> list[Axis]:
    """Axes of one size as one: a square picture's, or a batch that comes second in some inputs."""
    groups: dict[int, list[Axis]] = {}
    for axis in separate:
        groups.setdefault(axis.size, []).append(axis)
    return [
        Axis(size, tuple(place for axis in group for place in axis.places))
        for size, group in groups.items()
        if len(group) > 1
    ]


def scaled(separate: list[Axis]) -> list[Axis]:
    """Axes of one dimension whose sizes are multiples of the least, as in a pyramid of pictures."""
    groups: dict[int, Sizes] = {}
    for axis in sorted(separate, key=lambda axis: axis.size):
        groups.setdefault(axis.places[0][1], {}).update(resized({axis: axis.size}))
    found = []
    for sizes in groups.values():
        least = min(sizes.values())
        multiples = tuple(size // least for size in sizes.values())
        if max(multiples) > 1 and not any(size % least for size in sizes.values()):
            found.append(Axis(least, tuple(sizes), multiples))
    return found


def resized(choices: Mapping[Axis, int]) -> Sizes:
    return {
        place: factor * size
        for axis, size in choices.items()
        for place, factor in axis.factors.items()
    }


def labels(names: Mapping[Axis, str]) -> dict[tuple[int, int], str]:
    """What the size at each place is called, such as `height` or `2*height`."""
    return {
        place: name if factor == 1 else f"{factor}*{name}"
        for axis, name in names.items()
        for place, factor in axis.factors.items()
    }
